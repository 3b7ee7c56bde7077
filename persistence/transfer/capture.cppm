// Serializes a world, or a part of one.
module;

#include <span>

export module cairn.schema:capture;

import cairn;
import :schema;
import :serialized_world;
import :shared_key_table;

export namespace cairn::stored {

/// Serializes `world`. Entity ids and plain columns point into its chunks, so the result is valid
/// until the world changes. Throws `ErrorCode::unknown_type` if it holds a type that `schema`
/// lacks. Shared objects keep their keys in `shared_keys`, unless that is null. A pending entity,
/// whose `Commands::create` is not yet applied, is serialized as destroyed.
[[nodiscard]] SerializedWorld capture_world(const World& world, const Schema& schema,
                                            SharedKeyTable* shared_keys = nullptr);

/// Serializes `entities`, such as a query's `select()`, under their ids and in that order within
/// each archetype, and the links among them. The result has no resources, and all other entities
/// and pending ones are dead in it. Throws `ErrorCode::dead_entity` if one of `entities` is not
/// alive, and `ErrorCode::invalid_argument` if one is listed twice.
[[nodiscard]] SerializedWorld capture_world(const World& world, const Schema& schema,
                                            std::span<const Entity> entities);

/// The settings of `capture_for_restore`.
struct CaptureOptions {
    /// Whether bitwise copyable columns are captured as their memory, padding included. That is
    /// faster than encoding them, but such bytes must not be compared.
    bool includes_padding = true;
    /// Whether pending entities are included.
    bool includes_pending_entities = false;
    /// Shared objects keep their keys in this table, unless it is null.
    SharedKeyTable* shared_keys = nullptr;
};

/// As `capture_world`, for a result that stays in this process. Throws `ErrorCode::mismatch` if
/// `world` has an opaque type that `schema` would not load as opaque.
[[nodiscard]] SerializedWorld capture_for_restore(const World& world,
                                                  const CompiledSchemaPtr& schema,
                                                  const CaptureOptions& options);

} // namespace cairn::stored
