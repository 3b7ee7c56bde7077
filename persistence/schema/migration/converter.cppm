// Defines the steps of a conversion plan, and executes them.
module;

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.schema:converter;

import :byte_stream;
import :codec_streams;
import :compiled_schema;
import :contexts;
import :enumerators;
import :floats;
import :scalar_conversion;
import :serialized_world;
import :type_model;
import :type_parts;
import :type_rules;
import :walker;

namespace cairn::stored {

struct ConversionStep;

/// How one field of a record is converted, defaulted (no `from`) or dropped (no `to`).
struct FieldMapping {
    const ConversionStep* step = nullptr;       ///< Null unless the field is converted.
    std::optional<std::size_t> from = {};       ///< The index in the stored record.
    std::optional<std::size_t> to = {};         ///< The index in the current record.
    std::optional<ByteView> default_value = {}; ///< Present if the default is constant.
    std::size_t from_offset = 0;                ///< Offsets and size apply to fixed-size records.
    std::size_t to_offset = 0;
    std::size_t size = 0;
};

/// Converts values of the stored shape `from` to the current shape `to`.
struct ConversionStep {
    enum class Operation {
        copy,
        number,
        enumeration,
        record,
        sequence,
        map,
        optional,
        variant,
        upgrade,
        default_value,
        each_child, ///< The children convert consecutive parts.
        custom
    };

    Operation operation = Operation::copy;
    ShapeId from = 0;
    ShapeId to = 0;
    std::string path = {};
    bool is_fixed_size = false; ///< If so, a column is converted one field of all rows at a time.
    std::size_t from_size = 0;
    std::size_t to_size = 0;
    std::vector<const ConversionStep*> children = {};  ///< Null for a removed alternative.
    std::vector<std::size_t> alternative_indexes = {}; ///< The current index of each alternative.
    std::vector<FieldMapping> fields = {};             ///< In the order of the stored fields.
    bool is_reordered = false;                         ///< The stored and current orders differ.
    std::optional<ByteView> padding = {};              ///< The default of an array that has grown.
    bool needs_new_default = false; ///< It or a field takes a `T{}` constructed for each value.
    NumberConverter number_converter = nullptr;
    std::function<void(ByteReader& in, Encoder& out)> custom_converter = {}; ///< For one value.
    EnumMapping* enum_mapping = nullptr;
    const Binding* upgraded_binding = nullptr;
    const UpgradeStep* upgrade = nullptr;
};

/// Runs the upgrade `first` and its successors on `count` values of its old type.
void run_upgrades(const Binding& binding, const UpgradeStep& first, ByteView old_values,
                  Encoder& out, std::size_t count, LoadContext& context, const FieldPath& path) {
    Decoder in{old_values, context};
    Encoder intermediate{out.get_context()};
    first.rule->run(in, first.next_step_index ? intermediate : out, count, path);
    if (first.next_step_index) {
        run_upgrades(binding, binding.upgrade_steps[*first.next_step_index], intermediate.view(),
                     out, count, context, path);
    }
}

namespace {

template <std::size_t Size>
void copy_strided(StridedInput from, StridedOutput to, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        std::memcpy(to.at(index), from.at(index), Size);
    }
}

/// Copies `size` bytes of each of `count` rows. A small `size` is split into constant sizes.
void copy_strided(StridedInput from, StridedOutput to, std::size_t size, std::size_t count) {
    if (size > 64) {
        for (std::size_t index = 0; index < count; ++index) {
            std::memcpy(to.at(index), from.at(index), size);
        }
        return;
    }
    std::size_t offset = 0;
    const auto copy_blocks = [&](auto copy, std::size_t block_size) {
        for (; size - offset >= block_size; offset += block_size) {
            copy(from + offset, to + offset, count);
        }
    };
    [&]<std::size_t... Size>(std::index_sequence<Size...>) {
        (copy_blocks(&copy_strided<Size>, Size), ...);
    }(std::index_sequence<32, 16, 12, 8, 4, 2, 1>{});
}

class ValueConverter {
    using Operation = ConversionStep::Operation;

public:
    ValueConverter(const Walker& stored, LoadContext& context)
        : stored_{stored}, current_{context.schema.shape_table->walker}, context_{context} {}

