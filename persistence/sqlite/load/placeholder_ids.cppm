// Ids for the rows that a user inserts, whose `entity` is NULL or a negative placeholder.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.sqlite:placeholder_ids;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :table_read_plan;

namespace cairn::sqlite {

/// Returns the ids in `archetypes` that satisfy the SQL `condition` on `id`, as sorted `Number`s.
template <std::integral Number>
std::vector<Number> read_entity_column(Connection& connection,
                                       std::span<const TableReadPlan> archetypes,
                                       const std::string& condition) {
    std::vector<Number> numbers;
    for (const TableReadPlan& plan : archetypes) {
        Statement row{
            connection,
            detail::format_text("SELECT id FROM (SELECT CAST({} AS INTEGER) AS id FROM main.{} "
                                "NOT INDEXED) WHERE {}",
                                plan.entity_column, quote_identifier(plan.spec.name), condition)};
        while (row.step()) {
            numbers.push_back(static_cast<Number>(row.get_integer(0)));
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

/// Returns the sorted indexes of the entities in `archetypes` whose ids are at least `min_id`.
std::vector<std::uint32_t> read_entity_indexes(Connection& connection,
                                               std::span<const TableReadPlan> archetypes,
                                               std::uint32_t min_id) {
    return read_entity_column<std::uint32_t>(connection, archetypes,
                                             detail::format_text("id >= {}", min_id));
}

/// Assigns the ids that `World::create` would, in the order in which a load reads the placeholders.
/// It skips any index that a user assigned to a row explicitly.
class PlaceholderResolver {
public:
    /// `free_ids` is in order of reuse. `archetypes` must outlive this.
    PlaceholderResolver(Connection& connection, std::span<const TableReadPlan> archetypes,
                        std::vector<Entity> free_ids, std::uint32_t slot_count)
        : connection_{connection}, archetypes_{archetypes}, free_ids_{std::move(free_ids)},
          slot_count_{slot_count} {}

    /// Returns the entity of a new row, whose id is `placeholder`, or NULL if that is absent.
    Entity define_entity(std::optional<std::int64_t> placeholder) {
        if (!placeholder) {
            ++resolved_count_;
            return allocate_id();
        }
        Assignment& assignment = find_or_assign(*placeholder);
        if (std::exchange(assignment.is_defined, true)) {
            throw_damaged("the placeholder {} is the id of two rows; give each new entity its own",
                          *placeholder);
        }
        return assignment.entity;
    }

    /// Returns the entity that a reference to `placeholder` means.
    Entity resolve_reference(std::int64_t placeholder) {
        Assignment& assignment = find_or_assign(placeholder);
        if (!assignment.is_defined && assignment.first_location.empty()) {
            unlocated_.push_back(&assignment);
        }
        return assignment.entity;
    }

    /// Returns the entity of the row whose id is `placeholder`, or null if there is no such row.
    Entity find_row_entity(std::int64_t placeholder) {
        if (!row_placeholders_) {
            row_placeholders_ =
                read_entity_column<std::int64_t>(connection_, archetypes_, "id < 0");
        }
        return std::ranges::binary_search(*row_placeholders_, placeholder)
                   ? find_or_assign(placeholder).entity
                   : Entity{};
    }

    /// Whether `set_reference_location` must be called for the current cell.
    [[nodiscard]] bool has_unlocated_references() const { return !unlocated_.empty(); }

    void set_reference_location(const std::string& location) {
        for (Assignment* assignment : std::exchange(unlocated_, {})) {
            assignment->first_location = location;
        }
    }

    /// Returns the number of NULL ids and placeholders that were resolved so far.
    [[nodiscard]] std::uint64_t get_resolved_count() const { return resolved_count_; }

    /// Throws `ErrorCode::damaged` if a placeholder was referred to, and is the id of no row.
    void check_all_defined() const {
        for (const auto& [placeholder, assignment] : assignments_) {
            if (!assignment.is_defined) {
                throw_damaged("{}: no row has the placeholder {} as its entity; insert one that "
                              "does",
                              assignment.first_location, placeholder);
            }
        }
    }

private:
    struct Assignment {
        Entity entity;
        bool is_defined = false;
        std::string first_location; // Of a reference that preceded the definition.
    };

    Assignment& find_or_assign(std::int64_t placeholder) {
        ++resolved_count_;
        const auto [entry, is_new] = assignments_.try_emplace(placeholder);
        if (is_new) {
            entry->second.entity = allocate_id();
        }
        return entry->second;
    }

    Entity allocate_id() {
        if (!used_indexes_) { // This scans all rows, so it is deferred until an id is needed.
            std::uint32_t min_index = slot_count_;
            for (const Entity entity : free_ids_) {
                min_index = std::min(min_index, entity.index());
            }
            used_indexes_ = read_entity_indexes(connection_, archetypes_, min_index);
        }
        constexpr std::uint32_t max_index = std::numeric_limits<std::uint32_t>::max();
        while (next_offset_ < free_ids_.size() + (max_index - slot_count_)) {
            const Entity entity =
                detail::predict_entity_id(next_offset_++, free_ids_.size(), slot_count_,
                                          [&](std::size_t offset) { return free_ids_[offset]; });
            if (!std::ranges::binary_search(*used_indexes_, entity.index())) {
                return entity;
            }
        }
        detail::fail(ErrorCode::limit, "no id is left for a new entity: all {} indexes are in use",
                     max_index);
    }

    Connection& connection_;
    std::span<const TableReadPlan> archetypes_;
    std::vector<Entity> free_ids_;
    std::uint32_t slot_count_;
    std::size_t next_offset_ = 0;
    std::optional<std::vector<std::uint32_t>> used_indexes_;
    std::optional<std::vector<std::int64_t>> row_placeholders_;
    std::map<std::int64_t, Assignment> assignments_;
    std::vector<Assignment*> unlocated_;
    std::uint64_t resolved_count_ = 0;
};

} // namespace cairn::sqlite
