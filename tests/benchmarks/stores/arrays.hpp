// One vector per component, and an entity is a position in them. Nothing can be removed, so this
// is no entity store: it shows what the hardware allows.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace bench {

template <class... Columns>
struct Arrays {
    using Id = std::uint32_t;
    static constexpr const char* name = "arrays";

    template <class T>
    static constexpr bool contains = (std::same_as<const T, const Columns> || ...);

    template <class T>
    struct Access {
        std::vector<T>& column;

        T& get(Id id) const { return column[id]; }
        [[nodiscard]] bool has(Id id) const { return id < column.size(); }
    };

    template <class... Ts>
    struct Query {
        Arrays& arrays;

        template <class Visit>
        void each(Visit visit) const {
            [&visit, count = arrays.size()](Ts* __restrict... columns) {
                for (std::size_t row = 0; row < count; ++row) {
                    visit(columns[row]...);
                }
            }(arrays.template column<std::remove_const_t<Ts>>().data()...);
        }
    };

    template <class T>
    Access<T> access() {
        return {column<T>()};
    }

    template <class... Ts>
    auto make_creator() {
        return [this](Ts... values) {
            (column<Ts>().push_back(std::move(values)), ...);
            return static_cast<Id>(size() - 1);
        };
    }

    std::vector<Id> create_many(std::size_t count, const Columns&... values) {
        std::vector<Id> ids(count);
        std::ranges::iota(ids, static_cast<Id>(size()));
        (column<Columns>().insert(column<Columns>().end(), count, values), ...);
        return ids;
    }

    template <class... Ts>
    Query<Ts...> query() {
        return {*this};
    }

    template <class T>
    std::vector<T>& column() {
        return std::get<std::vector<T>>(columns);
    }

    [[nodiscard]] std::size_t size() const { return std::get<0>(columns).size(); }
    [[nodiscard]] bool alive(Id id) const { return id < size(); }

    std::tuple<std::vector<Columns>...> columns;
};

} // namespace bench
