// Plans the conversion of stored values to the encoding of the current types.
//
// A plan is made once for each stored type, from the two shapes alone. It converts bytes to bytes,
// so the typed codecs read only the current encoding, and back ends are unaware of migration.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema:planner;

import cairn;
import :byte_stream;
import :catalog_validation;
import :codec_streams;
import :compiled_schema;
import :contexts;
import :converter;
import :custom_conversion;
import :enumerators;
import :scalar_conversion;
import :serialized_world;
import :text_escape;
import :tree_converter;
import :type_model;
import :type_rules;
import :walker;

namespace cairn::stored {

// These bound the planning time for a malicious file.
constexpr std::size_t max_extra_plan_steps = std::size_t{1} << 16U;
constexpr std::size_t max_plan_depth = 256;

bool is_sequence(ShapeKind kind) {
    return kind == ShapeKind::array || kind == ShapeKind::list || kind == ShapeKind::set;
}

bool is_copy_step(const ConversionStep* step) {
    return step != nullptr && step->operation == ConversionStep::Operation::copy;
}

/// Returns `defaults` if every `T{}` has those bytes.
std::optional<ByteView> get_constant_default(const ShapeSource& source, ByteView defaults) {
    return source.model.has_constant_default ? std::optional{defaults} : std::nullopt;
}

/// Whether `from` and `to` have the same kinds and field names, down to `depth` levels.
bool has_same_structure(const Walker& stored, ShapeId from, const Walker& current, ShapeId to,
                        std::size_t depth = 4) {
    const Shape& left = stored.get_shape(from);
    const Shape& right = current.get_shape(to);
    if (left.kind != right.kind || left.kind == ShapeKind::variant || depth == 0) {
        return left.kind == right.kind;
    }
    const auto is_same_field = [&](const ShapeField& lhs, const ShapeField& rhs) {
        return lhs.name == rhs.name &&
               has_same_structure(stored, lhs.shape, current, rhs.shape, depth - 1);
    };
    return left.length == right.length &&
           std::ranges::equal(left.fields, right.fields, is_same_field);
}

std::vector<std::string_view> get_labels(const Shape& variant) {
    std::vector<std::string_view> labels(variant.fields.size());
    std::ranges::transform(variant.fields, labels.begin(), &ShapeField::name);
    return labels;
}

/// Merges adjacent fields that are all copied, or all defaulted, into one mapping.
void merge_adjacent_fields(std::vector<FieldMapping>& fields) {
    for (const FieldMapping& field : std::exchange(fields, {})) {
        if (!field.to || field.size == 0) {
            continue;
        }
        FieldMapping* last = fields.empty() ? nullptr : &fields.back();
        if (last != nullptr && last->to_offset + last->size == field.to_offset &&
            ((is_copy_step(last->step) && is_copy_step(field.step) &&
              last->from_offset + last->size == field.from_offset) ||
             (!last->from && !field.from))) {
            last->size += field.size;
        } else {
            fields.push_back(field);
        }
    }
}

/// The current shape that a stored value converts to, and its context.
struct ConversionTarget {
    ShapeId shape = 0;
    std::string path = {};
    /// Its value in the default of the outermost enclosing struct, which overrides its own default.
    std::optional<ByteView> defaults = {};
    /// Whether that default is not constant, and so is passed down for each value.
    bool inherits_new_default = false;
    /// Set if `shape` is the unversioned old type of an upgrade, which uses this binding's rules.
    const Binding* upgraded_binding = nullptr;
};

/// Makes and owns the conversion plans of one load.
class ConversionPlanner {
public:
    ConversionPlanner(const Walker& stored, LoadContext& context)
        : stored_{stored}, current_{context.schema.shape_table->walker}, context_{context} {}

    /// Records the differences in the load report, and throws if no rule resolves one.
    const ConversionStep& plan_conversion(ShapeId from, const Binding& to) {
        step_stack_.clear();
        const StoredType& type = to.stored;
        if (is_same_shape(stored_.get_shapes(), from, to.shape_table->shapes, type.shape)) {
            return steps_.emplace_back(ConversionStep{.from = from, .to = type.shape});
        }
        const ShapeSource& source = context_.schema.shape_sources[type.shape];
        return plan_step(from,
                         {type.shape, type.name, get_constant_default(source, type.defaults)});
    }

private:
    [[nodiscard]] TypeRules get_rules(const ConversionTarget& target) const {
        const ShapeSource& source = context_.schema.shape_sources[target.shape];
        return {target.upgraded_binding != nullptr ? target.upgraded_binding : source.binding,
                source.model.type_name};
    }

