// Cairn's scene. It imports, so it must be the last include.
#pragma once

#include "game/hierarchy.hpp"

#include <span>

#include "stores/cairn.hpp"

namespace bench::game {

template <class T>
struct Propagate {
    void operator()(Global<T>& global, const Local<T>& local,
                    cairn::Parent<const Global<T>> parent) const {
        global.value = parent ? combine((*parent).value, local.value) : local.value;
    }
};

template <class T>
struct CairnScene : CairnStore {
    using Value = T;

    static void set_root(Id) {}
    void set_parent(Id child, Id parent) { world.link<cairn::ChildOf>(child, parent); }
    void destroy_tree(std::span<const Id> ids) { world.destroy(ids.front()); }
    static void finish_building() {}
    void propagate() { nodes.each(Propagate<T>{}); }

    cairn::Query<Global<T>, const Local<T>, cairn::Parent<const Global<T>>> nodes =
        world.query<Global<T>, const Local<T>, cairn::Parent<const Global<T>>>();
};

} // namespace bench::game
