// Which of a step's pure systems run on each archetype.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

module cairn.systems:step_plan;

import cairn;
import :kernel;
import :system;

namespace cairn::detail {

struct PlannedSystem : ErasedSystem {
    const QueryMatches* matches = nullptr;
    std::size_t planned_match_count = 0;
    std::size_t planned_word_count = 0;
};

/// The call of one system for each chunk of an archetype.
struct KernelCall {
    Kernel kernel = nullptr;
    const void* instance = nullptr;
    const ColumnHandle* columns = nullptr;
    std::uint32_t system_index = 0; ///< Within the step.
};

/// An archetype, and the systems that match it.
struct ArchetypePlan {
    const ArchetypeData* archetype = nullptr;
    std::span<const KernelCall> calls = {};
    std::span<const ChunkColumn* const> prefetched_columns = {};
    std::size_t prefetched_row_bytes = 0;
};

/// The matches of one system in a word.
struct WordCall {
    const MatchWord* word = nullptr;
    std::size_t system_index = 0;
};

/// Up to 64 archetypes, whose match indexes refer to `ArchetypePlan`s, and the systems that match
/// any.
struct WordPlan : MatchWord {
    std::span<const WordCall> calls = {};
};

class StepPlan {
public:
    inline void clear_systems() noexcept { systems.clear(); }
    inline void add_system(const ErasedSystem& system) {
        is_planned_ = false;
        systems.push_back({system});
    }

    /// Rebuilds the plans if a query has other matches, and returns whether it did.
    bool update() {
        const std::uint64_t reset_count = systems.front().query->get_reset_count();
        is_planned_ = is_planned_ && reset_count == reset_count_;
        for (PlannedSystem& system : systems) {
            const QueryMatches* const matches = &system.query->get_matches();
            is_planned_ = is_planned_ && matches == system.matches &&
                          system.planned_match_count == matches->archetypes.size();
            system.matches = matches;
        }
        if (is_planned_) {
            return false;
        }
        plan_words();
        plan_archetypes();
        reset_count_ = reset_count;
        is_planned_ = true;
        return true;
    }

    /// The calls of all archetypes are numbered from zero.
    [[nodiscard]] inline std::size_t get_call_count() const noexcept { return calls_.size(); }
    [[nodiscard]] inline std::size_t get_call_index(const KernelCall& call) const noexcept {
        return static_cast<std::size_t>(&call - calls_.data());
    }

    std::vector<PlannedSystem> systems;
    std::vector<WordPlan> words;
    std::vector<ArchetypePlan> archetypes; ///< In creation order.

private:
    /// Merges the systems' lists of words, each of which is sorted.
    void plan_words() {
        std::size_t call_count = 0;
        for (PlannedSystem& system : systems) {
            system.planned_word_count = 0;
            system.planned_match_count = system.matches->archetypes.size();
            call_count += system.matches->words.size();
        }
        words.clear();
        word_calls_.clear();
        word_calls_.reserve(call_count);
        const auto get_next_index = [](const PlannedSystem& system) {
            const std::vector<MatchWord>& matched = system.matches->words;
            return system.planned_word_count < matched.size()
                       ? matched[system.planned_word_count].word_index
                       : ~0U;
        };
        while (word_calls_.size() < call_count) {
            WordPlan& plan = words.emplace_back();
            plan.word_index =
                get_next_index(*std::ranges::min_element(systems, {}, get_next_index));
            const std::size_t first_call = word_calls_.size();
            for (std::size_t index = 0; index < systems.size(); ++index) {
                if (PlannedSystem& system = systems[index];
                    get_next_index(system) == plan.word_index) {
                    word_calls_.push_back(
                        {&system.matches->words[system.planned_word_count++], index});
                    plan.bits |= word_calls_.back().word->bits;
                }
            }
            plan.calls = std::span{word_calls_}.subspan(first_call);
        }
    }

    void plan_archetypes() {
        std::size_t call_count = 0;
        for (const PlannedSystem& system : systems) {
            call_count += system.planned_match_count;
        }
        archetypes.clear();
        calls_.clear();
        calls_.reserve(call_count);
        std::size_t column_count = 0;
        for (WordPlan& word_plan : words) {
            word_plan.first_match = static_cast<std::uint32_t>(archetypes.size());
            for (std::uint64_t bits = word_plan.bits; bits != 0;) {
                const std::size_t bit = pop_lowest_bit(bits);
                word_plan.ranks[bit] =
                    static_cast<std::uint8_t>(archetypes.size() - word_plan.first_match);
                ArchetypePlan& plan = archetypes.emplace_back();
                const std::size_t first_call = calls_.size();
                for (const auto& [word, index] : word_plan.calls) {
                    if (get_row_bit(&word->bits, bit)) {
                        const PlannedSystem& system = systems[index];
                        const std::size_t match_index = word->get_match_index(bit);
                        plan.archetype = system.matches->archetypes[match_index];
                        calls_.push_back(
                            {system.kernel, system.instance,
                             &system.matches->columns[match_index * (system.term_count + 1)],
                             static_cast<std::uint32_t>(index)});
                    }
                }
                plan.calls = std::span{calls_}.subspan(first_call);
                column_count += 1 + plan.archetype->layout.columns.size();
            }
        }
        prefetched_columns_.clear();
        prefetched_columns_.reserve(column_count);
        for (ArchetypePlan& plan : archetypes) {
            select_prefetched_columns(plan);
        }
    }

    /// Selects the columns that a system names, except those whose values are seldom read in full.
    void select_prefetched_columns(ArchetypePlan& plan) {
        constexpr std::size_t max_value_size = 4 * cache_line_size;
        const std::size_t first_column = prefetched_columns_.size();
        const auto select_column = [&](const ChunkColumn& column) {
            const auto uses_column = [&](const KernelCall& call) {
                const ErasedSystem& system = systems[call.system_index];
                return column.get_handle() == ColumnHandle::entities
                           ? system.takes_entity
                           : std::ranges::contains(std::span{call.columns, system.term_count + 1},
                                                   column.get_handle());
            };
            if (column.size <= max_value_size && std::ranges::any_of(plan.calls, uses_column)) {
                prefetched_columns_.push_back(&column);
                plan.prefetched_row_bytes += column.size;
            }
        };
        select_column(entity_column);
        std::ranges::for_each(plan.archetype->layout.columns, select_column);
        plan.prefetched_columns = std::span{prefetched_columns_}.subspan(first_column);
    }

    std::vector<WordCall> word_calls_;
    std::vector<KernelCall> calls_;
    std::vector<const ChunkColumn*> prefetched_columns_; // Their offsets change when a chunk grows.
    std::uint64_t reset_count_ = 0;
    bool is_planned_ = false;
};

} // namespace cairn::detail
