#pragma once

#include "frame/systems.hpp"
#include "stores/arrays.hpp"

#include <cstdint>
#include <tuple>
#include <type_traits>

namespace bench {

/// Plain arrays for each of the frame's archetypes.
struct FrameArrays {
    struct Id {
        const void* archetype = nullptr;
        std::uint32_t row = 0;
    };
    static constexpr const char* name = "arrays";

    /// Calls `visit` on the archetypes that have every one of `Ts`.
    template <class... Ts, class Visit>
    void for_each_archetype(Visit visit) {
        const auto visit_if_matching = [&]<class Archetype>(Archetype& archetype) {
            if constexpr ((Archetype::template contains<Ts> && ...)) {
                visit(archetype);
            }
        };
        std::apply([&](auto&... each) { (visit_if_matching(each), ...); }, archetypes);
    }

    template <class T>
    struct Access {
        FrameArrays& store;

        [[nodiscard]] T get(Id id) const {
            T value;
            store.for_each_archetype<T>([&](auto& archetype) {
                if (id.archetype == &archetype) {
                    value = archetype.template column<T>()[id.row];
                }
            });
            return value;
        }
    };

    template <class... Ts>
    struct Query {
        FrameArrays& store;

        template <class Visit>
        void each(Visit visit) const {
            store.for_each_archetype<Ts...>(
                [&](auto& one) { one.template query<Ts...>().each(visit); });
        }
    };

    template <class T>
    Access<T> access() {
        return {*this};
    }

    template <class... Ts>
    Query<Ts...> query() {
        return {*this};
    }

    template <class... Ts>
    auto make_creator() {
        return [&archetype = std::get<Arrays<Ts...>>(archetypes)](Ts... values) {
            return Id{&archetype, archetype.template make_creator<Ts...>()(values...)};
        };
    }

    [[nodiscard]] static bool alive(Id id) { return id.archetype != nullptr; }

    std::tuple<Rock::Apply<Arrays>, Bird::Apply<Arrays>, Sheep::Apply<Arrays>,
               Knight::Apply<Arrays>>
        archetypes;
};

} // namespace bench
