// Pathfinding on the map.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

export module colony.routes;

import colony.components;

export namespace colony {

/// Returns the nearest position on the map. An edited save can hold any position.
Position clamp_to_map(Position position) {
    return {std::clamp(position.x, 0, width - 1), std::clamp(position.y, 0, height - 1)};
}

/// One value for each position.
template <class T>
class Grid {
public:
    explicit Grid(T value = {}) { cells_.fill(value); }
    T& operator[](Position position) { return cells_[index(position)]; }
    const T& operator[](Position position) const { return cells_[index(position)]; }

private:
    static std::size_t index(Position position) {
        const auto [x, y] = clamp_to_map(position);
        const int cell = y * width + x;
        return static_cast<std::size_t>(cell);
    }

    std::array<T, std::size_t{width} * height> cells_;
};

/// The shortest paths from every position to the nearest of `goals`.
class Route {
public:
    Route() = default;

    /// Paths cross rock only if `digging`, and then at a higher cost.
    Route(const Grid<cairn::Entity>& rocks, const std::vector<Position>& goals, bool digging) {
        using Reached = std::pair<int, std::pair<int, int>>;
        std::priority_queue<Reached, std::vector<Reached>, std::greater<>> open;
        for (const Position goal : goals) {
            cost_[goal] = 0;
            open.push({0, {clamp_to_map(goal).x, clamp_to_map(goal).y}});
        }
        for (; !open.empty(); open.pop()) {
            const Position position{open.top().second.first, open.top().second.second};
            for (const Position next : get_neighbors(position)) {
                const int cost = cost_[position] + (rocks[next] ? 5 : 1);
                if (cost < cost_[next] && (digging || !rocks[next])) {
                    cost_[next] = cost;
                    open.push({cost, {next.x, next.y}});
                }
            }
        }
    }

    /// Where to go next. That is `from` itself at a goal, and where no goal can be reached.
    [[nodiscard]] Position step(Position from) const {
        Position best = clamp_to_map(from);
        for (const Position next : get_neighbors(best)) {
            if (cost_[next] < cost_[best]) {
                best = next;
            }
        }
        return best;
    }

private:
    static std::array<Position, 4> get_neighbors(Position p) {
        return {clamp_to_map({p.x + 1, p.y}), clamp_to_map({p.x - 1, p.y}),
                clamp_to_map({p.x, p.y + 1}), clamp_to_map({p.x, p.y - 1})};
    }

    Grid<int> cost_{std::numeric_limits<int>::max()};
};

} // namespace colony