    /// `inherited_default` is this field in a new default of the enclosing struct, if one was made.
    void run_step(const ConversionStep& step, ByteReader& in, Encoder& out, std::size_t count,
                  std::size_t depth, std::optional<ByteView> inherited_default = {}) {
        if (step.operation == Operation::copy) {
            out.write_bytes(stored_.skip_values(step.from, in, count));
        } else if (step.operation == Operation::upgrade) {
            Encoder old_values{out.get_context()};
            run_step(*step.children[0], in, old_values, count, depth);
            run_upgrades(*step.upgraded_binding, *step.upgrade, old_values.view(), out, count,
                         context_, {.name = step.path});
        } else if (step.is_fixed_size) {
            const std::byte* from = stored_.skip_values(step.from, in, count).data();
            std::byte* to = out.append_uninitialized(count * step.to_size);
            convert_column(step, {from, step.from_size}, {to, step.to_size}, count, out);
        } else {
            for (const std::size_t child_depth = increment_depth(depth); count > 0; --count) {
                convert_value(step, in, out, child_depth, inherited_default);
            }
        }
    }

private:
    /// Converts `count` fixed-size values. `out` only supplies the context for upgrades.
    void convert_column(const ConversionStep& step, StridedInput from, StridedOutput to,
                        std::size_t count, Encoder& out) {
        if (step.to_size == 0 && step.operation != Operation::upgrade) {
            return;
        }
        switch (step.operation) {
        case Operation::copy:
            return copy_strided(from, to, step.to_size, count);
        case Operation::number:
            return step.number_converter(from, to, count, step.path);
        case Operation::enumeration:
            return convert_enum_column(step, from, to, count);
        case Operation::record:
            for (const FieldMapping& field : step.fields) {
                const StridedOutput field_out = to + field.to_offset;
                if (field.step == nullptr) {
                    copy_strided({field.default_value->data(), 0}, field_out, field.size, count);
                } else if (field.step->operation == Operation::copy) {
                    copy_strided(from + field.from_offset, field_out, field.size, count);
                } else {
                    convert_column(*field.step, from + field.from_offset, field_out, count, out);
                }
            }
            return;
        case Operation::sequence:
            return convert_array_column(step, from, to, count, out);
        default: // An upgrade needs contiguous values.
            ByteWriter packed;
            copy_strided(from,
                         {packed.append_uninitialized(count * step.from_size), step.from_size},
                         step.from_size, count);
            ByteReader in{packed.view()};
            Encoder upgraded{out.get_context()};
            run_step(step, in, upgraded, count, 0);
            copy_strided({upgraded.view().data(), step.to_size}, to, step.to_size, count);
        }
    }

    void convert_enum_column(const ConversionStep& step, StridedInput from, StridedOutput to,
                             std::size_t count) const {
        const ShapeKind from_kind = stored_.get_shape(step.from).kind;
        const ShapeKind to_kind = current_.get_shape(step.to).kind;
        for (std::size_t index = 0; index < count; ++index) {
            const std::int64_t value =
                step.enum_mapping->map_value(read_enum_value(from_kind, from.at(index)));
            std::memcpy(to.at(index), &value, step.to_size);
            if (read_enum_value(to_kind, to.at(index)) != value ||
                (to_kind == ShapeKind::boolean && value > 1)) {
                throw_conversion_error(step.path, detail::format_text("{}", value),
                                       get_kind_name(to_kind));
            }
        }
    }

    void convert_array_column(const ConversionStep& step, StridedInput from, StridedOutput to,
                              std::size_t count, Encoder& out) {
        const ConversionStep& element = *step.children[0];
        const std::size_t length = stored_.get_shape(step.from).length;
        if (length < count) {
            for (std::size_t index = 0; index < length; ++index) {
                convert_column(element, from + index * element.from_size,
                               to + index * element.to_size, count, out);
            }
        } else {
            for (std::size_t row = 0; row < count; ++row) {
                convert_column(element, {from.at(row), element.from_size},
                               {to.at(row), element.to_size}, length, out);
            }
        }
        if (const std::size_t end = length * element.to_size; end < step.to_size) {
            copy_strided({step.padding->data() + end, 0}, to + end, step.to_size - end, count);
        }
    }

    void convert_value(const ConversionStep& step, ByteReader& in, Encoder& out, std::size_t depth,
                       std::optional<ByteView> inherited_default) {
        switch (step.operation) {
        case Operation::default_value:
            return encode_default_value(out, get_default_ops(step));
        case Operation::custom:
            return step.custom_converter(in, out);
        case Operation::each_child:
            for (const ConversionStep* child : step.children) {
                run_step(*child, in, out, 1, depth);
            }
            return;
        case Operation::record:
            return convert_record(step, in, out, depth, inherited_default);
        case Operation::optional:
            return convert_optional(step, in, out, depth);
        case Operation::variant:
            return convert_variant(step, in, out, depth);
        default:
            return convert_container(step, in, out, depth, inherited_default);
        }
    }

    [[nodiscard]] const ValueOps& get_default_ops(const ConversionStep& step) const {
        return context_.schema.shape_sources[step.to].model.default_ops;
    }

    /// Returns a new `T{}`, which it encodes in `buffer`.
    ByteView make_default(const ConversionStep& step, Encoder& buffer) const {
        if (!get_default_ops(step).has_default()) {
            throw_missing_default(step.path);
        }
        encode_default_value(buffer, get_default_ops(step));
        return buffer.view();
    }

