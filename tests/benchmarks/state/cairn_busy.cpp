// The basic operations again, in a world that also has hooks, links and a `changed` query.
#include "queries/work.hpp"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "stores/cairn.hpp"

namespace bench {
namespace {

/// Its hooks and links concern other entities than those that are timed.
struct Busy : CairnStore {
    struct Door {};
    struct Guards {};

    Busy() {
        const Id door = world.create(Door{});
        world.link<cairn::ChildOf>(world.create(), door);
        world.link<Guards>(world.create(), door);
    }

    static void ignore(cairn::World& /*world*/, Id /*entity*/) {}

    cairn::Hook adding = world.on_add<Door>(ignore);
    cairn::Hook setting = world.on_set<Door>(ignore);
    cairn::Hook removing = world.on_remove<Door>(ignore);
};

/// It follows the changes to a component that the timed entities have.
struct Watching : CairnStore {
    Watching() {
        world.query<const Health>().changed<Health>().each([](const Health&) {});
    }
};

template <Store S>
void register_operations(BenchmarkRegistry& benchmarks, const std::string& row,
                         const std::string& library) {
    benchmarks.add_variant(row + "-create", library, create<S>);
    benchmarks.add_variant(row + "-get", library, get<S>);
    benchmarks.add_variant(row + "-replace", library, replace<S>);
    benchmarks.add_variant(row + "-add-remove", library, add_remove<S>);
    benchmarks.add_variant(row + "-destroy", library, destroy<S>);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_operations<Busy>(benchmarks, "busy", cairn_library);
    register_operations<Watching>(benchmarks, "watching", cairn_library);
    for (const auto& [row, world] : {std::pair{"busy", "others have hooks and links: "},
                                     std::pair{"watching", "followed by changed: "}}) {
        register_operations<CairnStore>(benchmarks, row, "plain");
        for (const auto& [work, title] :
             {std::pair{"-create", "create"}, std::pair{"-get", "get"},
              std::pair{"-replace", "set what is present"},
              std::pair{"-add-remove", "add then remove"}, std::pair{"-destroy", "destroy"}}) {
            if (std::string{row} + work == "watching-get") {
                continue; // The row get-changed of the game suite times this.
            }
            benchmarks.add({"state", std::string{row} + work, std::string{world} + title,
                            make_size_cases({{"plain"}}, large)});
        }
    }
}};

} // namespace
} // namespace bench
