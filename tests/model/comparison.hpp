// Compares a world with the model, and describes it for the comparison with its twin.
#pragma once

#include <stdexcept>
#include <string>

#include "model/model.hpp"

namespace model_test {

/// A difference between the expected and the actual behaviour. It ends the test.
class Mismatch : public std::logic_error {
public:
    using std::logic_error::logic_error;
};

/// Throws `Mismatch` with `message` unless `condition` is true.
void require(bool condition, std::string_view message);

/// Throws `Mismatch`, with `subject` and both texts, unless the texts are equal.
void require_equal(std::string_view subject, std::string_view actual, std::string_view expected);

std::string format_entities(std::span<const Entity> entities);
std::string format_values(const Values& values);

/// Validates `world`, and throws `Mismatch` unless it has exactly the contents of `expected`.
void check_state(const World& world, const WorldState& expected);

/// Checks `with_link` for each relation, which updates its cached view.
void check_link_filters(const World& world, const WorldState& expected);

/// Checks the rows and the addresses of a query with a `Parent` term, which updates its order.
void check_parent_order(const World& world, const WorldState& expected);

/// Returns what the model does not predict: the order of archetypes, of rows and of unordered
/// containers, and `snapshot::hash` if the schema has all of the world's types.
std::string describe_order(const World& world);

} // namespace model_test
