// Replaces the contents of a world with a save.
module;

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

export module cairn.schema:loader;

import cairn;
import :load_report;
import :schema;
import :serialized_world;
import :shared_key_table;

export namespace cairn::stored {

/// A row that cannot be loaded. The message names the entity, the component and the field.
class RowError : public Error {
public:
    RowError(ErrorCode code, const std::string& message, std::size_t row,
             std::optional<std::size_t> component);
    RowError(const RowError&) noexcept = default;
    RowError& operator=(const RowError&) noexcept = default;
    ~RowError() override;

    std::size_t row_index; ///< In the row batch.
    /// An index into `StoredArchetype::components`, or nothing if the entity's id is invalid.
    std::optional<std::size_t> component_index;
};

/// The settings of a `Loader`.
struct LoadOptions {
    /// Whether a user may have edited the save. An entity without a row was then deleted: its id
    /// stays dead, its links are removed, and the trait `destroy_with_target` applies. A row may
    /// have any id that was never allocated.
    bool is_edited = false;
    /// An upper bound on the row count that the file's size proves, if there is one. Each entity
    /// slot costs memory, so a save may have only `limits::unused_slots` more slots than rows.
    std::uint64_t max_row_count = 0;
    /// Receives the keys of the shared objects, for later captures. It must outlive the loader.
    SharedKeyTable* shared_keys = nullptr;
};

/// Validates a save, converts it into a temporary world, and installs that. The target is unchanged
/// until `install`. After an exception, a loader can only be destroyed.
class Loader {
public:
    /// Validates `catalog` against `schema`. `StoredArchetype::rows` is an untrusted hint. `world`
    /// must outlive the loader.
    Loader(World& world, const Schema& schema, Catalog catalog, WorldGlobals globals,
           LoadOptions options = {});
    Loader(Loader&&) noexcept;
    Loader& operator=(Loader&&) noexcept;
    ~Loader();

    /// Returns the validated catalog.
    [[nodiscard]] const Catalog& get_catalog() const noexcept;

    /// Appends `batch` to the table at `table_index`. Validates every byte, retains no pointer into
    /// `batch`, and throws `RowError` for an invalid id or value.
    void add_rows(std::size_t table_index, const RowBatch& batch);

    /// Replaces the world's contents, or throws and changes nothing.
    LoadReport install();

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

/// Loads all of `serialized` with a `Loader`.
LoadReport load_world(World& world, const Schema& schema, const SerializedWorld& serialized);

} // namespace cairn::stored