    const ConversionStep& plan_step(ShapeId from, const ConversionTarget& target) {
        for (const ConversionStep* outer : step_stack_) {
            if (outer->from == from && outer->to == target.shape &&
                target.upgraded_binding == nullptr) {
                return *outer;
            }
        }
        if (const std::size_t max_steps = max_extra_plan_steps + stored_.get_shapes().size();
            steps_.size() >= max_steps || step_stack_.size() >= max_plan_depth) {
            detail::fail(ErrorCode::limit, "converting {} takes more than {} steps or {} levels",
                         quote_name(target.path), max_steps, max_plan_depth);
        }
        // A recursive type refers to this step before it is finalized, so it must not start as a
        // copy.
        ConversionStep& step = steps_.emplace_back(
            ConversionStep{ConversionStep::Operation::record, from, target.shape, target.path});
        step_stack_.push_back(&step);
        if (!try_plan_upgrade(step, target)) {
            plan_by_kind(step, target);
        }
        step_stack_.pop_back();
        finalize_step(step);
        return step;
    }

    bool try_plan_upgrade(ConversionStep& step, const ConversionTarget& target) {
        const std::uint32_t version = stored_.get_shape(step.from).version;
        const ShapeSource& source = context_.schema.shape_sources[step.to];
        if (target.upgraded_binding != nullptr || version == current_.get_shape(step.to).version ||
            (source.binding == nullptr && source.old_versions.contains(version))) {
            return false;
        }
        step.operation = ConversionStep::Operation::upgrade;
        step.upgraded_binding = source.binding;
        step.upgrade = &get_rules(target).require_upgrade(version, step.path, context_.report);
        step.children = {&plan_step(step.from, {.shape = step.upgrade->old_shape,
                                                .path = step.path,
                                                .upgraded_binding = source.binding})};
        return true;
    }

    void plan_child(ConversionStep& step, ShapeId from, ShapeId to) {
        step.children.push_back(&plan_step(from, {.shape = to, .path = step.path}));
    }

    void plan_by_kind(ConversionStep& step, const ConversionTarget& target) {
        using enum ShapeKind;
        using Operation = ConversionStep::Operation;
        const Shape& from = stored_.get_shape(step.from);
        const Shape& to = current_.get_shape(step.to);
        if (from.kind != to.kind || from.length != to.length) {
            context_.report.converted.insert(step.path);
        }
        if (try_plan_special_type(step, target)) {
            context_.report.converted.insert(step.path);
        } else if (from.kind == to.kind && from.kind == record) {
            plan_record(step, target);
        } else if (from.kind == record && from.fields.empty() && to.kind == tree &&
                   context_.schema.shape_sources[step.to].model.tag_model_factory != nullptr) {
            step.operation = Operation::default_value; // An empty class that was stored as a tag.
        } else if (try_plan_enum(step, target)) {
            step.operation = Operation::enumeration;
        } else if (from.kind == to.kind && from.fields.empty()) {
            step.operation = Operation::copy;
        } else if (is_sequence(from.kind) && is_sequence(to.kind)) {
            step.operation = Operation::sequence;
            plan_child(step, from.fields[0].shape, to.fields[0].shape);
            step.padding = to.kind == array ? target.defaults : std::nullopt;
            step.needs_new_default = !step.padding && from.length < to.length;
        } else if (from.kind == to.kind && from.kind == map) {
            step.operation = Operation::map;
            plan_child(step, from.fields[0].shape, to.fields[0].shape);
            plan_child(step, from.fields[1].shape, to.fields[1].shape);
        } else if (from.kind == to.kind && from.kind == variant) {
            plan_variant(step);
        } else if (from.kind == optional || to.kind == optional) {
            step.operation = Operation::optional;
            plan_child(step, from.kind == optional ? from.fields[0].shape : step.from,
                       to.kind == optional ? to.fields[0].shape : step.to);
        } else if ((step.number_converter = find_number_converter(from.kind, to.kind)) != nullptr) {
            step.operation = Operation::number;
        } else {
            throw_conversion_error(
                step.path, detail::format_text("values of type {}", get_kind_name(from.kind)),
                get_kind_name(to.kind));
        }
    }

