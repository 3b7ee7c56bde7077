// The transaction of one save: it locks the file, checks for edits, writes the world and commits.
module;

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/scope/scope_fail.hpp>
#include <sqlite3.h>

module cairn.sqlite:save_transaction;

import cairn.schema;
import cairn.sqlite.driver;
import :background_sync;
import :cached_database;
import :content_hash;
import :database_reader;
import :database_writer;
import :file_recovery;
import :format_table;
import :save_cache;
import :secure_delete;
import :system_tables;
import :user_columns;

namespace cairn::sqlite {

/// Format 1 records no hash, so a changed value is undetectable. Its saves number each table's rows
/// from 1 and give each entity index a row or a free id. An INSERT or a DELETE breaks those rules.
bool has_format_1_edits(Connection& connection) {
    DatabaseReader reader{connection};
    std::uint64_t id_count = reader.globals.free_ids.size();
    reader.read_entities(
        [&](std::size_t, const stored::RowBatch& batch) { id_count += batch.entities.size(); });
    // A file with a single commit is unedited, even if its world has retired indexes.
    if (!reader.dropped_fields.empty() || id_count > reader.catalog.slots ||
        (id_count < reader.catalog.slots &&
         (uses_wal(connection) || read_change_counter(connection) != 1))) {
        return true;
    }
    for (Statement table{connection, "SELECT name FROM main.cairn_objects WHERE role IN "
                                     "('archetype', 'relation', 'resource')"};
         table.step();) {
        const std::string name = table.get_text(0);
        if (std::ranges::none_of(read_declared_columns(connection, name),
                                 &DeclaredColumn::is_primary_key) ||
            query_integer(connection,
                          detail::format_text("SELECT count(*) <> max(row_order) FROM main.{}",
                                              quote_identifier(name))) != 0) {
            return true;
        }
    }
    return false;
}

/// Whether Cairn's tables and views are valid, and equal those of the file's last save.
bool matches_last_save(Connection& connection) {
    return evaluate_if_valid([&] {
        if (read_format_version(connection) == 1) {
            return !has_format_1_edits(connection);
        }
        const SaveRecord record = read_save_record(connection);
        return record.view_hash == hash_views(connection) &&
               record.content == DatabaseReader{connection}.read_entities();
    });
}

struct SaveRequest {
    const stored::SerializedWorld& world;
    const fs::path& path;
    bool overwrite;
    std::chrono::milliseconds busy_timeout;
    SaveCache* cache; ///< Null for a save that is not made through a `Database`.
};

class SaveTransaction {
public:
    /// Saves `request.world`, and returns the number of its rows that were written.
    static std::uint64_t save_world(const SaveRequest& request) {
        InitialFileState initial_state;
        const boost::scope::scope_fail cleanup{
            [&] { clean_up_failed_save(request.path, initial_state); }};
        return SaveTransaction{request}.run_save(initial_state);
    }

private:
    explicit SaveTransaction(const SaveRequest& request)
        : request_{request}, cache_{request.cache} {
        for (const std::vector<stored::RowBatch>& batches : request.world.row_batches) {
            table_count_ += batches.empty() ? 0U : 1U;
            for (const stored::RowBatch& batch : batches) {
                world_bytes_ += stored::get_byte_size(batch);
            }
        }
    }

    std::uint64_t run_save(InitialFileState& initial_state) {
        const bool is_file_unchanged = try_reuse_connection();
        if (!is_file_unchanged) {
            open_and_lock_file(initial_state);
        }
        DatabaseSchema schema{*connection_};
        const bool is_incremental = is_file_unchanged || check_existing_content(schema);
        const bool is_last_writer = is_last_commit(*connection_, read_save_record(*connection_));
        is_wal_ = uses_wal(*connection_);
        const bool is_utf16 = uses_utf16(*connection_);

        DatabaseWriter writer{*connection_, std::move(schema), request_.world};
        connection_->remove_resource_limit();
        gap_eraser_.emplace(*connection_);
        if (!is_last_writer) {
            overwrite_free_pages(*connection_);
        }
        if (is_incremental) {
            // A full save deletes all rows of Cairn's tables, which overwrites their pages anyway.
            if (cache_->has_external_writes) {
                for (const auto& [table_name, table] : cache_->content->tables) {
                    overwrite_unused_bytes(*connection_, table_name);
                }
            }
            // Each time that dirty pages fill the page cache, they wait for a sync of the journal.
            execute_sql(*connection_, "PRAGMA cache_size = -24576");
        }
        // An incremental save writes less, so it needs a larger world to benefit from a thread.
        if (BackgroundSync::is_supported &&
            world_bytes_ >= (is_incremental ? 4U << 20U : 256U << 10U) && is_sqlite_thread_safe()) {
            background_sync_.emplace(request_.path);
        }
        // SQLite writes on one thread, so a large world is hashed on another.
        const std::shared_future<ContentSummary> summary =
            std::async(world_bytes_ >= 1U << 20U ? std::launch::async | std::launch::deferred
                                                 : std::launch::deferred,
                       summarize_content, std::cref(request_.world));
        const std::uint64_t written_row_count =
            writer.write_world(is_incremental ? &*cache_->content : nullptr, summary);
        if (is_utf16) {
            check_text_round_trip(summary.get());
        }
        if (background_sync_) {
            background_sync_->stop_thread();
        }
        cache_ != nullptr ? commit_and_update_cache(writer, is_incremental) : commit();
        return written_row_count;
    }

