// Generates the seeded inputs that every library gets.
#include "game/frame.hpp"
#include "game/hierarchy.hpp"
#include "game/status.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace bench::game {

std::vector<ComponentMask> make_archetype_masks(std::size_t count) {
    std::mt19937_64 random{1};
    std::vector<ComponentMask> masks;
    while (masks.size() < count) {
        ComponentMask mask = 0;
        for (std::size_t bit = 0; bit < component_count; ++bit) {
            mask |= random() % 100 < 35 ? 1U << bit : 0U;
        }
        if (mask != 0 && !std::ranges::contains(masks, mask)) {
            masks.push_back(mask);
        }
    }
    return masks;
}

std::vector<std::size_t> assign_archetypes(std::size_t entity_count, std::size_t archetype_count) {
    std::vector<double> weights(archetype_count);
    for (std::size_t index = 0; index < archetype_count; ++index) {
        weights[index] = 1 / static_cast<double>(index + 1);
    }
    std::discrete_distribution<std::size_t> zipf{weights.begin(), weights.end()};
    std::mt19937_64 random{2};
    std::vector<std::size_t> archetypes(entity_count);
    for (std::size_t number = 0; number < entity_count; ++number) {
        archetypes[number] = number < archetype_count ? number : zipf(random);
    }
    std::ranges::shuffle(archetypes, random);
    return archetypes;
}

ToggleScript make_toggle_script(std::size_t entity_count, std::size_t percent) {
    std::vector<std::uint32_t> disabled = make_permutation(entity_count);
    std::vector<std::uint32_t> enabled;
    ToggleScript script{.initial_states = std::vector<std::uint8_t>(entity_count)};
    while (enabled.size() < entity_count * percent / 100) {
        script.initial_states[disabled.back()] = 1;
        enabled.push_back(disabled.back());
        disabled.pop_back();
    }

    // A small world gets more frames, so that the branch predictor cannot learn the cycle.
    const std::size_t frame_count = std::max<std::size_t>(8, 400'000 / entity_count);
    const std::size_t swap_count = std::min({entity_count / 20, enabled.size(), disabled.size()});
    std::mt19937_64 random{3};
    script.frames.resize(2 * frame_count);
    for (std::size_t index = 0; index < frame_count; ++index) {
        auto& toggles = script.frames[index];
        for (std::size_t i = 0; i < swap_count; ++i) {
            std::swap(enabled[i], enabled[i + random() % (enabled.size() - i)]);
            std::swap(disabled[i], disabled[i + random() % (disabled.size() - i)]);
            std::swap(enabled[i], disabled[i]);
            toggles.push_back({enabled[i], true});
            toggles.push_back({disabled[i], false});
        }
        std::ranges::shuffle(toggles, random);
        // The second half of the cycle undoes the first.
        for (const auto& [number, is_enabled] : toggles) {
            script.frames[2 * frame_count - 1 - index].push_back({number, !is_enabled});
        }
    }
    return script;
}

Forest make_forest(ForestShape shape, std::size_t node_count) {
    // In depth-first order, with 1, 3, 5, 6 and 5 nodes per level. The root's element is unused.
    constexpr std::array<std::uint32_t, tree_size> standard_parents{
        0, 0, 1, 2, 3, 3, 2, 1, 7, 8, 0, 10, 11, 12, 10, 14, 0, 16, 17, 18};
    std::mt19937_64 random{4};
    const auto get_parent = [&](std::uint32_t number) -> std::uint32_t {
        switch (shape) {
        case ForestShape::wide:
            return number % 1000 == 0 ? no_parent : number - number % 1000;
        case ForestShape::deep:
            return number % 100 == 0 ? no_parent : number - 1;
        case ForestShape::random:
            return number * std::size_t{100} < node_count
                       ? no_parent
                       : static_cast<std::uint32_t>(random() % number);
        case ForestShape::standard:
            break;
        }
        const std::uint32_t node = number % tree_size;
        return node == 0 ? no_parent : number - node + standard_parents[node];
    };
    Forest forest(node_count);
    for (std::uint32_t number = 0; number < node_count; ++number) {
        forest[number] = get_parent(number);
    }
    return forest;
}

} // namespace bench::game