    void convert_record(const ConversionStep& step, ByteReader& in, Encoder& out, std::size_t depth,
                        std::optional<ByteView> inherited_default) {
        const std::span<const ShapeField> current_fields = current_.get_shape(step.to).fields;
        Encoder buffer{out.get_context()};
        std::vector<ByteView> defaults;
        if (step.needs_new_default) {
            ByteReader reader{inherited_default ? *inherited_default : make_default(step, buffer)};
            defaults.reserve(current_fields.size());
            for (const ShapeField& field : current_fields) {
                defaults.push_back(current_.skip_values(field.shape, reader));
            }
        }
        const std::size_t record_start = out.size();
        std::vector<std::pair<std::size_t, std::size_t>> field_ranges(
            step.is_reordered ? current_fields.size() : 0);
        for (const FieldMapping& field : step.fields) {
            const std::size_t field_start = out.size();
            if (field.step != nullptr) {
                run_step(*field.step, in, out, 1, depth,
                         defaults.empty() ? std::nullopt : std::optional{defaults[*field.to]});
            } else if (field.from) {
                stored_.skip_values(stored_.get_shape(step.from).fields[*field.from].shape, in);
            } else {
                out.write_bytes(field.default_value ? *field.default_value : defaults[*field.to]);
            }
            if (step.is_reordered && field.to) {
                field_ranges[*field.to] = {field_start - record_start, out.size() - field_start};
            }
        }
        if (step.is_reordered) {
            reorder_buffer_.truncate();
            reorder_buffer_.write_bytes(out.view().subspan(record_start));
            out.truncate(record_start);
            for (const auto& [offset, size] : field_ranges) {
                out.write_bytes(reorder_buffer_.view().subspan(offset, size));
            }
        }
    }

    /// Converts an array, a list, a set or a map.
    void convert_container(const ConversionStep& step, ByteReader& in, Encoder& out,
                           std::size_t depth, std::optional<ByteView> inherited_default) {
        const ValueCursor cursor{stored_, step.from, in};
        const std::size_t count = cursor.element_count;
        const Shape& to = current_.get_shape(step.to);
        if (to.hashed) {
            out.write_string(as_text(cursor.hash_state));
        }
        if (to.kind != ShapeKind::array) {
            out.write_varint(count);
        } else if (count > to.length) {
            throw_conversion_error(step.path, detail::format_text("{} elements", count),
                                   detail::format_text("array of {}", to.length));
        }
        if (step.operation == Operation::sequence) {
            run_step(*step.children[0], in, out, count, depth);
        } else {
            for (std::size_t index = 0; index < 2 * count; ++index) { // Keys and values alternate.
                run_step(*step.children[index % 2], in, out, 1, depth);
            }
        }
        if (count < to.length) {
            Encoder buffer{out.get_context()};
            const std::optional<ByteView> defaults =
                step.padding ? step.padding : inherited_default;
            ByteReader padding{defaults ? *defaults : make_default(step, buffer)};
            current_.skip_values(to.fields[0].shape, padding, count);
            out.write_bytes(padding.read_bytes(padding.get_remaining_bytes()));
        }
    }

    void convert_optional(const ConversionStep& step, ByteReader& in, Encoder& out,
                          std::size_t depth) {
        const ShapeKind to_kind = current_.get_shape(step.to).kind;
        const bool has_value =
            stored_.get_shape(step.from).kind != ShapeKind::optional || in.read_scalar<bool>();
        if (to_kind == ShapeKind::optional) {
            out.write_scalar(has_value);
        } else if (!has_value) {
            throw_conversion_error(step.path, "no value", get_kind_name(to_kind));
        }
        if (has_value) {
            run_step(*step.children[0], in, out, 1, depth);
        }
    }

    void convert_variant(const ConversionStep& step, ByteReader& in, Encoder& out,
                         std::size_t depth) {
        const ValueCursor cursor{stored_, step.from, in};
        const std::size_t index = cursor.alternative_index;
        if (step.children[index] == nullptr) {
            throw_missing_alternative(step.path, index, cursor.fields[0].name);
        }
        out.write_varint(step.alternative_indexes[index]);
        run_step(*step.children[index], in, out, 1, depth);
    }

    const Walker& stored_;
    const Walker& current_;
    LoadContext& context_;
    ByteWriter reorder_buffer_;
};

} // namespace

/// Converts `count` stored values from `in`, and appends them to `out`.
void convert_values(const ConversionStep& step, const Walker& stored, ByteReader& in, Encoder& out,
                    std::size_t count, LoadContext& context) {
    const DefaultFloatEnvironment environment;
    ValueConverter{stored, context}.run_step(step, in, out, count, 0);
}

} // namespace cairn::stored