    void open_and_lock_file(InitialFileState& initial_state) {
        // A failed first save in another process may delete the file during the wait for the lock.
        for (const bool may_retry : {true, false}) {
            transaction_.reset();
            initial_state.was_missing =
                fs::symlink_status(request_.path).type() == fs::file_type::not_found;
            connection_ = std::make_unique<Connection>(request_.path, Connection::OpenMode::create,
                                                       request_.busy_timeout);
            try {
                begin_transaction();
            } catch (const Error&) {
                if (!may_retry || !connection_->has_file_moved()) {
                    throw;
                }
            }
            if (transaction_ && !connection_->has_file_moved()) {
                break;
            }
        }
        initial_state.was_empty = fs::is_empty(request_.path);
    }

    void begin_transaction() {
        connection_->reset_resource_limit();
        // Large pages are faster to fill, but every table takes at least one, system tables too.
        const auto page_size = std::clamp<std::uint64_t>(
            std::bit_floor(world_bytes_ / (8 * table_count_ + 32)), 4096, 65536);
        execute_sql(*connection_, detail::format_text("PRAGMA page_size = {}", page_size));
        // EXTRA also syncs the directory after the journal's deletion, which is the commit point.
        for (const char* setting : {"synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON",
                                    "temp_store = MEMORY", "cache_size = -8192"}) {
            execute_sql(*connection_, detail::format_text("PRAGMA {}", setting));
        }
        transaction_.emplace(*connection_, Transaction::Mode::write);
    }

    /// Locks the file through the cached connection. Returns whether it has the cached revision.
    bool try_reuse_connection() {
        connection_ = cache_ != nullptr ? std::move(cache_->connection) : nullptr;
        if (!connection_ || connection_->has_file_moved()) {
            return false;
        }
        connection_->set_busy_timeout(request_.busy_timeout);
        return evaluate_if_valid([&] {
            begin_transaction();
            return read_file_revision(*connection_) == cache_->revision;
        });
    }

    /// Throws if the save may not overwrite the file. Returns whether the cache has its content.
    bool check_existing_content(const DatabaseSchema& schema) {
        if (schema.get_objects().empty() || request_.overwrite) {
            return false;
        }
        if (schema.find_object(format_table_name) == nullptr) {
            detail::fail(ErrorCode::wrong_file,
                         "it is another program's SQLite database; choose another path, or pass "
                         "{.overwrite = true} to add Cairn's tables to it");
        }
        check_format(*connection_, schema);
        for (const ObjectRecord& record : read_unchecked_records(*connection_, schema)) {
            check_section_is_known(record);
        }
        if (cache_ == nullptr) {
            return false;
        }
        if (!cache_->content) {
            if (!matches_last_save(*connection_)) {
                throw_edited("Cairn last saved it");
            }
            return false;
        }
        // A VACUUM or a user-defined index also changes the revision, so compare the content.
        CachedDatabase file_content;
        ContentSummary summary;
        if (!evaluate_if_valid([&] {
                summary = DatabaseReader{*connection_, &file_content}.read_entities();
                return file_content == cache_->content ||
                       file_content == cache_->unconfirmed_content;
            })) {
            throw_edited("this Database last loaded or saved it");
        }
        cache_->content = std::move(file_content);
        cache_->unconfirmed_content.reset();
        cache_->has_external_writes = summary != read_save_record(*connection_).content;
        return true;
    }

    [[noreturn]] static void throw_edited(std::string_view baseline) {
        detail::fail(ErrorCode::edited,
                     "it was edited since {}; load it to keep the edits, or pass "
                     "{{.overwrite = true}} to erase them",
                     baseline);
    }

    void check_text_round_trip(const ContentSummary& expected) {
        if (!evaluate_if_valid(
                [&] { return DatabaseReader{*connection_}.read_entities() == expected; })) {
            detail::fail(
                ErrorCode::mismatch,
                "its text encoding is UTF-16, in which SQLite replaces U+FFFE and U+FFFF, so "
                "this world's text would change; save to a new file, which uses UTF-8");
        }
    }

    void commit() {
        execute_sql(*connection_, "COMMIT");
        if (is_wal_) {
            // Until a checkpoint, the file and the log keep the previous pages. If a reader
            // blocks this checkpoint, SQLite runs another when the last connection closes.
            sqlite3_busy_timeout(connection_->get_handle(), 0);
            sqlite3_wal_checkpoint_v2(connection_->get_handle(), "main", SQLITE_CHECKPOINT_TRUNCATE,
                                      nullptr, nullptr);
        }
        gap_eraser_.reset();
    }

    void commit_and_update_cache(const DatabaseWriter& writer, bool is_incremental) {
        const FileRevision revision = read_file_revision(*connection_);
        CachedDatabase content{.ddl_hash = writer.hash_ddl()};
        try {
            commit();
        } catch (...) {
            writer.update_cache(content);
            cache_->unconfirmed_content = std::move(content);
            throw;
        }
        transaction_.reset();
        if (is_incremental) {
            content.tables = std::move(cache_->content->tables);
        }
        std::future<void> journal_close;
        try {
            if (background_sync_) {
                journal_close = background_sync_->close_journal_async();
            }
            writer.update_cache(content);
        } catch (const std::bad_alloc&) {
            content = {}; // The save is committed. The next one finds no table to compare with.
        }
        *cache_ = {.revision = revision,
                   .content = std::move(content),
                   .journal_close = std::move(journal_close)};
        cache_->retain_connection(std::move(connection_));
    }

    const SaveRequest& request_;
    SaveCache* cache_;
    std::uint64_t world_bytes_ = 0;
    std::uint64_t table_count_ = 0; // Of the archetypes that have rows.
    bool is_wal_ = false;
    std::unique_ptr<Connection> connection_;
    std::optional<Transaction> transaction_;
    std::optional<PageGapEraser> gap_eraser_;
    std::optional<BackgroundSync> background_sync_;
};

} // namespace cairn::sqlite
