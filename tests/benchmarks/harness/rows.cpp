#include "harness/rows.hpp"

#include <utility>

namespace bench {

std::vector<Case> make_size_cases(const Goal& goal, std::size_t max_size) {
    std::vector<Case> cases;
    for (const std::size_t size : {tiny, small, large, huge}) {
        if (size <= max_size) {
            cases.push_back({size, {goal}});
        } else {
            cases.push_back({.size = size, .is_cairn_only = true});
        }
    }
    return cases;
}

void BenchmarkRegistry::add(Row row) {
    rows.push_back(std::move(row));
}

void BenchmarkRegistry::add_variant(std::string row, std::string library, Trial::Work work,
                                    std::string variant_name) {
    variants.push_back(
        {std::move(row), std::move(library), std::move(work), std::move(variant_name)});
}

BenchmarkRegistry& get_registry() {
    static BenchmarkRegistry instance;
    return instance;
}

} // namespace bench
