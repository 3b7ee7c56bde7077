// Copies entities and values within one process, as a save and a load would.
export module cairn.schema:clone;

import cairn;
import :schema;

export namespace cairn {

/// Copies `entity` and its `ChildOf` descendants, as saving and loading them would, and returns the
/// copy. References and links among them point at the copies, and all others are unchanged, so the
/// copy has the same parent. Only a symmetric, exclusive link to another entity is omitted.
/// Transient components get their defaults, and shared objects are copied once. Runs `on_add`,
/// `on_set` and `on_link` hooks when the copy is complete; if it throws before that, `world` is
/// unchanged. Descendants whose `Commands::create` is not yet applied are omitted. Throws
/// `ErrorCode::invalid_argument` if that is true of `entity`, `dead_entity`, `unknown_type` for a
/// type that `schema` lacks, and `iterating` in a query's loop.
Entity clone(World& world, const Schema& schema, Entity entity);

/// Copies `entity` of `source` and its descendants into `target`. If the worlds differ, a link that
/// leaves the tree is omitted, and a reference that leaves it becomes a permanently dead id.
/// `source` is only read. Throws `ErrorCode::mismatch` for a type that a load kept unknown, if
/// `schema` or `target` has another definition of it.
Entity clone(const World& source, World& target, const Schema& schema, Entity entity);

namespace stored {

/// Calls `detail::copy_tree` with the types of `schema`.
Entity copy_tree(World& target, const Schema& schema, const detail::CopyRequest& request);

/// Executes a recorded copy within `world`. It is skipped if the request's root or its existing
/// root is dead.
void run_copy_command(World& world, const CompiledSchemaPtr& schema,
                      const detail::CopyRequest& request);

/// Constructs at `destination` the value that saving and loading `source` would give. Throws
/// `ErrorCode::unknown_type` if `schema` lacks `type`.
void copy_value(const CompiledSchemaPtr& schema, const detail::ComponentType& type,
                const void* source, void* destination);

} // namespace stored

} // namespace cairn
