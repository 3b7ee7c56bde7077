// The storage of recorded commands. They are packed into reusable blocks, each as a header followed
// by the values that its `CommandType` lists.
module;

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn:command_buffer;

import :aligned_buffer;
import :archetype_data;
import :chunk_view;
import :component_lookup;
import :component_type;
import :entity;
import :query_base;
import :type_list;
import :value_operations;
import :world_ref;

export namespace cairn::detail {

class CommandBuffer;

/// How a command can be combined with its neighbours. The first two change a row's components.
enum class CommandRole : std::uint8_t { set, remove, enable, disable, link, jump, destroy, other };

/// One operation with one list of value types.
struct CommandType {
    /// Pops the command's values from `buffer`, and executes the command.
    void (*run)(CommandBuffer& buffer, Entity entity, World& world) = nullptr;
    const TypeList* values = nullptr; ///< Null for the jump to the next block.
    bool creates_entity = false;      ///< Whether the entity was created for this command.
    CommandRole role = CommandRole::other;
    /// The result of `CommandBuffer::get_packed_size`, if `role` is `set` or `link`.
    std::size_t packed_size = 0;
    /// The components that it sets, removes, enables or disables, with kinds expanded.
    const TypeList* components = nullptr;
    /// For `set`: consumes the `values`, and writes them to `row`. The components that `previous`
    /// has are replaced, and the others are uninitialized.
    void (*write_values)(std::byte* values, RowRef row,
                         const ArchetypeData& previous) noexcept = nullptr;
    /// For a `set` that creates its entity: pops its values into the first of `rows`. Continues
    /// with the next commands of this `type` that are for the next of `entities`, which has an
    /// element for each row. Returns the number of rows written.
    std::size_t (*write_rows)(CommandBuffer& buffer, const CommandType& type, const ChunkView& rows,
                              const Entity* entities) noexcept = nullptr;
};

struct CommandHeader {
    const CommandType* type;
    Entity entity;
};

/// Copy-constructs values that are not trivially copyable.
struct ValueCopier {
    void (*copy)(const void* context, const ComponentType& type, const void* source,
                 void* destination) = nullptr;
    const void* context = nullptr;
};

/// Destroys `value` at the end of the scope. As a member of `CommandBuffer`, it would have greater
/// visibility than the types of a plug-in, which GCC warns about.
template <class T>
struct DestroyGuard {
    T& value;
    ~DestroyGuard() { value.~T(); }
};

/// A queue of commands. Its destructor destroys the values of those that were not read.
class CommandBuffer {
public:
    /// A position between two commands.
    struct Cursor {
        std::byte* address = nullptr;
        std::size_t block_index = 0;
    };

    CommandBuffer() noexcept;
    CommandBuffer(CommandBuffer&& other) noexcept;
    /// Swaps the two buffers.
    CommandBuffer& operator=(CommandBuffer&& other) noexcept;
    ~CommandBuffer();

    /// The capacity that a command with the values `Ts` needs, including a jump to the next block.
    template <class... Ts>
    static constexpr std::size_t max_size =
        ((2 * sizeof(CommandHeader)) + ... + (sizeof(Ts) + alignof(Ts) + alignof(CommandHeader)));

    /// The packed size of values that need padding which depends on their address.
    static constexpr std::size_t variable_size = ~std::size_t{0};

    /// Returns the bytes that the values `Ts` occupy, or `variable_size`.
    template <class... Ts>
    static constexpr std::size_t get_packed_size() noexcept {
        constexpr std::size_t word_size = alignof(CommandHeader);
        return ((alignof(Ts) <= word_size) && ...)
                   ? word_size *
                         (std::size_t{0} + ... + ((value_size<Ts> + word_size - 1) / word_size))
                   : variable_size;
    }

    [[nodiscard]] inline bool empty() const noexcept { return read_ == write_; }

    [[nodiscard]] inline bool has_capacity(std::size_t size) const noexcept {
        return static_cast<std::size_t>(end_ - write_) >= size;
    }

    /// Makes `has_capacity(size)` true.
    void reserve(std::size_t size);

    /// Appends a command, and moves from `values`. Requires `has_capacity(max_size<Ts...>)`.
    template <class... Ts>
    inline void push(const CommandType& type, Entity entity, Ts&... values) noexcept {
        std::byte* cursor = write_;
        ::new (advance_cursor<CommandHeader>(cursor)) CommandHeader{&type, entity};
        ((std::is_empty_v<Ts> ? void()
                              : detail::move_construct(advance_cursor<Ts>(cursor), values)),
         ...);
        write_ = cursor;
    }

    /// Removes and returns the next header or value. A value is moved out before its command
    /// runs, because a hook may record or apply other commands.
    template <class T>
    inline T pop() noexcept {
        return read_value<T>(read_);
    }

