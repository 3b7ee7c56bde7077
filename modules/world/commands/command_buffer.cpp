// Grows, truncates and copies command buffers.
module;

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <utility>
#include <vector>

module cairn;

namespace cairn::detail {
namespace {

void destroy_value(const ComponentType& type, std::byte* value) noexcept {
    type.destroy(value, 1);
}

} // namespace

// Calls `visit(type, address)` for each value at `cursor`, and returns the end of the last.
std::byte* CommandBuffer::visit_values(TypeSpan types, std::byte* cursor, auto visit) {
    for (const ComponentType* type : types) {
        if (type->size != 0) {
            visit(*type, advance_cursor(cursor, type->size, type->alignment));
        }
    }
    return cursor;
}

std::byte* CommandBuffer::skip_padded_values(const CommandType& type, std::byte* values) noexcept {
    return visit_values(type.values->types, values, [](const ComponentType&, std::byte*) {});
}

// Calls `visit(header, address of the values)` for each command from `first` to `end`.
void CommandBuffer::visit_commands(Cursor first, Cursor end, auto visit) const {
    while (first.address != end.address) {
        const CommandHeader header = *advance_cursor<CommandHeader>(first.address);
        if (header.type->values == nullptr) {
            first.address = blocks_[++first.block_index].data();
        } else {
            visit(header, first.address);
            first.address = skip_padded_values(*header.type, first.address);
        }
    }
}

CommandBuffer::CommandBuffer() noexcept = default;

CommandBuffer::CommandBuffer(CommandBuffer&& other) noexcept {
    *this = std::move(other);
}

CommandBuffer& CommandBuffer::operator=(CommandBuffer&& other) noexcept {
    std::swap(has_create_commands, other.has_create_commands);
    std::swap(read_, other.read_);
    std::swap(write_, other.write_);
    std::swap(end_, other.end_);
    std::swap(blocks_, other.blocks_);
    std::swap(read_block_, other.read_block_);
    std::swap(write_block_, other.write_block_);
    return *this;
}

CommandBuffer::~CommandBuffer() {
    clear();
}

void CommandBuffer::run_jump(CommandBuffer& buffer, Entity /*entity*/, World& /*world*/) {
    buffer.read_ = buffer.blocks_[++buffer.read_block_].data();
}

void CommandBuffer::seek_write(Cursor position) noexcept {
    write_ = position.address;
    write_block_ = position.block_index;
    end_ = blocks_[write_block_].data() + blocks_[write_block_].size();
}

void CommandBuffer::reserve(std::size_t size) {
    if (has_capacity(size)) {
        return;
    }
    const bool is_first = blocks_.empty();
    const std::size_t index = is_first ? 0 : write_block_ + 1;
    if (index == blocks_.size()) {
        const std::size_t doubled_size = is_first ? 1024 : 2 * blocks_.back().size();
        blocks_.emplace_back(std::max(std::min(doubled_size, 8 * huge_page_size), size));
    } else if (blocks_[index].size() < size) {
        blocks_[index] = AlignedBuffer{size};
    }
    if (is_first) {
        read_ = blocks_.front().data();
    } else {
        static constexpr CommandType jump{.run = run_jump, .role = CommandRole::jump};
        push(jump, Entity{});
    }
    seek_write({blocks_[index].data(), index});
}

void CommandBuffer::truncate(Cursor first) noexcept {
    visit_commands(first, get_end(), [](const CommandHeader& header, std::byte* values) {
        visit_values(header.type->values->types, values, destroy_value);
    });
    seek_write(first);
}

void CommandBuffer::clear() noexcept {
    if (!blocks_.empty()) {
        truncate({read_, read_block_});
        read_ = blocks_.front().data();
        read_block_ = 0;
        seek_write({read_, 0});
        has_create_commands = false;
    }
}

CommandBuffer CommandBuffer::copy_until(Cursor end, ValueCopier copier) const {
    CommandBuffer copy;
    copy.has_create_commands = has_create_commands;
    visit_commands({read_, read_block_}, end, [&](const CommandHeader& header, std::byte* source) {
        const TypeSpan types = header.type->values->types;
        std::size_t size = max_size<>;
        for (const ComponentType* type : types) {
            size += type->size + type->alignment + alignof(CommandHeader);
        }
        copy.reserve(size);
        std::byte* values = copy.write_;
        ::new (advance_cursor<CommandHeader>(values)) CommandHeader{header};

        std::size_t copied_count = 0;
        try {
            for (std::byte* cursor = values; copied_count < types.size(); ++copied_count) {
                const ComponentType& type = *types[copied_count];
                const std::byte* const source_value =
                    advance_cursor(source, type.size, type.alignment);
                std::byte* const destination = advance_cursor(cursor, type.size, type.alignment);
                if (type.relocator == nullptr) {
                    std::memcpy(destination, source_value, type.size);
                } else {
                    copier.copy(copier.context, type, source_value, destination);
                }
            }
        } catch (...) {
            visit_values(types.first(copied_count), values, destroy_value);
            throw;
        }
        copy.write_ = skip_padded_values(*header.type, values);
    });
    return copy;
}

void CommandBuffer::visit_created(void (*visit)(void* context, Entity entity),
                                  void* context) const {
    if (has_create_commands) {
        visit_commands({read_, read_block_}, get_end(),
                       [&](const CommandHeader& header, std::byte* /*values*/) {
                           if (header.type->creates_entity) {
                               visit(context, header.entity);
                           }
                       });
    }
}

} // namespace cairn::detail
