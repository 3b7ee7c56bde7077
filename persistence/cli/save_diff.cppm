// Finds the differences between two saves: pairs their parts by name or id, and compares values.
module;

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.cli:save_diff;

import cairn.json;
import cairn.snapshot;
import :indexed_world;
import :save_file;
import :text;

namespace cairn::cli {

/// One difference. An addition has no `old_json`, and a removal has no `new_json`.
struct SaveChange {
    /// One of game_version, metadata, type, resource, entity, component, enabled, link, link_value,
    /// children, shared and order.
    std::string_view category = {};
    Entity entity = {};
    std::string name = {};
    std::string field_path = {}; ///< Such as ".items[2].weight".
    std::optional<std::string> old_json = {};
    std::optional<std::string> new_json = {};
    Entity target = {}; ///< Of the link, for the category link_value.
};

using ChangeListener = std::function<void(const SaveChange&)>;

namespace {

using stored::json::format_json;
using OptionalValue = std::optional<stored::StoredValue>;

/// A full outer join of two ranges that are sorted by key. Calls `visit` for each key with a
/// pointer into each range, which is null if that range lacks the key.
template <std::ranges::forward_range Range, class LeftKey, class RightKey, class Visit>
void join_sorted(const Range& left_range, LeftKey left_key, const Range& right_range,
                 RightKey right_key, Visit visit) {
    auto left = left_range.begin();
    auto right = right_range.begin();
    while (left != left_range.end() || right != right_range.end()) {
        const bool has_both = left != left_range.end() && right != right_range.end();
        const bool is_in_left =
            has_both ? !(right_key(*right) < left_key(*left)) : left != left_range.end();
        const bool is_in_right = has_both ? !(left_key(*left) < right_key(*right)) : !is_in_left;
        const auto* left_element = is_in_left ? &*left++ : nullptr;
        visit(left_element, is_in_right ? &*right++ : nullptr);
    }
}

/// A projection from anything that has a `type` to that type's stored name in `world`.
auto project_type_name(const IndexedWorld& world) {
    return [&world](const auto& typed) -> const std::string& {
        return world.get_type_name(typed.type);
    };
}

constexpr auto get_map_key = [](const auto& pair) -> const auto& { return pair.first; };

std::string format_entity_json(const IndexedWorld& world, const std::vector<TypedValue>& values) {
    std::string object = "{}";
    for (const auto& [type, value] : values) {
        add_json_member(object, world.get_type_name(type), format_json(value));
    }
    return object;
}

std::string format_type_json(const stored::Catalog& catalog, const stored::StoredType& type) {
    std::string text = detail::format_text("{}, version {}", format_shape(catalog, type.shape),
                                           catalog.shapes[type.shape].version);
    for (const std::string& trait : list_trait_names(type)) {
        text += ", " + trait;
    }
    return format_json_string(text);
}

/// Returns the children of each parent in `world`, in sibling order.
std::map<Entity, std::vector<Entity>> group_children(const IndexedWorld& world) {
    std::map<Entity, std::vector<Entity>> children;
    if (const stored::StoredRelation* relation = world.find_relation("ChildOf")) {
        for (const auto& [child, parent] : relation->links) {
            children[parent].push_back(child);
        }
    }
    return children;
}

/// Returns the elements of `entities` that are also in `others`, in their order.
std::vector<Entity> filter_common(std::vector<Entity> entities, std::vector<Entity> others) {
    std::ranges::sort(others);
    std::erase_if(entities,
                  [&](Entity entity) { return !std::ranges::binary_search(others, entity); });
    return entities;
}

std::string format_ids_json(const std::vector<Entity>& entities) {
    std::string list = "[";
    for (const Entity entity : entities) {
        list += detail::format_text("{}{}", list.size() > 1 ? "," : "", entity.id());
    }
    return list + ']';
}

void diff_metadata(const Metadata& old_metadata, const Metadata& new_metadata,
                   const ChangeListener& listener) {
    const auto to_json = [](const auto* pair) {
        return pair ? std::optional{format_json_string(pair->second)} : std::nullopt;
    };
    const auto diff_pairs = [&](const auto* left, const auto* right) {
        if (to_json(left) != to_json(right)) {
            listener(
                {"metadata", {}, (left ? left : right)->first, {}, to_json(left), to_json(right)});
        }
    };
    join_sorted(old_metadata, get_map_key, new_metadata, get_map_key, diff_pairs);
}

class WorldDiffer {
public:
    WorldDiffer(const SaveFile& old_save, const SaveFile& new_save, const ChangeListener& listener)
        : old_{old_save}, new_{new_save}, listener_{listener} {}

    /// Reports at least one change, so call it only for worlds whose hashes differ.
    void diff_worlds() {
        diff_catalogs();
        diff_typed_values({"resource"}, old_.list_resources(), new_.list_resources());
        diff_entities();
        join_sorted(old_.world.globals.relations, project_type_name(old_),
                    new_.world.globals.relations, project_type_name(new_),
                    [&](const auto* left, const auto* right) { diff_links(left, right); });
        diff_sibling_order();
        diff_shared_objects();
        if (!has_changes_) {
            report_change({.category = "order", .name = describe_order_difference()});
        }
    }

private:
    void report_change(const SaveChange& change) {
        has_changes_ = true;
        listener_(change);
    }

