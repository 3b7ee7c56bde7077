// The store adapter for Cairn's `Commands`. It imports, so it must be the last include.
#pragma once

#include <utility>

#include "stores/cairn.hpp"

namespace bench {

/// Sends every change through `Commands`.
struct CairnDeferred : CairnStore {
    template <class T>
    struct Access : CairnStore::Access<T> {
        cairn::Commands& commands;

        void add(Id id, T value) const { commands.set(id, std::move(value)); }
        void remove(Id id) const { commands.remove<T>(id); }
    };

    template <class T>
    Access<T> access() {
        return {{world}, commands};
    }

    template <class... Ts>
    auto make_creator() {
        return [this](Ts... values) {
            return recording ? commands.create(values...) : world.create(values...);
        };
    }

    void destroy(Id id) { commands.destroy(id); }

    void run_deferred(auto changes) {
        recording = true;
        changes();
        commands.apply();
    }

    cairn::Commands commands{world};
    bool recording = false;
};

} // namespace bench