    /// Plans the conversions that depend on more than the kinds of the two shapes.
    bool try_plan_special_type(ConversionStep& step, const ConversionTarget& target) {
        using enum ShapeKind;
        const Shape& from = stored_.get_shape(step.from);
        const Shape& to = current_.get_shape(step.to);
        const TypeModel& model = context_.schema.shape_sources[step.to].model;
        const bool is_converted = model.underlying_model_factory != nullptr;
        if (from.kind == record && from.fields.size() == 1 && to.kind != record && is_converted) {
            // A strong id that was stored as a struct. Its one field has the same bytes.
            step.from = from.fields[0].shape;
            plan_by_kind(step, target);
        } else if (from.kind == record && model.category == TypeCategory::matrix &&
                   from.fields.size() == to.length) {
            step.operation = ConversionStep::Operation::each_child;
            for (const ShapeField& column : from.fields) {
                plan_child(step, column.shape, to.fields[0].shape);
            }
        } else if ((step.custom_converter =
                        make_custom_converter(stored_, step,
                                              {.shape = step.to,
                                               .defaults = target.defaults,
                                               .upgraded_binding = target.upgraded_binding},
                                              context_))) {
            step.operation = ConversionStep::Operation::custom;
        } else {
            return false;
        }
        return true;
    }

    /// Returns whether the values need a mapping. Unless both sides have names, they are plain
    /// numbers.
    bool try_plan_enum(ConversionStep& step, const ConversionTarget& target) {
        const Enumerators stored = stored_.get_shape(step.from).enumerators;
        const Enumerators current = current_.get_shape(step.to).enumerators;
        if (stored.empty() || current.empty()) {
            return false;
        }
        EnumMapping mapping{stored, {current, get_rules(target), step.path, &context_.report}};
        if (mapping.is_identity()) {
            return false;
        }
        context_.report.converted.insert(step.path);
        step.enum_mapping = &enum_mappings_.emplace_back(std::move(mapping));
        return true;
    }

    void plan_variant(ConversionStep& step) {
        const Shape& from = stored_.get_shape(step.from);
        const Shape& to = current_.get_shape(step.to);
        const auto compare = [&](std::size_t stored, std::size_t current) {
            const ShapeId shape = from.fields[stored].shape;
            if (!has_same_structure(stored_, shape, current_, to.fields[current].shape)) {
                return Similarity::different;
            }
            const bool is_opaque = stored_.get_min_size(shape) == 0 ||
                                   stored_.get_shape(shape).kind == ShapeKind::tree;
            return is_opaque ? Similarity::same_but_opaque : Similarity::same;
        };
        step.operation = ConversionStep::Operation::variant;
        for (const auto new_index : match_alternatives(get_labels(from), get_labels(to), compare)) {
            const std::size_t index = step.children.size();
            step.alternative_indexes.push_back(new_index.value_or(index));
            step.is_reordered = step.is_reordered || step.alternative_indexes.back() != index;
            if (new_index) {
                plan_child(step, from.fields[index].shape, to.fields[*new_index].shape);
            } else {
                step.children.push_back(nullptr);
            }
        }
        if (step.is_reordered) {
            context_.report.converted.insert(step.path);
        }
    }