    void diff_catalogs() {
        const stored::Catalog& old_catalog = old_.world.catalog;
        const stored::Catalog& new_catalog = new_.world.catalog;
        if (old_catalog.game_version != new_catalog.game_version) {
            report_change({.category = "game_version",
                           .old_json = std::to_string(old_catalog.game_version),
                           .new_json = std::to_string(new_catalog.game_version)});
        }
        const auto diff_types = [&](const auto* left, const auto* right) {
            if (left == nullptr) {
                return;
            }
            has_same_shape_.push_back(right != nullptr &&
                                      stored::is_same_shape(old_catalog.shapes, left->shape,
                                                            new_catalog.shapes, right->shape));
            if (right != nullptr &&
                (!has_same_shape_.back() || left->relation_traits != right->relation_traits)) {
                report_change({.category = "type",
                               .name = left->name,
                               .old_json = format_type_json(old_catalog, *left),
                               .new_json = format_type_json(new_catalog, *right)});
            }
        };
        const auto get_name = std::mem_fn(&stored::StoredType::name);
        join_sorted(old_catalog.types, get_name, new_catalog.types, get_name, diff_types);
    }

    void diff_entities() {
        const std::uint64_t slot_count =
            std::max(old_.world.catalog.slots, new_.world.catalog.slots);
        std::vector<TypedValue> old_values;
        std::vector<TypedValue> new_values;
        for (std::uint64_t index = 1; index <= slot_count; ++index) {
            const Entity old_entity = old_.find_entity(static_cast<std::uint32_t>(index));
            const Entity new_entity = new_.find_entity(static_cast<std::uint32_t>(index));
            if (old_entity) {
                old_.read_components(old_entity, old_values);
            }
            if (new_entity) {
                new_.read_components(new_entity, new_values);
            }
            if (old_entity && old_entity == new_entity) {
                diff_typed_values({"component", old_entity}, old_values, new_values);
                diff_enable_bits(new_entity, old_values, new_values);
                continue;
            }
            if (old_entity) {
                report_change({"entity", old_entity, {}, {}, format_entity_json(old_, old_values)});
            }
            if (new_entity) {
                report_change(
                    {"entity", new_entity, {}, {}, {}, format_entity_json(new_, new_values)});
                diff_enable_bits(new_entity, {}, new_values);
            }
        }
    }

    /// A component that `entity` has gained counts as enabled before.
    void diff_enable_bits(Entity entity, const std::vector<TypedValue>& old_values,
                          const std::vector<TypedValue>& new_values) {
        const stored::WorldGlobals& old_globals = old_.world.globals;
        const stored::WorldGlobals& new_globals = new_.world.globals;
        if (old_globals.disabled_sets.empty() && new_globals.disabled_sets.empty()) {
            return;
        }
        const auto diff_pair = [&](const TypedValue* left, const TypedValue* right) {
            const bool was_disabled = left && stored::is_disabled(old_globals, left->type, entity);
            if (right && stored::is_disabled(new_globals, right->type, entity) != was_disabled) {
                report_change({.category = "enabled",
                               .entity = entity,
                               .name = new_.get_type_name(right->type),
                               .old_json = was_disabled ? "false" : "true",
                               .new_json = was_disabled ? "true" : "false"});
            }
        };
        join_sorted(old_values, project_type_name(old_), new_values, project_type_name(new_),
                    diff_pair);
    }

    /// Compares one relation's links as sets, and then their values. Either relation may be null.
    void diff_links(const stored::StoredRelation* old_relation,
                    const stored::StoredRelation* new_relation) {
        const bool has_both = old_relation != nullptr && new_relation != nullptr;
        const bool has_same_shape = has_both && has_same_shape_[old_relation->type];
        if (has_same_shape && old_relation->links == new_relation->links &&
            old_relation->values == new_relation->values) {
            return;
        }
        const bool is_undirected =
            has_both && is_symmetric(old_, *old_relation) && is_symmetric(new_, *new_relation);
        const auto list_links = [&](const IndexedWorld& world,
                                    const stored::StoredRelation* relation) {
            return relation ? world.list_links(*relation, is_undirected) : std::vector<LinkValue>{};
        };
        const auto get_value = [](const LinkValue* link) {
            return link && !link->value.bytes.empty() ? OptionalValue{link->value} : std::nullopt;
        };
        const std::string& name = old_relation ? old_.get_type_name(old_relation->type)
                                               : new_.get_type_name(new_relation->type);
        const auto diff_pair = [&](const LinkValue* left, const LinkValue* right) {
            const auto [source, target] = (left ? left : right)->ends;
            if (!left || !right) {
                SaveChange change{"link", source, name};
                (left ? change.old_json : change.new_json) = std::to_string(target.id());
                report_change(change);
            }
            if (get_value(left) || get_value(right)) {
                diff_value(
                    {.category = "link_value", .entity = source, .name = name, .target = target},
                    get_value(left), get_value(right), has_same_shape);
            }
        };
        const auto get_ends = std::mem_fn(&LinkValue::ends);
        join_sorted(list_links(old_, old_relation), get_ends, list_links(new_, new_relation),
                    get_ends, diff_pair);
    }

