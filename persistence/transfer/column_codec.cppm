// Encodes and decodes the values of one of a world's types, as its binding specifies.
module;

#include <boost/scope/scope_exit.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

module cairn.schema:column_codec;

import cairn;
import :byte_stream;
import :codec_streams;
import :compiled_schema;
import :floats;
import :loader;
import :opaque_type;
import :text_escape;
import :type_model;
import :walker;

namespace cairn::stored {
namespace {

/// A tag has no column, so its load function, which sets static data, runs on temporary objects.
void decode_stateful_tags(const Binding& binding, Decoder* in, std::size_t count) {
    const ValueOps& ops = binding.declaration->ops;
    const detail::AlignedBuffer memory{ops.size, ops.alignment};
    for (std::size_t index = 0; index < count; ++index) {
        DecodeProgress progress;
        const boost::scope::scope_exit destroy_tag{
            [&] { ops.destroy(memory.data(), progress.constructed_count); }};
        ops.construct_values(in, memory.data(), 1, {binding.stored.name}, progress);
    }
}

} // namespace

/// Returns the binding of a type that is in `schema` or is opaque, or else null.
const Binding* find_any_binding(const CompiledSchema& schema, const detail::ComponentType& type) {
    const Binding* opaque = find_opaque_binding(type);
    return opaque != nullptr ? opaque : schema.find_binding(type);
}

/// As `find_any_binding`, but throws `ErrorCode::unknown_type`. `role` is for the message, such as
/// "resource".
const Binding& get_binding(const CompiledSchema& schema, const detail::ComponentType& type,
                           std::string_view role) {
    const Binding* binding = find_any_binding(schema, type);
    if (binding == nullptr) {
        detail::fail(ErrorCode::unknown_type,
                     "the world holds the {0} {1}, which the schema lacks; write "
                     "schema.add<{1}>(\"...\"), or schema.transient<{1}>(\"...\")",
                     role, type.name);
    }
    return *binding;
}

/// Returns the row of `entity`, or throws `ErrorCode::dead_entity`.
detail::ChunkView get_row_to_copy(const World& world, Entity entity) {
    const detail::ChunkView row = detail::find_entity_row(world, entity);
    if (row.archetype == nullptr) {
        detail::fail(ErrorCode::dead_entity, "{} is not alive, so it cannot be copied",
                     detail::format_entity(entity));
    }
    return row;
}

/// Returns whether a capture with this option holds the type's columns as they are in memory.
inline bool is_captured_as_memory(const Binding& binding, bool includes_padding) noexcept {
    return binding.is_memory_layout_encoding || (includes_padding && binding.is_bitwise_copyable);
}

/// Calls `read_values(in, count)`. If that throws an `Error`, repeats it for one value at a time to
/// find the invalid one, and throws a `RowError`.
template <std::invocable<ByteReader&, std::size_t> ReadValues>
void read_with_row_errors(ByteReader& in, std::size_t count, ReadValues read_values) {
    ByteReader retry_in = in;
    try {
        read_values(in, count);
    } catch (const Error& first_error) {
        std::size_t row = 0;
        try {
            for (; row < count; ++row) {
                read_values(retry_in, 1);
            }
        } catch (const Error& error) {
            throw RowError{error.code(), error.what(), row, {}};
        }
        throw RowError{first_error.code(), first_error.what(), 0, {}};
    }
}

/// If the type has trees, which widen floats, the thread has the default floating-point environment
/// while the codec exists. Switching is slow, so make one codec for a column, not for each value.
class ColumnCodec {
public:
    ColumnCodec(const Binding& type_binding, const detail::ComponentType& type)
        : binding{type_binding}, type_{type} {
        if (binding.shape_table->walker.has_trees(binding.stored.shape)) {
            float_environment_.emplace();
        }
    }

    /// Appends the encoding of `count` values, which is empty for a transient type. An error names
    /// the type.
    void encode_values(Encoder& out, const void* values, std::size_t count) const {
        if (!binding.has_encoding) {
            return;
        }
        try {
            if (binding.is_memory_layout_encoding) {
                out.write_bytes({static_cast<const std::byte*>(values), count * type_.size});
            } else if (binding.declaration == nullptr) {
                encode_opaque_values(binding, out, values, count);
            } else if (const ValueOps& ops = binding.declaration->ops; type_.size != 0) {
                ops.encode(out, values, count);
            } else {
                const detail::AlignedBuffer tag{ops.size, ops.alignment};
                for (std::size_t index = 0; index < count; ++index) {
                    ops.encode(out, tag.data(), 1);
                }
            }
        } catch (const Error& error) {
            detail::fail(error.code(), "in {}, {}", quote_name(binding.stored.name), error.what());
        }
    }

    /// Returns whether `views` is one range, whose values in `column` a `StoredAs` leaves
    /// unchanged.
    [[nodiscard]] bool is_own_encoding(const detail::ChunkColumn& column,
                                       std::span<const detail::ChunkView> views) const {
        const auto check =
            binding.declaration != nullptr ? binding.declaration->ops.is_own_encoding : nullptr;
        return check != nullptr && views.size() == 1 &&
               check(views.front().get_values(column), views.front().row_count);
    }

    /// Appends the encoding of `column` in each of `views`.
    void encode_column(Encoder& out, const detail::ChunkColumn& column,
                       std::span<const detail::ChunkView> views) const {
        for (const detail::ChunkView& view : views) {
            encode_values(out, view.get_values(column), view.row_count);
        }
    }

    /// Appends the encoding of the value of each link of `relation`.
    void encode_link_values(Encoder& out, const detail::RelationView& relation) const {
        if (type_.size == 0) {
            encode_values(out, nullptr, relation.links.size());
        }
        for (const void* value : relation.values) {
            encode_values(out, value, 1);
        }
    }

    /// Constructs `count` values from `in` in the uninitialized `values`, or throws and constructs
    /// none. An invalid value gives a `RowError`, whose `row_index` is less than `count`.
    void decode_values(Decoder& in, void* values, std::size_t count) const {
        if (!binding.is_memory_layout_encoding || binding.has_invariants) {
            construct_values(binding.has_encoding ? &in : nullptr, values, count);
            return;
        }
        const std::byte* const start = in.get_position();
        read_with_row_errors(in, count, [&](ByteReader& source, std::size_t value_count) {
            binding.shape_table->walker.skip_values(binding.stored.shape, source, value_count);
        });
        std::copy(start, in.get_position(), static_cast<std::byte*>(values));
    }

    /// As `decode_values`, but the values are `T{}` if `in` is null.
    void construct_values(Decoder* in, void* values, std::size_t count) const {
        DecodeProgress progress;
        boost::scope::scope_exit destroy_values{
            [&] { type_.destroy(values, progress.constructed_count); }};
        try {
            if (type_.size == 0) {
                if (binding.has_encoding) {
                    decode_stateful_tags(binding, in, count);
                }
            } else if (binding.declaration != nullptr) {
                binding.declaration->ops.construct_values(in, values, count, {binding.stored.name},
                                                          progress);
            } else {
                decode_opaque_values(binding, *in, values, count, progress);
            }
        } catch (const Error& error) {
            throw RowError{error.code(), error.what(), progress.value_index, {}};
        }
        destroy_values.set_active(false);
    }

    const Binding& binding;

private:
    const detail::ComponentType& type_;
    std::optional<DefaultFloatEnvironment> float_environment_;
};

} // namespace cairn::stored
