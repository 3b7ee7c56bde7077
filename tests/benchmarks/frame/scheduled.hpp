// Runs a frame on Cairn's schedule. It imports, so it must be the last include.
#pragma once

#include "frame/systems.hpp"

#include <memory>
#include <string>
#include <type_traits>

#include "stores/cairn.hpp"

import cairn.systems;

namespace bench {

template <unsigned ThreadCount>
struct Scheduled {
    /// A system that touches more than its own row says so with a member type, `Impure`.
    template <class System>
    static void add(cairn::Schedule& schedule, const std::string& name) {
        if constexpr (requires { typename System::Impure; }) {
            schedule.add(name, System{});
        } else {
            schedule.add_pure(name, System{});
        }
    }

    template <class... Systems>
    static auto prepare(CairnStore& store, Frame<Systems...>) {
        const std::shared_ptr<cairn::Schedule> schedule{
            new cairn::Schedule{store.world, {.threads = ThreadCount}}};
        int number = 0;
        (add<Systems>(*schedule, std::to_string(++number)), ...);
        return [schedule] { schedule->run(); };
    }
};

} // namespace bench
