// Derives the shapes of a schema's types from their models.
module;

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.schema:shape_collector;

import cairn;
import :catalog_validation;
import :compiled_schema;
import :limits;
import :representations;
import :serialized_world;
import :text_escape;
import :type_model;
import :type_parts;

namespace cairn::stored {

/// Returns the text of `Shape::unit`.
std::string format_unit(const TimeUnit& unit) {
    return unit.numerator == 0
               ? std::string{}
               : detail::format_text("{}/{} s{}{}", unit.numerator, unit.denominator,
                                     unit.clock.empty() ? "" : " since ", unit.clock);
}

/// Creates one shape for each C++ type, recursively.
struct ShapeCollector {
    ShapeId find_or_create(ModelFactory model_factory) {
        const auto [entry, is_new] =
            ids.try_emplace(model_factory, static_cast<ShapeId>(shapes.size()));
        const ShapeId id = entry->second;
        if (!is_new) {
            return id;
        }
        TypeModel model = model_factory();
        model.default_ops.given_default = schema.find_given_default(*model.identity);
        model.has_constant_default =
            model.has_constant_default && model.default_ops.given_default == nullptr;
        sources.emplace_back(model);
        check_enumerators(
            shapes.emplace_back(Shape{.kind = model.kind,
                                      .length = model.array_length,
                                      .enumerators = sort_enumerators(model.enum_names),
                                      .hashed = model.is_unordered,
                                      .text = model.category == TypeCategory::text,
                                      .unit = format_unit(model.unit)}));
        std::set<std::string> names;
        for (const TypePart& part : list_type_parts(model)) {
            if (model.kind == ShapeKind::record &&
                (part.name.empty() || part.name.size() > limits::name_bytes ||
                 !names.insert(part.name).second)) {
                throw_bad_schema("the fields of {} have the name {}, which is empty, repeated or "
                                 "longer than {} bytes",
                                 model.type_name, quote_name(part.name), limits::name_bytes);
            }
            const ShapeId part_shape = find_or_create(part.model_factory);
            shapes[id].fields.push_back({part.name, part_shape});
        }
        if (model.underlying_model_factory != nullptr) {
            const ShapeId underlying_shape = find_or_create(model.underlying_model_factory);
            sources[id].underlying_shape = underlying_shape;
            if (TypeModel& own = sources[id].model; !own.default_ops.has_default()) {
                own.default_ops = sources[underlying_shape].model.default_ops;
                own.has_constant_default = false;
            }
        }
        return id;
    }

    const CompiledSchema& schema;
    std::vector<ShapeSource>& sources;
    std::vector<Shape> shapes = {};
    std::unordered_map<ModelFactory, ShapeId> ids = {};
};

/// Gives a type that has no rules of its own those of the nearest type that it is stored as.
void inherit_rules(std::vector<Shape>& shapes, std::vector<ShapeSource>& sources) {
    const auto has_rules = [&](std::size_t id) {
        return sources[id].binding != nullptr &&
               sources[id].binding->declaration->has_field_rules();
    };
    for (std::size_t id = 0; id < shapes.size(); ++id) {
        for (std::optional<ShapeId> next = sources[id].underlying_shape; next && !has_rules(id);
             next = sources[*next].underlying_shape) {
            if (has_rules(*next)) {
                sources[id].binding = sources[*next].binding;
                shapes[id].version = shapes[*next].version;
            }
        }
    }
}

/// Returns for each shape whether its encoding holds all of a value's state, at every level.
std::vector<bool> find_lossless_shapes(const std::vector<Shape>& shapes,
                                       const std::vector<ShapeSource>& sources) {
    std::vector<bool> is_lossless;
    is_lossless.reserve(sources.size());
    for (const ShapeSource& source : sources) {
        const TypeModel& model = source.model;
        is_lossless.push_back(
            !model.may_omit_state ||
            (!source.underlying_shape &&
             (model.get_layout().matches_memory || model.get_layout().mirrors_memory ||
              (model.category == TypeCategory::described && covers_memory(model)))));
    }
    const auto is_lossy = [&](const ShapeField& field) { return !is_lossless[field.shape]; };
    // Shapes may be recursive, so this iterates to a fixed point.
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        for (std::size_t id = shapes.size(); id-- > 0;) {
            const std::optional<ShapeId> underlying = sources[id].underlying_shape;
            if (is_lossless[id] && ((underlying && !is_lossless[*underlying]) ||
                                    std::ranges::any_of(shapes[id].fields, is_lossy))) {
                is_lossless[id] = false;
                has_changed = true;
            }
        }
    }
    return is_lossless;
}

} // namespace cairn::stored
