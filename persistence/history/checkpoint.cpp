// Checkpoints and transactions, over an owned capture.
module;

#include <functional>
#include <memory>
#include <utility>
#include <vector>

module cairn.history;

namespace cairn {
namespace stored {

// A capture that owns its bytes.
struct WorldCopy {
    WorldCopy(const World& world, CompiledSchemaPtr schema_ptr, const CaptureOptions& options)
        : schema{std::move(schema_ptr)},
          serialized{copy_to_owned_buffer(capture_for_restore(world, schema, options))},
          origins{capture_origins(world, serialized)} {}

    void restore_into(World& world) const { restore_world(world, schema, {}, serialized, origins); }

    CompiledSchemaPtr schema;
    SerializedWorld serialized;
    std::vector<OriginRange> origins;
};

} // namespace stored

struct Checkpoint::Data : stored::WorldCopy {
    Data(const World& world, stored::CompiledSchemaPtr schema_ptr)
        : WorldCopy{world, std::move(schema_ptr), {}} {}
};

Checkpoint checkpoint(const World& world, const Schema& schema) {
    Checkpoint result;
    result.data_ =
        std::make_shared<const Checkpoint::Data>(world, stored::CompiledSchemaPtr{schema});
    return result;
}

void restore(World& world, const Checkpoint& checkpoint) {
    // The pointer is copied, because an `on_reset` hook may assign to `checkpoint`.
    const auto data = checkpoint.data_;
    if (!data) {
        detail::fail(ErrorCode::invalid_argument,
                     "the checkpoint is empty; make one with cairn::checkpoint");
    }
    data->restore_into(world);
}

void detail::run_transaction(World& world, const Schema& schema,
                             const std::function<void()>& work) {
    const stored::CompiledSchemaPtr schema_ptr{schema};
    const auto copy_command_value = [](const void* context, const ComponentType& type,
                                       const void* source, void* destination) {
        stored::copy_value(*static_cast<const stored::CompiledSchemaPtr*>(context), type, source,
                           destination);
    };
    TransactionScope scope{world, {copy_command_value, &schema_ptr}};
    const stored::WorldCopy before{world, schema_ptr, {.includes_pending_entities = true}};
    try {
        work();
    } catch (...) {
        before.restore_into(scope.request_rollback());
        throw;
    }
}

} // namespace cairn