    /// Moves the header or value out of `cursor`, and advances that.
    template <class T>
    static inline T read_value(std::byte*& cursor) noexcept {
        if constexpr (std::is_empty_v<T> && std::is_default_constructible_v<T>) {
            return T();
        } else if constexpr (std::is_empty_v<T>) {
            return T(std::move(*reinterpret_cast<T*>(cursor))); // A tag has no state to read.
        } else {
            const DestroyGuard<T> guard{*advance_cursor<T>(cursor)};
            return T(std::move(guard.value));
        }
    }

    /// Returns the value at `cursor`, which the caller must destroy unless it is a tag, and
    /// advances `cursor`.
    template <class T>
    static inline T& access_value(std::byte*& cursor) noexcept {
        if constexpr (std::is_empty_v<T>) {
            return *reinterpret_cast<T*>(cursor);
        } else {
            return *advance_cursor<T>(cursor);
        }
    }

    /// Returns the position of the next header or value.
    [[nodiscard]] inline Cursor get_begin() const noexcept { return {read_, read_block_}; }

    /// Removes all before `position`. The caller must consume those values.
    inline void seek_read(Cursor position) noexcept {
        read_ = position.address;
        read_block_ = position.block_index;
    }

    /// Returns the end of the values at `position`, which belong to a command of `type`. Its role
    /// must not be after `link`.
    [[nodiscard]] inline Cursor skip_values(const CommandType& type,
                                            Cursor position) const noexcept {
        return {type.packed_size != variable_size ? position.address + type.packed_size
                                                  : skip_padded_values(type, position.address),
                position.block_index};
    }

    /// Returns the first command from `position` on that is not a jump, or null if there is none.
    /// Advances `position` to its values.
    [[nodiscard]] inline const CommandHeader* peek_header(Cursor& position) const noexcept {
        while (position.address != write_) {
            const CommandHeader* const header = advance_cursor<CommandHeader>(position.address);
            if (header->type->role != CommandRole::jump) [[likely]] {
                return header;
            }
            position.address = blocks_[++position.block_index].data();
        }
        return nullptr;
    }

    /// Returns the position after the last command. Reading a command invalidates it.
    [[nodiscard]] inline Cursor get_end() const noexcept { return {write_, write_block_}; }

    /// Removes the commands from `first` on.
    void truncate(Cursor first) noexcept;

    /// Removes all commands, and keeps the blocks.
    void clear() noexcept;

    /// Returns a copy of the commands before `end`. Throws what `copier` throws.
    [[nodiscard]] CommandBuffer copy_until(Cursor end, ValueCopier copier) const;

    /// Calls `visit(context, entity)` for each entity that was created for an unread command.
    void visit_created(void (*visit)(void* context, Entity entity), void* context) const;

    /// Must be set when pushing a `creates_entity` command. If false, `visit_created` does nothing.
    bool has_create_commands = false;

private:
    static inline std::byte* advance_cursor(std::byte*& cursor, std::size_t size,
                                            std::size_t align) noexcept {
        if (align > alignof(CommandHeader)) {
            cursor += -reinterpret_cast<std::uintptr_t>(cursor) % align;
        }
        return std::exchange(cursor, cursor + round_up(size, alignof(CommandHeader)));
    }

    template <class T>
    static inline T* advance_cursor(std::byte*& cursor) noexcept {
        return reinterpret_cast<T*>(advance_cursor(cursor, sizeof(T), alignof(T)));
    }

    static void run_jump(CommandBuffer& buffer, Entity entity, World& world);
    static std::byte* skip_padded_values(const CommandType& type, std::byte* values) noexcept;
    static std::byte* visit_values(TypeSpan types, std::byte* cursor, auto visit);
    void visit_commands(Cursor first, Cursor end, auto visit) const;
    void seek_write(Cursor position) noexcept;

    std::byte* read_ = nullptr;
    std::byte* write_ = nullptr;
    std::byte* end_ = nullptr;
    std::vector<AlignedBuffer> blocks_;
    std::size_t read_block_ = 0;
    std::size_t write_block_ = 0;
};

/// The commands that a buffer had when a transaction began.
struct Savepoint {
    std::size_t depth = 0; ///< Of the transaction, counted from 1.
    CommandBuffer::Cursor end = {};
    bool is_consumed = false; ///< Whether they have left the buffer, so that `backup` applies.
    CommandBuffer backup = {};
};

/// The state of a `Commands`, which its world keeps in a linked list.
struct CommandQueue {
    CommandBuffer buffer = {};
    WorldRef world = {};
    std::vector<Savepoint> savepoints = {}; ///< By ascending depth.
    CommandQueue* previous = nullptr;
    CommandQueue* next = nullptr;
};

} // namespace cairn::detail
