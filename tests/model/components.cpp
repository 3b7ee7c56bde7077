#include <cairn/cereal.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "model/components.hpp"

namespace model_test {

struct Account {
    int balance = 0;
    Entity holder = {};

    void serialize(auto& archive) { archive(CEREAL_NVP(balance), CEREAL_NVP(holder)); }
};

struct Owner {
    std::shared_ptr<Account> account;

    void serialize(auto& archive) { archive(CEREAL_NVP(account)); }
};

struct Holds {
    static constexpr cairn::RelationTraits relation_traits{.acyclic = true,
                                                           .destroy_with_target = true};
    std::string label;
    Entity giver = {};
};

struct Marries {
    static constexpr cairn::RelationTraits relation_traits{.exclusive = true, .symmetric = true};
    int years = 0;
    Entity witness = {};
};

struct Targets {
    static constexpr cairn::RelationTraits relation_traits{.exclusive = true};
};

struct Touches {
    static constexpr cairn::RelationTraits relation_traits{.symmetric = true,
                                                           .destroy_with_target = true};
};

namespace {

constexpr std::string_view mana_name = "magic.Mana";

// Each of the low bits of `Value::number` selects one key of an `Inventory`.
constexpr int key_count = 10;
constexpr int key_stride = 39;

template <class... Ts>
struct TypeList {};
using Components = TypeList<Inventory, Order, Owner, Mana, Position, Sprite, cairn::Disabled,
                            cairn::Prefab, Marker, Selected>;

template <class T>
constexpr ComponentId component_id = []<class... Ts>(TypeList<Ts...>) {
    constexpr std::array matches{std::is_same_v<T, Ts>...};
    return static_cast<ComponentId>(std::ranges::find(matches, true) - matches.begin());
}(Components{});

// Inserts and erases in place, so that the iteration order depends on earlier writes.
void write_value(Inventory& inventory, const Value& value) {
    for (int bit = 0; bit < key_count; ++bit) {
        if ((value.number >> bit & 1) != 0) {
            inventory.keys.insert(bit * key_stride);
        } else {
            inventory.keys.erase(bit * key_stride);
        }
    }
}
Value read_value(const Inventory& inventory) {
    Value value;
    for (const int key : inventory.keys) {
        value.number |= 1 << key / key_stride;
    }
    return value;
}

void write_value(Order& order, const Value& value) {
    order = {static_cast<OrderKind>(value.number % 3), value.reference};
}
Value read_value(const Order& order) {
    return {std::to_underlying(order.kind), order.target};
}

void write_value(Owner& owner, const Value& value) {
    if (!owner.account) {
        owner.account = std::make_shared<Account>();
    }
    *owner.account = {value.number, value.reference};
}
Value read_value(const Owner& owner) {
    return owner.account ? Value{owner.account->balance, owner.account->holder,
                                 reinterpret_cast<std::uintptr_t>(owner.account.get())}
                         : Value{};
}

void write_value(Mana& mana, const Value& value) {
    mana = {value.number, value.reference};
}
Value read_value(const Mana& mana) {
    return {mana.points, mana.source};
}

void write_value(Position& position, const Value& value) {
    position.x = value.number;
}
Value read_value(const Position& position) {
    return {position.x};
}

void write_value(Sprite& sprite, const Value& value) {
    sprite.handle = value.number;
}
Value read_value(const Sprite& sprite) {
    return {sprite.handle};
}

void write_value(Holds& holds, const Value& value) {
    holds = {std::string(static_cast<std::size_t>(value.number), 'x'), value.reference};
}
Value read_value(const Holds& holds) {
    return {static_cast<int>(holds.label.size()), holds.giver};
}

void write_value(Marries& marries, const Value& value) {
    marries = {value.number, value.reference};
}
Value read_value(const Marries& marries) {
    return {marries.years, marries.witness};
}

void write_value(cairn::Tag auto& /*tag*/, const Value& /*value*/) {}
Value read_value(const cairn::Tag auto& /*tag*/) {
    return {};
}

template <class T>
T make_component(const Value& value) {
    T component;
    write_value(component, value);
    return component;
}

template <class T>
T make_component(const Values& values) {
    return make_component<T>(values.at(component_id<T>));
}

template <class T>
std::optional<Value> read_optional(const T* component) {
    return component != nullptr ? std::optional{read_value(*component)} : std::nullopt;
}

template <class T>
ComponentAccess make_component_access(std::string_view name) {
    return {
        .name = name,
        .normalize =
            [](const Value& value) {
                Value stored = read_value(make_component<T>(value));
                stored.object = stored.object != 0 ? value.object : 0;
                return stored;
            },
        .read = [](const World& world, Entity entity) -> std::optional<Value> {
            if (!world.has<T>(entity)) {
                return std::nullopt;
            }
            Value value = read_value(world.get<T>(entity));
            value.is_disabled = !world.is_enabled<T>(entity);
            return value;
        },
        .write = [](World& world, Entity entity,
                    const Value& value) { write_value(world.get<T>(entity), value); },
        .copy = [](World& world, Entity source,
                   Entity destination) { world.set(destination, world.get<const T>(source)); },
        .read_resource = [](const World& world) { return read_optional(world.try_resource<T>()); },
        .set_resource =
            [](World& world, const std::optional<Value>& value) {
                if (value) {
                    world.set_resource(make_component<T>(*value));
                } else {
                    world.remove_resource<T>();
                }
            },
        .add_hook =
            [](World& world, Event event, std::function<void(World&, Entity)> function) {
                return event == Event::add   ? world.on_add<T>(std::move(function))
                       : event == Event::set ? world.on_set<T>(std::move(function))
                                             : world.on_remove<T>(std::move(function));
            },
        .filter =
            [](const cairn::Query<>& query, bool is_required) {
                return is_required ? query.with<T>() : query.without<T>();
            },
        .set_enabled = [](World& world, Entity entity,
                          bool is_enabled) { world.set_enabled<T>(entity, is_enabled); },
        .record_enabled = [](cairn::Commands& commands, Entity entity,
                             bool is_enabled) { commands.set_enabled<T>(entity, is_enabled); },
        .set_all_enabled =
            [](const cairn::Query<>& query, bool filters_rows, bool is_enabled) {
                filters_rows ? query.where(has_even_index).set_enabled<T>(is_enabled)
                             : query.set_enabled<T>(is_enabled);
            },
    };
}

// `Ts` must be in the order of `ComponentId`.
template <class... Ts>
BundleAccess make_bundle_access() {
    return {
        .ids = {component_id<Ts>...},
        .create = [](World& world,
                     const Values& values) { return world.create(make_component<Ts>(values)...); },
        .create_many =
            [](World& world, std::size_t count, const Values& values) {
                return world.create_many(count, make_component<Ts>(values)...);
            },
        .set = [](World& world, Entity entity,
                  const Values& values) { world.set(entity, make_component<Ts>(values)...); },
        .remove = [](World& world, Entity entity) { world.remove<Ts...>(entity); },
        .reserve = [](World& world, std::size_t count) { world.reserve<Ts...>(count); },
        .record_create =
            [](cairn::Commands& commands, const Values& values) {
                return commands.create(make_component<Ts>(values)...);
            },
        .record_set =
            [](cairn::Commands& commands, Entity entity, const Values& values) {
                commands.set(entity, make_component<Ts>(values)...);
            },
        .record_remove = [](cairn::Commands& commands,
                            Entity entity) { commands.remove<Ts...>(entity); },
        .set_all =
            [](const cairn::Query<>& query, bool filters_rows, const Values& values) {
                filters_rows ? query.where(has_even_index).set(make_component<Ts>(values)...)
                             : query.set(make_component<Ts>(values)...);
            },
        .remove_all =
            [](const cairn::Query<>& query, bool filters_rows) {
                filters_rows ? query.where(has_even_index).remove<Ts...>() : query.remove<Ts...>();
            },
        .set_recursive =
            [](World& world, cairn::Commands* commands, Entity root, const Values& values) {
                commands != nullptr ? commands->set_recursive(root, make_component<Ts>(values)...)
                                    : world.set_recursive(root, make_component<Ts>(values)...);
            },
        .remove_recursive =
            [](World& world, cairn::Commands* commands, Entity root) {
                commands != nullptr ? commands->remove_recursive<Ts...>(root)
                                    : world.remove_recursive<Ts...>(root);
            },
    };
}

template <class R>
RelationAccess make_relation_access(std::string_view name) {
    cairn::RelationTraits traits;
    if constexpr (requires { R::relation_traits; }) {
        traits = R::relation_traits;
    }
    return {
        .name = name,
        .traits = traits,
        .has_value = !cairn::Tag<R>,
        .link =
            [](World& world, Entity source, Entity target, const std::optional<Value>& value) {
                return value ? world.link(source, target, make_component<R>(*value))
                             : world.link<R>(source, target);
            },
        .unlink = [](World& world, Entity source,
                     Entity target) { return world.unlink<R>(source, target); },
        .record_link =
            [](cairn::Commands& commands, Entity source, Entity target,
               const std::optional<Value>& value) {
                value ? commands.link(source, target, make_component<R>(*value))
                      : commands.link<R>(source, target);
            },
        .record_unlink = [](cairn::Commands& commands, Entity source,
                            Entity target) { commands.unlink<R>(source, target); },
        .read = []([[maybe_unused]] const World& world, [[maybe_unused]] Entity source,
                   [[maybe_unused]] Entity target) -> Value {
            if constexpr (cairn::Tag<R>) {
                return {};
            } else {
                return read_value(world.get_link<R>(source, target));
            }
        },
        .write =
            []([[maybe_unused]] World& world, [[maybe_unused]] Entity source,
               [[maybe_unused]] Entity target, [[maybe_unused]] const Value& value) {
                if constexpr (!cairn::Tag<R>) {
                    write_value(world.get_link<R>(source, target), value);
                }
            },
        .get_targets = [](const World& world, Entity source) { return world.targets<R>(source); },
        .get_sources = [](const World& world, Entity target) { return world.sources<R>(target); },
        .count_links =
            [](const World& world, Entity entity) {
                return world.target_count<R>(entity) + world.source_count<R>(entity);
            },
        .add_hook =
            [](World& world, Event event, std::function<void(World&, Entity, Entity)> function) {
                return event == Event::link ? world.on_link<R>(std::move(function))
                                            : world.on_unlink<R>(std::move(function));
            },
        .filter =
            [](const cairn::Query<>& query, bool is_required, std::optional<Entity> target) {
                if (target) {
                    return is_required ? query.with_link<R>(*target)
                                       : query.without_link<R>(*target);
                }
                return is_required ? query.with_link<R>() : query.without_link<R>();
            },
    };
}

cairn::Schema make_schema(SchemaId id) {
    cairn::Schema schema;
    schema.add<Inventory>("Inventory");
    schema.add<Order>("Order");
    schema.add<Owner>("Owner");
    schema.add<Selected>("Selected");
    schema.add<Holds>("Holds");
    schema.add<Likes>("Likes");
    schema.add<Marries>("Marries");
    schema.add<Targets>("Targets");
    schema.add<Touches>("Touches");
    schema.transient<Sprite>("Sprite");
    schema.keep_unknown();
    if (id == SchemaId::previous) {
        schema.add<Position>("Location");
        return schema;
    }
    schema.add<Position>("Position")
        .formerly("Location")
        .version(2)
        .upgrade<Position>(1, [](Position old) { return Position{upgrade_position(old.x)}; });
    schema.game_version(2).migrate(1, [](World& staged) {
        staged.query<Position>().include_disabled().each(
            [](Position& position) { position.x = migrate_position(position.x); });
    });
    if (id == SchemaId::mod) {
        schema.add<Mana>(mana_name);
    }
    return schema;
}

} // namespace

const ComponentAccess& get_access(ComponentId id) {
    static const std::array<ComponentAccess, component_count> table{
        make_component_access<Inventory>("Inventory"),
        make_component_access<Order>("Order"),
        make_component_access<Owner>("Owner"),
        make_component_access<Mana>("Mana"),
        make_component_access<Position>("Position"),
        make_component_access<Sprite>("Sprite"),
        make_component_access<cairn::Disabled>("Disabled"),
        make_component_access<cairn::Prefab>("Prefab"),
        make_component_access<Marker>("Marker"),
        make_component_access<Selected>("Selected")};
    return table[std::to_underlying(id)];
}

const RelationAccess& get_access(RelationId id) {
    static const std::array<RelationAccess, relation_ids.size()> table{
        make_relation_access<cairn::ChildOf>("ChildOf"),
        make_relation_access<Holds>("Holds"),
        make_relation_access<Likes>("Likes"),
        make_relation_access<Marries>("Marries"),
        make_relation_access<Targets>("Targets"),
        make_relation_access<Touches>("Touches")};
    return table[std::to_underlying(id)];
}

std::span<const BundleAccess> get_bundles() {
    static const std::array table{make_bundle_access<Inventory>(),
                                  make_bundle_access<Owner>(),
                                  make_bundle_access<Position>(),
                                  make_bundle_access<Sprite>(),
                                  make_bundle_access<Selected>(),
                                  make_bundle_access<Order, Position>(),
                                  make_bundle_access<Inventory, Owner, Sprite, Selected>(),
                                  make_bundle_access<cairn::Disabled>(),
                                  make_bundle_access<cairn::Prefab>(),
                                  make_bundle_access<Marker>()};
    return table;
}

std::vector<Entity> list_entities(const World& world) {
    return world.query<>().include_disabled().select();
}

Values read_values(const World& world, Entity entity) {
    Values values;
    for (std::size_t index = 0; index < component_count; ++index) {
        const auto id = static_cast<ComponentId>(index);
        if (const std::optional<Value> value = get_access(id).read(world, entity)) {
            values.emplace(id, *value);
        }
    }
    if (std::ranges::contains(world.archetype_of(entity).component_names(), mana_name)) {
        values.emplace(ComponentId::mana, Value{.is_opaque = true});
    }
    return values;
}

const cairn::Schema& get_schema(SchemaId id) {
    static const std::array table{make_schema(SchemaId::current), make_schema(SchemaId::previous),
                                  make_schema(SchemaId::mod)};
    return table[std::to_underlying(id)];
}

} // namespace model_test
