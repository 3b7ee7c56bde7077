#include "core/work.hpp"
#include "stores/arrays.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <memory>

namespace bench {
namespace {

template <class T>
auto allocate_huge_pages(std::size_t count) {
    constexpr std::size_t page = std::size_t{2} << 20U;
    const std::size_t bytes = (count * sizeof(T) / page + 1) * page;
    void* const memory = std::aligned_alloc(page, bytes);
    madvise(memory, bytes, MADV_HUGEPAGE);
    return std::unique_ptr<T[], void (*)(void*)>{static_cast<T*>(memory), std::free};
}

/// The loads of Cairn's `get` with none of its checks: a record, its chunk's column, and the cell.
void get_unchecked(Trial& trial) {
    constexpr std::size_t row_bits = 11;
    constexpr std::size_t capacity = 400;
    constexpr std::size_t stride = (16384 + 64) / sizeof(Health);
    const std::size_t chunks = trial.size() / capacity + 1;
    const auto packed_rows = allocate_huge_pages<std::uint32_t>(trial.size());
    const auto cells = allocate_huge_pages<Health>(chunks * stride);
    std::vector<std::uintptr_t> bases(chunks);
    std::vector<std::uint64_t> ids(trial.size());
    for (std::uint32_t number = 0; number < ids.size(); ++number) {
        const std::size_t chunk = number / capacity;
        ids[number] = number;
        packed_rows[number] = static_cast<std::uint32_t>(chunk << row_bits | number % capacity);
        bases[chunk] = reinterpret_cast<std::uintptr_t>(&cells[chunk * stride]) -
                       (chunk << row_bits) * sizeof(Health);
        cells[chunk * stride + number % capacity] = Health::make(number);
    }
    time_reads(trial, ids, sum_weights<Health>(ids.size()),
               [row_data = packed_rows.get(), base_data = bases.data()](std::uint64_t id) {
                   const std::size_t packed_row = row_data[static_cast<std::uint32_t>(id)];
                   const std::uintptr_t cell =
                       base_data[packed_row >> row_bits] + packed_row * sizeof(Health);
                   return std::bit_cast<const Health*>(cell)->weight();
               });
}

void add_rows(BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title, std::vector<Case> cases,
                         const char* unit = "ns") {
        benchmarks.add({"targets", name, title, std::move(cases), unit});
    };
    const auto make_peer_cases = [](double at_small, double at_large, double growth = 0.5) {
        return std::vector<Case>{{small, {make_peer_goal(at_small)}},
                                 {large, {make_peer_goal(at_large)}},
                                 make_scaling_case(growth)};
    };
    const auto make_cases = [](const std::vector<Goal>& goals, double growth) {
        return std::vector<Case>{{small, goals}, {large, goals}, make_scaling_case(growth)};
    };
    // A million entities fit in the last-level cache and ten million do not, so memory-bound work
    // has no scaling target.
    constexpr double bound_by_memory = 0;

    add("create", "create, one by one", make_peer_cases(2, 3));
    add("create-bulk", "create in bulk", make_peer_cases(1.5, 4));
    const Goal registry{{"EnTT's registry"}, 3};
    add("get", "get, random order",
        {{small, {make_peer_goal(1), registry}},
         {large, {make_peer_goal(1), registry}},
         make_scaling_case(bound_by_memory)});
    add("destroy", "destroy, random order", make_peer_cases(2, 4, bound_by_memory));
    add("add-remove", "add then remove, one by one",
        make_cases({{{"flecs"}, 3}, {{"EnTT"}, 0.6}}, 0.5));
    add("add-remove-bulk", "add then remove, in bulk", make_peer_cases(2, 2));
    add("add-remove-bulk-archetypes", "the same, 1,000 archetypes", {{large, {make_peer_goal(1)}}});
    add("loop", "one loop", make_cases({{{"arrays"}, 1 / 1.1}}, bound_by_memory));
    add("loop-archetypes", "one loop, 1,000 archetypes",
        {{small, {make_peer_goal(1)}}, {large, {make_peer_goal(1)}}});
    add("memory", "memory beyond the components", {{large, {{.target = 20}}}}, "bytes per entity");
    add("memory-empty", "an empty world", {{1, {{.target = 64}}}}, "KB");
    add("memory-ten", "a world of 10 entities", {{10, {{.target = 256}}}}, "KB");
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    add_rows(benchmarks);
    using S = Plain::Apply<Arrays>;
    benchmarks.add_variant("create", S::name, create<S>);
    benchmarks.add_variant("create-bulk", S::name, create_bulk<S>);
    benchmarks.add_variant("get", S::name, get<S>);
    benchmarks.add_variant("get", "unchecked", get_unchecked);
    benchmarks.add_variant("loop", S::name, loop<S>);
}};

} // namespace
} // namespace bench