    void plan_record(ConversionStep& step, const ConversionTarget& target) {
        const TypeRules rules = get_rules(target);
        const Shape& to = current_.get_shape(step.to);
        const auto get_path = [&](std::size_t field_index) {
            return detail::format_text("{}.{}", step.path, to.fields[field_index].name);
        };

        std::vector<FieldMapping> current_fields(to.fields.size());
        const auto defaults =
            target.defaults || target.inherits_new_default
                ? target.defaults
                : get_constant_default(context_.schema.shape_sources[step.to], to.defaults);
        // Without any default, each field falls back to that of its own type.
        const bool passes_new_default =
            !defaults && (target.inherits_new_default ||
                          context_.schema.shape_sources[step.to].model.default_ops.has_default());
        ByteReader default_reader{defaults.value_or(ByteView{})};
        for (std::size_t index = 0, offset = 0; index < current_fields.size(); ++index) {
            const ShapeId shape = to.fields[index].shape;
            FieldMapping& mapping = current_fields[index];
            mapping = {.to = index, .to_offset = offset, .size = current_.get_min_size(shape)};
            if (defaults) {
                mapping.default_value = current_.skip_values(shape, default_reader);
            }
            offset += mapping.size;
        }

        std::vector<FieldMapping> stored_fields;
        std::size_t offset = 0;
        for (const ShapeField& field : stored_.get_shape(step.from).fields) {
            if (const std::optional<std::size_t> index =
                    find_current_field(to, field.name, rules)) {
                FieldMapping& mapping = current_fields[*index];
                if (mapping.from) {
                    detail::fail(
                        ErrorCode::mismatch,
                        "{} was saved both under this name and an older one; use version and "
                        "upgrade, not renamed",
                        quote_name(get_path(*index)));
                }
                if (to.fields[*index].name != field.name) {
                    context_.report.renamed.insert(get_path(*index));
                }
                mapping.step = &plan_step(field.shape, {to.fields[*index].shape, get_path(*index),
                                                        mapping.default_value, passes_new_default});
                step.needs_new_default =
                    step.needs_new_default ||
                    (mapping.step->needs_new_default && (defaults || passes_new_default));
                mapping.from = stored_fields.size();
                mapping.from_offset = offset;
                stored_fields.push_back(mapping);
            } else {
                rules.drop_field(step.path, field.name, context_.report);
                stored_fields.push_back({.from = stored_fields.size()});
            }
            offset += stored_.get_min_size(field.shape);
        }

        // Defaults are interleaved at their final positions, so that a record whose fields are
        // still in order needs no second pass.
        std::size_t next_index = 0;
        const auto add_defaults = [&](std::size_t end_index) {
            for (; next_index < end_index; ++next_index) {
                if (!current_fields[next_index].from) {
                    context_.report.defaulted.insert(get_path(next_index));
                    step.fields.push_back(current_fields[next_index]);
                    step.needs_new_default = step.needs_new_default || !defaults;
                }
            }
        };
        for (const FieldMapping& mapping : stored_fields) {
            if (mapping.to) {
                step.is_reordered = step.is_reordered || *mapping.to < next_index;
                add_defaults(*mapping.to + 1);
            }
            step.fields.push_back(mapping);
        }
        add_defaults(current_fields.size());
    }

    /// Reduces a step that changes nothing to a copy, and enables the fixed-size path where
    /// possible.
    void finalize_step(ConversionStep& step) const {
        using enum ConversionStep::Operation;
        const Shape& from = stored_.get_shape(step.from);
        const Shape& to = current_.get_shape(step.to);
        if (step.operation == custom || step.operation == each_child) {
            return;
        }
        if (step.operation != upgrade && step.operation != enumeration && from.kind == to.kind &&
            from.length == to.length && from.hashed == to.hashed &&
            from.fields.size() == to.fields.size() && !step.is_reordered &&
            std::ranges::all_of(step.children, is_copy_step) &&
            std::ranges::all_of(step.fields, is_copy_step, &FieldMapping::step)) {
            step.operation = copy;
        }
        const auto from_size = stored_.get_fixed_size(step.from);
        const auto to_size = current_.get_fixed_size(step.to);
        step.is_fixed_size =
            from_size && to_size && !step.needs_new_default && from.length <= to.length &&
            (step.operation != sequence ||
             (step.children[0]->is_fixed_size && (step.padding || from.length == to.length))) &&
            std::ranges::all_of(step.fields, [](const FieldMapping& field) {
                return field.step == nullptr || field.step->is_fixed_size;
            });
        if (step.is_fixed_size) {
            step.from_size = *from_size;
            step.to_size = *to_size;
            merge_adjacent_fields(step.fields);
        }
    }

    const Walker& stored_;
    const Walker& current_;
    LoadContext& context_;
    std::deque<ConversionStep> steps_;
    std::deque<EnumMapping> enum_mappings_;
    std::vector<const ConversionStep*> step_stack_; ///< Unfinished steps, for recursive types.
};

} // namespace cairn::stored