    static bool is_symmetric(const IndexedWorld& world, const stored::StoredRelation& relation) {
        const stored::StoredType& type = world.world.catalog.types[relation.type];
        return stored::decode_relation_traits(type.relation_traits).symmetric;
    }

    /// Reports each parent whose children in both saves are in a different order.
    void diff_sibling_order() {
        const stored::StoredRelation* const old_relation = old_.find_relation("ChildOf");
        const stored::StoredRelation* const new_relation = new_.find_relation("ChildOf");
        if (!old_relation || !new_relation || old_relation->links == new_relation->links) {
            return;
        }
        const auto diff_children = [&](const auto* left, const auto* right) {
            if (left && right && left->second != right->second &&
                filter_common(left->second, right->second) !=
                    filter_common(right->second, left->second)) {
                report_change({.category = "children",
                               .entity = left->first,
                               .old_json = format_ids_json(left->second),
                               .new_json = format_ids_json(right->second)});
            }
        };
        join_sorted(group_children(old_), get_map_key, group_children(new_), get_map_key,
                    diff_children);
    }

    void diff_shared_objects() {
        const stored::Shape tree{stored::ShapeKind::tree};
        const stored::Walker walker{{&tree, 1}};
        const auto to_value = [&](const auto* object) {
            return object ? OptionalValue{{&walker, 0, object->second}} : std::nullopt;
        };
        join_sorted(old_.world.globals.shared_objects, get_map_key,
                    new_.world.globals.shared_objects, get_map_key,
                    [&](const auto* left, const auto* right) {
                        diff_value({"shared", {}, std::to_string((left ? left : right)->first)},
                                   to_value(left), to_value(right), true);
                    });
    }

    /// Names what distinguishes two worlds whose values are all equal.
    [[nodiscard]] std::string describe_order_difference() const {
        if (old_.list_entities() != new_.list_entities()) {
            return "the order of entities";
        }
        if (old_.world.globals.free_ids != new_.world.globals.free_ids ||
            old_.world.catalog.slots != new_.world.catalog.slots) {
            return "the ids that new entities will get";
        }
        if (!std::ranges::equal(old_.world.globals.relations, new_.world.globals.relations, {},
                                &stored::StoredRelation::links, &stored::StoredRelation::links)) {
            return "the order of links";
        }
        return "empty archetypes, kinds' names, defaults or the order of keys";
    }

    /// `subject` identifies the value, and has no field path and no JSON.
    void diff_value(const SaveChange& subject, const OptionalValue& old_value,
                    const OptionalValue& new_value, bool has_same_shape) {
        const auto report_field = [&](const std::string& field_path, const OptionalValue& left,
                                      const OptionalValue& right) {
            report_change({subject.category, subject.entity, subject.name, field_path,
                           left.transform(format_json), right.transform(format_json),
                           subject.target});
        };
        if (!old_value || !new_value) {
            report_field("", old_value, new_value);
        } else if (!has_same_shape || !std::ranges::equal(old_value->bytes, new_value->bytes)) {
            stored::diff_values(*old_value, *new_value, has_same_shape, &format_json, report_field);
        }
    }

    void diff_typed_values(SaveChange subject, const std::vector<TypedValue>& old_values,
                           const std::vector<TypedValue>& new_values) {
        const auto diff_pair = [&](const TypedValue* left, const TypedValue* right) {
            subject.name = left ? old_.get_type_name(left->type) : new_.get_type_name(right->type);
            diff_value(subject, left ? OptionalValue{left->value} : std::nullopt,
                       right ? OptionalValue{right->value} : std::nullopt,
                       left && has_same_shape_[left->type]);
        };
        join_sorted(old_values, project_type_name(old_), new_values, project_type_name(new_),
                    diff_pair);
    }

    IndexedWorld old_;
    IndexedWorld new_;
    const ChangeListener& listener_;
    std::vector<bool> has_same_shape_; ///< For each old type, whether its new shape is the same.
    bool has_changes_ = false;
};

} // namespace

/// Passes every difference to `listener`, with entities in index order. Two saves that have none
/// load as the same world.
void diff_saves(const SaveFile& old_save, const SaveFile& new_save,
                const ChangeListener& listener) {
    diff_metadata(old_save.metadata, new_save.metadata, listener);
    if (snapshot::hash(old_save.world, old_save.schema) !=
        snapshot::hash(new_save.world, new_save.schema)) {
        WorldDiffer{old_save, new_save, listener}.diff_worlds();
    }
}

} // namespace cairn::cli
