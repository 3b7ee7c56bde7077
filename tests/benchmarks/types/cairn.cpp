// Each component has a counterpart that holds the same data as integers, strings and vectors.
#include "harness/rows.hpp"

#include <cairn/glm.hpp>

#include <boost/describe/class.hpp>

#include <array>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <flat_set>
#include <optional>
#include <random>
#include <stack>
#include <string>
#include <utility>
#include <vector>

import cairn.history;
import cairn.snapshot;

namespace bench {

class ItemId {
public:
    explicit ItemId(std::uint32_t value) : value_{value} {}
    [[nodiscard]] std::uint32_t get_value() const { return value_; }
    bool operator==(const ItemId&) const = default;

private:
    std::uint32_t value_;
};

} // namespace bench

template <>
struct cairn::StoredAs<bench::ItemId> {
    static std::uint32_t to_stored(bench::ItemId id) { return id.get_value(); }
    static bench::ItemId from_stored(std::uint32_t stored) { return bench::ItemId{stored}; }
};

namespace bench {
namespace {

template <class T>
struct Sample {
    std::uint64_t serial;
    T value;
    bool operator==(const Sample&) const = default;
};

struct Stat {
    std::uint32_t level = 0;
    bool operator==(const Stat&) const = default;
};

class Health : public Stat {
public:
    explicit Health(std::uint32_t points = 0) : points_{points} {}
    bool operator==(const Health&) const = default;

private:
    std::uint32_t points_;
    BOOST_DESCRIBE_CLASS(Health, (Stat), (), (), (points_))
};

enum class Operation { checkpoint, restore, save, load };

template <class T>
void time_operation(Trial& trial, Operation operation, T (*make_value)(std::uint32_t)) {
    cairn::Schema schema;
    schema.add<Sample<T>>("Sample");
    cairn::World world;
    std::vector<cairn::Entity> entities;
    entities.reserve(trial.size());
    for (std::uint32_t index = 0; index < trial.size(); ++index) {
        entities.push_back(world.create(Sample<T>{index, make_value(index)}));
    }
    const auto modify_values = [&] {
        world.query<Sample<T>>().each([](Sample<T>& sample) { ++sample.serial; });
    };
    if (operation == Operation::save || operation == Operation::load) {
        const std::filesystem::path file = trial.file("types.cairn");
        cairn::World loaded;
        trial.time(
            operation == Operation::save ? Phase::saving : Phase::loading,
            [&] { cairn::snapshot::save(world, schema, file); },
            [&] { cairn::snapshot::load(loaded, schema, file); });
        world = std::move(loaded);
    } else {
        std::optional saved{cairn::checkpoint(world, schema)};
        if (operation == Operation::checkpoint) {
            trial.repeat([&] {
                saved.reset();
                saved.emplace(cairn::checkpoint(world, schema));
            });
        } else {
            trial.repeat(modify_values, [&] { cairn::restore(world, *saved); });
        }
        modify_values();
        cairn::restore(world, *saved);
    }
    bool is_intact = true;
    for (std::uint32_t index = 0; index < entities.size(); ++index) {
        is_intact = is_intact &&
                    world.get<Sample<T>>(entities[index]) == Sample<T>{index, make_value(index)};
    }
    trial.expect(is_intact, "every value is unchanged");
}

void add_family(BenchmarkRegistry& benchmarks, const std::string& family, auto make_value,
                auto make_primitives) {
    for (const auto& [name, operation] : {std::pair{"-checkpoint", Operation::checkpoint},
                                          {"-restore", Operation::restore},
                                          {"-save", Operation::save},
                                          {"-load", Operation::load}}) {
        benchmarks.add_variant(family + name, cairn_library, [=](Trial& trial) {
            time_operation(trial, operation, +make_value);
        });
        benchmarks.add_variant(family + name, "primitives", [=](Trial& trial) {
            time_operation(trial, operation, +make_primitives);
        });
    }
}

std::string make_file_name(std::uint32_t number) {
    return "textures/" + std::to_string(number) + ".png";
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using Numbers = std::vector<std::uint32_t>;
    const auto make_pair = [](std::uint32_t n) { return std::array{n, n}; };
    add_family(
        benchmarks, "chrono", [](std::uint32_t n) { return std::chrono::milliseconds{n}; },
        [](std::uint32_t n) { return std::int64_t{n}; });
    add_family(
        benchmarks, "bitset", [](std::uint32_t n) { return std::bitset<96>{n}; },
        [](std::uint32_t n) { return std::array<std::uint64_t, 2>{n, 0}; });
    add_family(benchmarks, "glm", [](std::uint32_t n) { return glm::uvec2{n}; }, make_pair);
    add_family(benchmarks, "described", [](std::uint32_t n) { return Health{n}; }, make_pair);
    add_family(
        benchmarks, "strong-id", [](std::uint32_t n) { return std::array{ItemId{n}, ItemId{n}}; },
        make_pair);
    add_family(
        benchmarks, "engine", [](std::uint32_t n) { return std::mt19937{n}; },
        [](std::uint32_t n) { return std::array<std::uint64_t, 625>{n}; });
    add_family(
        benchmarks, "containers",
        [](std::uint32_t n) {
            return std::pair{std::stack{Numbers{n, n}}, std::flat_set<std::uint32_t>{n, n + 1}};
        },
        [](std::uint32_t n) { return std::pair{Numbers{n, n}, Numbers{n, n + 1}}; });
    add_family(
        benchmarks, "path",
        [](std::uint32_t n) { return std::filesystem::path{make_file_name(n)}; }, make_file_name);
}};

} // namespace
} // namespace bench
