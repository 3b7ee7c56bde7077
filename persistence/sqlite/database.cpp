// The public functions of cairn.sqlite, and `Database`.
module;

#include <algorithm>
#include <cfenv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :content_hash;
import :database_reader;
import :file_recovery;
import :format_table;
import :read_transaction;
import :save_cache;
import :save_transaction;

namespace cairn::sqlite {
namespace {

static_assert(format_version == current_format_version);

/// Returns `function()`. Its errors are rethrown as "cannot `operation` `path`: ...".
template <std::invocable Function>
auto call_with_path_in_errors(std::string_view operation, const fs::path& path, Function function) {
    try {
        return function();
    } catch (...) {
        stored::rethrow_with_path(operation, path);
    }
}

stored::SerializedWorld serialize_world(const World& world, const Schema& schema,
                                        const fs::path& path, const SaveOptions& options,
                                        stored::SharedKeyTable* shared_keys = nullptr) {
    return call_with_path_in_errors("save", path, [&] {
        stored::SerializedWorld serialized = stored::capture_world(world, schema, shared_keys);
        serialized.metadata = options.metadata;
        return serialized;
    });
}

/// The caller must hold the `PathLock` of `path`. `cache` may be null.
SaveReport write_locked_file(const stored::SerializedWorld& world, const fs::path& path,
                             const SaveOptions& options, SaveCache* cache) {
    return call_with_path_in_errors("save", path, [&] {
        const stored::DefaultFloatEnvironment float_environment;
        return SaveReport{SaveTransaction::save_world(
            {world, path, options.overwrite, options.busy_timeout, cache})};
    });
}

SaveReport write_file(const stored::SerializedWorld& world, const fs::path& path,
                      const SaveOptions& options, SaveCache* cache = nullptr) {
    const stored::PathLock lock{path};
    lock.wait();
    return write_locked_file(world, lock.get_path(), options, cache);
}

Pending<SaveReport> write_file_async(stored::SerializedWorld world, const fs::path& path,
                                     const SaveOptions& options,
                                     std::shared_ptr<SaveCache> cache = {}) {
    if (!is_sqlite_thread_safe()) {
        const std::shared_future<SaveReport> result = std::async(
            std::launch::deferred, [&] { return write_file(world, path, options, cache.get()); });
        result.wait();
        return {path, [result](const fs::path&) { return result.get(); }};
    }
    return {path, [copy = stored::copy_to_owned_buffer(std::move(world)), options,
                   cache = std::move(cache)](const fs::path& resolved_path) {
                return write_locked_file(copy, resolved_path, options, cache.get());
            }};
}

/// Calls `function` in the floating-point `environment`, and then restores the current one.
template <std::invocable Function>
auto call_in_environment(const std::fenv_t& environment, Function function) {
    const stored::DefaultFloatEnvironment restore_on_exit;
    std::fesetenv(&environment);
    return function();
}

/// Passes each batch to `sink`, and returns whether the content equals the last save's. If not, the
/// cause may be an edit or corruption, so SQLite checks the page structure.
bool read_and_verify_entities(DatabaseReader& reader, Connection& connection,
                              const RowBatchSink& sink) {
    const ContentSummary summary = reader.read_entities(sink);
    const SaveRecord record = read_save_record(connection);
    if (summary == record.content) {
        return true;
    }
    // A page from an earlier save can lack rows and still be well formed.
    if (summary.row_count != record.content.row_count && is_last_commit(connection, record)) {
        detail::fail(ErrorCode::damaged,
                     "the database is damaged: it has {} rows, but its last save wrote {} rows "
                     "and no edit has been committed since",
                     summary.row_count, record.content.row_count);
    }
    check_page_structure(connection);
    return false;
}

LoadReport load_file(World& world, const Schema& schema, const fs::path& path,
                     const LoadOptions& options, SaveCache* cache = nullptr,
                     stored::SharedKeyTable* shared_keys = nullptr) {
    // The loader calls the game's constructors, Cereal functions and upgrades.
    std::fenv_t caller_environment{};
    std::fegetenv(&caller_environment);
    std::optional<stored::DefaultFloatEnvironment> float_environment{std::in_place};
    std::optional<ReadTransaction> transaction{std::in_place, path, options.busy_timeout,
                                               options.check_integrity};
    Connection& connection = transaction->get_connection();
    SaveCache new_cache{.content = CachedDatabase{}};
    std::optional<DatabaseReader> reader{std::in_place, connection,
                                         cache != nullptr ? &*new_cache.content : nullptr};
    stored::Loader loader = call_in_environment(caller_environment, [&] {
        return stored::Loader{world,
                              schema,
                              reader->catalog,
                              std::move(reader->globals),
                              {.is_edited = true,
                               .max_row_count = connection.get_max_row_count(),
                               .shared_keys = shared_keys}};
    });
    new_cache.has_external_writes = !read_and_verify_entities(
        *reader, connection, [&](std::size_t archetype_index, const stored::RowBatch& batch) {
            call_in_environment(caller_environment,
                                [&] { loader.add_rows(archetype_index, batch); });
        });
    transaction->check_unmodified();
    Metadata file_metadata = std::move(reader->metadata);
    std::vector<std::string> defaulted = std::move(reader->dropped_fields);
    reader.reset();
    SaveCache previous_cache;
    if (cache != nullptr) {
        new_cache.revision = read_file_revision(connection);
        new_cache.retain_connection(transaction->release_connection());
        previous_cache = std::exchange(*cache, std::move(new_cache));
    }
    // `install` runs the game's code, which may save to this file.
    transaction.reset();
    float_environment.reset();

    LoadReport report;
    try {
        report = loader.install();
    } catch (...) {
        if (cache != nullptr) {
            const stored::PathLock lock{path};
            lock.wait();
            *cache = std::move(previous_cache);
        }
        throw;
    }
    report.metadata = std::move(file_metadata);
    if (!defaulted.empty()) {
        defaulted.insert(defaulted.end(), report.defaulted.begin(), report.defaulted.end());
        std::sort(defaulted.begin(), defaulted.end());
        report.defaulted.assign(defaulted.begin(), std::unique(defaulted.begin(), defaulted.end()));
    }
    return report;
}

/// Returns `function(connection)`, which runs within a read transaction on `path`.
template <std::invocable<Connection&> Function>
auto read_file(const fs::path& path, const LoadOptions& options, Function function) {
    return call_with_path_in_errors("read", path, [&] {
        const stored::DefaultFloatEnvironment float_environment;
        const ReadTransaction transaction{path, options.busy_timeout, options.check_integrity};
        auto result = function(transaction.get_connection());
        transaction.check_unmodified();
        return result;
    });
}

Info make_outline(const DatabaseReader& reader, Connection& connection) {
    Info result{.format_version = static_cast<std::uint32_t>(read_format_version(connection)),
                .metadata = reader.metadata,
                .catalog = reader.catalog,
                .file_bytes = connection.get_database_size()};
    for (stored::StoredArchetype& archetype : result.catalog.tables) {
        archetype.rows = 0;
        result.tables.push_back({reader.table_names[result.tables.size()],
                                 std::vector<std::uint64_t>(archetype.components.size())});
    }
    return result;
}

} // namespace

SaveReport save(const World& world, const Schema& schema, const fs::path& path,
                const SaveOptions& options) {
    return write_file(serialize_world(world, schema, path, options), path, options);
}

Pending<SaveReport> save_async(const World& world, const Schema& schema, const fs::path& path,
                               const SaveOptions& options) {
    return write_file_async(serialize_world(world, schema, path, options), path, options);
}

LoadReport load(World& world, const Schema& schema, const fs::path& path,
                const LoadOptions& options) {
    return call_with_path_in_errors("load", path,
                                    [&] { return load_file(world, schema, path, options); });
}

Metadata metadata(const fs::path& path, const LoadOptions& options) {
    return read_file(path, options, read_metadata);
}

Info info(const fs::path& path, const LoadOptions& options) {
    return read_file(path, options, [](Connection& connection) {
        DatabaseReader reader{connection};
        Info result = make_outline(reader, connection);
        read_and_verify_entities(
            reader, connection, [&](std::size_t index, const stored::RowBatch& batch) {
                result.entities += batch.entities.size();
                result.catalog.tables[index].rows += batch.entities.size();
                for (std::size_t column = 0; column < batch.columns.size(); ++column) {
                    result.tables[index].column_bytes[column] += batch.columns[column].size();
                }
            });
        return result;
    });
}

Info outline(const fs::path& path, const LoadOptions& options) {
    return read_file(path, options, [](Connection& connection) {
        return make_outline(DatabaseReader{connection}, connection);
    });
}

std::string json_of(std::span<const stored::Shape>, const stored::Walker& walker,
                    stored::ShapeId shape, stored::ByteView value) {
    return stored::json::format_json({&walker, shape, value});
}

void replace_file(const fs::path& path, const fs::path& replacement) {
    call_with_path_in_errors("replace", path, [&] {
        const stored::DefaultFloatEnvironment float_environment;
        const stored::PathLock lock{path};
        lock.wait();
        rename_over_database(replacement, lock.get_path(), default_busy_timeout);
    });
}

struct Database::Impl {
    explicit Impl(fs::path resolved_path) : path{std::move(resolved_path)} {}

    fs::path path;
    SaveCache cache = {}; // Guarded by the `PathLock` of `path`.
    stored::SharedKeyTable shared_keys;
};

Database::Database(const fs::path& path)
    : impl_{std::make_shared<Impl>(stored::resolve_path(path))} {}
Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

SaveReport Database::save(const World& world, const Schema& schema, const SaveOptions& options) {
    return write_file(serialize_world(world, schema, path(), options, &impl_->shared_keys), path(),
                      options, &impl_->cache);
}

Pending<SaveReport> Database::save_async(const World& world, const Schema& schema,
                                         const SaveOptions& options) {
    return write_file_async(serialize_world(world, schema, path(), options, &impl_->shared_keys),
                            path(), options, {impl_, &impl_->cache});
}

LoadReport Database::load(World& world, const Schema& schema, const LoadOptions& options) {
    return call_with_path_in_errors("load", path(), [&] {
        return load_file(world, schema, path(), options, &impl_->cache, &impl_->shared_keys);
    });
}

const fs::path& Database::path() const noexcept {
    return impl_->path;
}

} // namespace cairn::sqlite
