// `instantiate`, `instantiate_many`, and the commands that record them and `clone`.
module;

#include <array>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn.schema:prefabs;

import cairn;
import :clone;
import :schema;

namespace cairn::stored {

template <class T>
void move_override(void* destination, std::size_t /*count*/, const void* value) {
    detail::move_construct(destination, *static_cast<T*>(const_cast<void*>(value)));
}

/// As `detail::make_fill_value`, for one copy: it moves the argument, which need not be copyable.
template <class T, class... Args>
detail::FillValue make_moved_override([[maybe_unused]] Args&... arguments) {
    if constexpr (detail::occurrence_count<T, Args...> != 0 && !std::is_empty_v<T>) {
        const T& value = detail::select_value<T>(arguments...);
        return {&detail::component_type<T>, move_override<T>, std::addressof(value)};
    } else {
        return detail::make_fill_value<T>(arguments...);
    }
}

template <class... All, class... Args>
std::array<detail::FillValue, sizeof...(All)>
make_moved_overrides(detail::TypePack<All...> /*types*/, [[maybe_unused]] Args&... arguments) {
    return {stored::make_moved_override<All>(arguments...)...};
}

template <class... All, class... Args>
std::array<detail::FillValue, sizeof...(All)>
make_copied_overrides(detail::TypePack<All...> /*types*/, [[maybe_unused]] Args&... arguments) {
    return {detail::make_fill_value<All>(arguments...)...};
}

/// The command whose values are the original, the schema and the overrides `Ts`.
template <detail::CopyMode Mode, class... Ts>
struct CopyCommand {
    static void run(detail::CommandBuffer& buffer, Entity root, World& world) {
        const auto original = buffer.pop<Entity>();
        const auto schema = buffer.pop<CompiledSchemaPtr>();
        std::tuple<Ts...> values{buffer.pop<Ts>()...};
        const auto overrides = std::apply(
            [](Ts&... value) {
                return stored::make_moved_overrides(detail::Flatten<Ts...>{}, value...);
            },
            values);
        run_copy_command(world, schema,
                         {.source = &world,
                          .root = original,
                          .mode = Mode,
                          .overrides = overrides,
                          .existing_root = root});
    }

    static Entity record(Commands& commands, CompiledSchemaPtr schema, Entity original,
                         Ts... overrides) {
        return detail::CommandAccess::create(commands, type, original, schema, overrides...);
    }

    static constexpr detail::CommandType type{
        run, &detail::type_list<Entity, CompiledSchemaPtr, Ts...>, true};
};

} // namespace cairn::stored

export namespace cairn {

/// Copies `prefab` and its descendants as `clone` does, and returns the root of the instance. No
/// entity of it has the `Prefab` tag, and its root has no parent. Each of `overrides` replaces or
/// adds to the root's components before any hook runs, as `World::set` would: a kind adds default
/// values for the components that the root lacks. Entities in `overrides` are not remapped.
template <Component... Ts>
Entity instantiate(World& world, const Schema& schema, Entity prefab, Ts... overrides) {
    const auto values = stored::make_moved_overrides(detail::Flatten<Ts...>{}, overrides...);
    return stored::copy_tree(world, schema,
                             {.source = &world,
                              .root = prefab,
                              .mode = detail::CopyMode::instantiate,
                              .overrides = values});
}

/// Makes `count` instances, each with copies of `overrides`, and returns their roots. They have the
/// ids and the rows that `count` calls of `instantiate` give, but hooks run after the last. If it
/// throws before that, no instance is made.
template <Component... Ts>
std::vector<Entity> instantiate_many(World& world, const Schema& schema, Entity prefab,
                                     std::size_t count, Ts... overrides) {
    const auto values = stored::make_copied_overrides(detail::Flatten<Ts...>{}, overrides...);
    std::vector<Entity> roots;
    stored::copy_tree(world, schema,
                      {.source = &world,
                       .root = prefab,
                       .mode = detail::CopyMode::instantiate,
                       .copy_count = count,
                       .overrides = values,
                       .roots = &roots});
    return roots;
}

/// Records `instantiate`, and returns the root, which is pending as after `Commands::create`.
/// `apply` copies the prefab as it is by then, or destroys the root if the prefab is dead.
/// Components and links that the root has by then take precedence. `schema` need not outlive this
/// call.
template <Component... Ts>
Entity instantiate(Commands& commands, const Schema& schema, Entity prefab, Ts... overrides) {
    return stored::CopyCommand<detail::CopyMode::instantiate, Ts...>::record(
        commands, stored::CompiledSchemaPtr{schema}, prefab, std::move(overrides)...);
}

/// Records `instantiate` `count` times, each with copies of `overrides`, and returns the roots.
template <Component... Ts>
std::vector<Entity> instantiate_many(Commands& commands, const Schema& schema, Entity prefab,
                                     std::size_t count, const Ts&... overrides) {
    const stored::CompiledSchemaPtr compiled{schema};
    std::vector<Entity> roots(count);
    for (Entity& root : roots) {
        root = stored::CopyCommand<detail::CopyMode::instantiate, Ts...>::record(
            commands, compiled, prefab, overrides...);
    }
    return roots;
}

/// Records `clone`, under the rules of a recorded `instantiate`.
Entity clone(Commands& commands, const Schema& schema, Entity entity);

} // namespace cairn
