// Moves the values of `set` and `create` commands from their buffer directly into rows.
module;

#include <cstddef>
#include <new>
#include <type_traits>

export module cairn:command_values;

import :archetype_data;
import :chunk_view;
import :command_buffer;
import :component_lookup;
import :component_type;
import :entity;
import :kind;
import :type_list;
import :value_operations;

export namespace cairn::detail {

/// A type whose default value can be constructed while a row is incomplete: as a constant
/// expression, its constructor cannot use the world.
template <class T>
concept HasConstantDefault = std::is_nothrow_default_constructible_v<T> && requires {
    typename std::bool_constant<(static_cast<void>(T()), true)>;
};

/// Whether a command with the values `Ts` can write its component `T` without running `World::set`.
template <class T, class... Ts>
concept DirectlyWritable = occurrence_count<T, Ts...> != 0 || HasConstantDefault<T>;

/// Relocates the command's value of `T` at `cursor` to the uninitialized `destination`, and
/// advances `cursor`.
template <class T>
inline void relocate_command_value([[maybe_unused]] std::byte*& cursor,
                                   [[maybe_unused]] void* destination) noexcept {
    if constexpr (!std::is_empty_v<T>) {
        const DestroyGuard<T> guard{CommandBuffer::access_value<T>(cursor)};
        detail::move_construct(destination, guard.value);
    }
}

/// Writes the command's value of `T` to `row`, as `CommandType::write_values` does.
template <class T>
inline void write_command_value([[maybe_unused]] std::byte*& cursor, [[maybe_unused]] RowRef row,
                                [[maybe_unused]] const ArchetypeData& previous) noexcept {
    if constexpr (!std::is_empty_v<T>) {
        T* const destination = row.get_value<T>();
        if (!std::is_trivially_destructible_v<T> &&
            previous.layout.find_column(get_type_key<T>()) != nullptr) {
            destination->~T();
        }
        detail::relocate_command_value<T>(cursor, destination);
    }
}

/// Whether a command with the values `Ts` gives its component `T` a default value that has data.
template <class T, class... Ts>
inline constexpr bool has_default_value = occurrence_count<T, Ts...> == 0 && !std::is_empty_v<T>;

/// The functions of a `set` command with the values `Ts`, whose components are `Components`.
template <class Components, class... Ts>
struct CommandWriter;

template <class... All, class... Ts>
struct CommandWriter<TypePack<All...>, Ts...> {
    static void write_values([[maybe_unused]] std::byte* values, [[maybe_unused]] RowRef row,
                             [[maybe_unused]] const ArchetypeData& previous) noexcept {
        (detail::write_command_value<Ts>(values, row, previous), ...);
        (write_default<All>(row, previous), ...);
    }

    static std::size_t write_rows(CommandBuffer& buffer, const CommandType& type,
                                  const ChunkView& rows, const Entity* entities) noexcept {
        [[maybe_unused]] std::byte* const columns[] = {get_column<Ts>(rows)..., nullptr};
        const std::byte* const end = buffer.get_end().address;
        const std::size_t max_count = rows.row_count;
        std::byte* cursor = buffer.get_begin().address;
        std::size_t count = 0;
        while (true) {
            [[maybe_unused]] std::byte* const* column = columns;
            (detail::relocate_command_value<Ts>(cursor, *column++ + count * value_size<Ts>), ...);
            ++count;
            if (count == max_count || cursor == end ||
                !is_inner_command(cursor, end, type, entities[count])) {
                break;
            }
            cursor += sizeof(CommandHeader);
        }
        buffer.seek_read({cursor, buffer.get_begin().block_index});
        (fill_default<All>(rows, count), ...);
        return count;
    }

private:
    /// Whether the command at `cursor` has `type` and `entity`, and is followed by another of that
    /// type. The last of a run is excluded, since it may be combined with the commands after it.
    static inline bool is_inner_command(std::byte* cursor, const std::byte* end,
                                        const CommandType& type, Entity entity) noexcept {
        const auto& header = CommandBuffer::access_value<CommandHeader>(cursor);
        if (header.type != &type || header.entity != entity) {
            return false;
        }
        (static_cast<void>(CommandBuffer::access_value<Ts>(cursor)), ...);
        return cursor != end && CommandBuffer::access_value<CommandHeader>(cursor).type == &type;
    }

    template <class T>
    static inline std::byte* get_column([[maybe_unused]] const ChunkView& rows) noexcept {
        if constexpr (std::is_empty_v<T>) {
            return nullptr;
        } else {
            return rows.get_values(component_type<T>);
        }
    }

    template <class T>
    static inline void write_default([[maybe_unused]] RowRef row,
                                     [[maybe_unused]] const ArchetypeData& previous) noexcept {
        if constexpr (has_default_value<T, Ts...>) {
            if (previous.layout.find_column(get_type_key<T>()) == nullptr) {
                ::new (static_cast<void*>(row.get_value<T>())) T();
            }
        }
    }

    template <class T>
    static inline void fill_default([[maybe_unused]] const ChunkView& rows,
                                    [[maybe_unused]] std::size_t count) noexcept {
        if constexpr (has_default_value<T, Ts...>) {
            std::byte* const values = get_column<T>(rows);
            for (std::size_t i = 0; i < count; ++i) {
                ::new (static_cast<void*>(values + i * sizeof(T))) T();
            }
        }
    }
};

/// Describes the `set` or `create` command with the values `Ts`, whose components are `All`.
template <bool CreatesEntity, class... Ts, class... All>
constexpr CommandType describe_set(decltype(CommandType::run) run, TypePack<All...> /*types*/) {
    CommandType type{run, &type_list<Ts...>, CreatesEntity};
    if constexpr (sizeof...(All) != 0 && (DirectlyWritable<All, Ts...> && ...) &&
                  ((!IsKind<Ts> || std::is_empty_v<Ts>) && ...)) {
        using Writer = CommandWriter<TypePack<All...>, Ts...>;
        type.role = CommandRole::set;
        type.packed_size = CommandBuffer::get_packed_size<Ts...>();
        type.components = &type_list<All...>;
        type.write_values = Writer::write_values;
        if constexpr (CreatesEntity) {
            type.write_rows = Writer::write_rows;
        }
    }
    return type;
}

} // namespace cairn::detail
