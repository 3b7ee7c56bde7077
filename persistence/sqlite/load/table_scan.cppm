// Reading the rows of tables in order.
//
// SQLite passes a row to an aggregate function much faster than it returns one from a step. A large
// save is also read by a second connection, which decodes ranges of rows ahead of the consumer.
module;

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:table_scan;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :decoded_batch;
import :row_decoder;
import :table_read_plan;

namespace cairn::sqlite {

/// Receives each batch, in row order.
using DecodedBatchSink = std::function<void(const DecodedBatch&)>;

namespace {

/// An inclusive range of `row_order`, or the entire table if its `max_row_count` is unknown.
struct RowOrderRange {
    const TableReadPlan* table;
    std::int64_t first;
    std::int64_t last;
};

/// Ranges with about `rows_per_task` rows in total.
using ReadTask = std::vector<RowOrderRange>;

constexpr std::int64_t rows_per_task = 4096;

/// Reads one range, and passes its rows to a sink in batches.
class RangeScan {
public:
    RangeScan(const ReadContext& context, const RowOrderRange& range, const DecodedBatchSink& sink)
        : connection_{context.connection}, range_{range}, table_{*range.table},
          decoder_{context, table_}, sink_{sink} {
        batch_.table = &table_;
        batch_.group_bytes.resize(table_.spec.column_groups.size());
    }

    void read_rows() {
        const int max_argument_count =
            sqlite3_limit(connection_.get_handle(), SQLITE_LIMIT_FUNCTION_ARG, -1);
        if (table_.has_rowid_order &&
            std::cmp_less_equal(table_.select_count, max_argument_count)) {
            read_with_aggregate();
        } else {
            read_with_steps();
        }
        if (!batch_.row_orders.empty()) {
            sink_(batch_);
        }
    }

private:
    static constexpr std::size_t rows_per_batch = 2048;

    void add_row(sqlite3_value* const* values) {
        decoder_.decode_row(values, batch_);
        if (batch_.row_orders.size() == rows_per_batch) {
            flush_batch();
        }
    }

    void flush_batch() {
        sink_(batch_);
        for (ByteWriter& bytes : batch_.group_bytes) {
            bytes.truncate();
        }
        batch_.row_orders.clear();
        batch_.dirty_rows.clear();
        batch_.references.clear();
        batch_.applied_patches.clear();
    }

    [[nodiscard]] std::string make_query(const std::string& select_list) const {
        std::string sql = detail::format_text("SELECT {} FROM main.{} NOT INDEXED", select_list,
                                              quote_identifier(table_.spec.name));
        if (table_.max_row_count != 0) {
            sql += detail::format_text(" WHERE row_order BETWEEN {} AND {}", range_.first,
                                       range_.last);
        } else if (table_.has_row_order && !table_.has_rowid_order) {
            sql += " ORDER BY nullif(trim(row_order), '') IS NULL, CAST(row_order AS REAL)";
        }
        return sql;
    }

    void read_with_steps() {
        Statement row{connection_, make_query(table_.select_list)};
        std::vector<sqlite3_value*> values(table_.select_count);
        while (row.step()) {
            for (std::size_t index = 0; index < values.size(); ++index) {
                values[index] = row.get_raw_value(static_cast<int>(index));
            }
            add_row(values.data());
        }
    }

    void read_with_aggregate() {
        const auto on_row = [](sqlite3_context* call, int, sqlite3_value** values) noexcept {
            auto& scan = *static_cast<RangeScan*>(sqlite3_user_data(call));
            try {
                scan.add_row(values);
            } catch (...) {
                scan.exception_ = std::current_exception();
                sqlite3_result_error_code(call, SQLITE_ABORT);
            }
        };
        // DIRECTONLY prevents the file's own SQL from calling it after this object is destroyed.
        connection_.check_status(sqlite3_create_function(
            connection_.get_handle(), "cairn_scan", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, this,
            nullptr, on_row, [](sqlite3_context*) noexcept {}));
        try {
            execute_sql(connection_,
                        make_query(detail::format_text("cairn_scan({})", table_.select_list)));
        } catch (...) {
            std::rethrow_exception(exception_ ? exception_ : std::current_exception());
        }
    }

    Connection& connection_;
    RowOrderRange range_;
    const TableReadPlan& table_;
    RowDecoder decoder_;
    const DecodedBatchSink& sink_;
    DecodedBatch batch_;
    std::exception_ptr exception_;
};

void run_read_task(const ReadContext& context, const ReadTask& task, const DecodedBatchSink& sink) {
    for (const RowOrderRange& range : task) {
        RangeScan{context, range, sink}.read_rows();
    }
}

/// Splits `tables` into tasks. A table is not split if its `row_order` is so sparse that the ranges
/// would exceed `max_row_count`, the most rows that the file can hold.
std::vector<ReadTask> make_read_tasks(std::span<const TableReadPlan> tables,
                                      std::uint64_t max_row_count) {
    std::vector<ReadTask> tasks(1);
    std::int64_t task_capacity = rows_per_task;
    for (const TableReadPlan& table : tables) {
        if (table.max_row_count == 0 || table.max_row_count > max_row_count) {
            tasks.back().push_back({&table, table.min_row_order, table.max_row_order});
            continue;
        }
        max_row_count -= table.max_row_count;
        for (auto remaining = static_cast<std::int64_t>(table.max_row_count); remaining > 0;) {
            if (task_capacity == 0) {
                tasks.emplace_back();
                task_capacity = rows_per_task;
            }
            const std::int64_t row_count = std::min(remaining, task_capacity);
            const std::int64_t first = table.max_row_order - (remaining - 1);
            tasks.back().push_back({&table, first, first + (row_count - 1)});
            remaining -= row_count;
            task_capacity -= row_count;
        }
    }
    return tasks;
}

/// A queue from which two threads take tasks, and whose results are consumed in order.
class ParallelReader {
public:
    /// Empty if the task failed, and must be repeated on the consumer's thread.
    using Batches = std::optional<std::vector<DecodedBatch>>;

    explicit ParallelReader(std::span<const ReadTask> tasks)
        : tasks_{tasks}, results_(tasks.size()) {}

    /// Runs tasks until none remains, or `cancel_tasks` is called.
    void run_worker(const ReadContext& context) {
        std::unique_lock lock{mutex_};
        while (next_task_ < tasks_.size()) {
            can_start_task() ? run_next_task(context, lock) : state_changed_.wait(lock);
        }
    }

    /// Returns the next task's result, and runs tasks while that is not ready.
    Batches take_result(const ReadContext& context) {
        std::unique_lock lock{mutex_};
        while (!results_[next_result_].is_ready) {
            can_start_task() ? run_next_task(context, lock) : state_changed_.wait(lock);
        }
        state_changed_.notify_all();
        return std::exchange(results_[next_result_++].batches, std::nullopt);
    }

    void cancel_tasks() noexcept {
        const std::scoped_lock lock{mutex_};
        next_task_ = tasks_.size();
        state_changed_.notify_all();
    }

private:
    static constexpr std::size_t max_pending_results = 16;

    struct TaskResult {
        bool is_ready = false;
        Batches batches;
    };

    [[nodiscard]] bool can_start_task() const {
        return next_task_ < std::min(tasks_.size(), next_result_ + max_pending_results);
    }

    void run_next_task(const ReadContext& context, std::unique_lock<std::mutex>& lock) {
        const std::size_t index = next_task_++;
        lock.unlock();
        Batches batches{std::in_place};
        try {
            // Errors and placeholders must be handled in row order, so either one fails the task.
            run_read_task({context.connection, context.walker}, tasks_[index],
                          [&](const DecodedBatch& batch) { batches->push_back(batch); });
        } catch (const std::exception&) {
            batches.reset();
        }
        lock.lock();
        results_[index] = {true, std::move(batches)};
        state_changed_.notify_all();
    }

    std::span<const ReadTask> tasks_;
    std::vector<TaskResult> results_;
    std::size_t next_task_ = 0;
    std::size_t next_result_ = 0;
    std::mutex mutex_;
    std::condition_variable state_changed_;
};

/// Opens `second` on the same file, if the lock of `first` guarantees that both read the same rows.
void try_open_second_connection(Connection& first, std::optional<Connection>& second) {
    // With a write-ahead log, a writer could commit between the starts of the two transactions.
    if (!is_sqlite_thread_safe() || uses_wal(first)) {
        return;
    }
    try {
        second.emplace(first.get_path(), Connection::OpenMode::existing);
    } catch (const Error&) {
        return;
    }
    if (first.has_file_moved()) {
        second.reset();
    }
}

} // namespace

/// Passes every row of `tables` to `sink`, on this thread. A read transaction must be open.
void scan_tables(const ReadContext& context, std::span<const TableReadPlan> tables,
                 const DecodedBatchSink& sink) {
    const std::vector<ReadTask> tasks =
        make_read_tasks(tables, context.connection.get_max_row_count());
    std::optional<Connection> second;
    // A second connection has to parse the entire schema first. With its share of the views and
    // triggers, one table takes about an eighth as long as a task.
    if (tasks.size() > 2 + tables.size() / 8) {
        try_open_second_connection(context.connection, second);
    }
    if (!second) {
        for (const ReadTask& task : tasks) {
            run_read_task(context, task, sink);
        }
        return;
    }

    ParallelReader reader{tasks};
    // Its result is ignored: if the worker fails, this thread runs all tasks.
    const std::future<void> worker = std::async([&] {
        const Transaction transaction{*second, Transaction::Mode::read};
        reader.run_worker({*second, context.walker});
    });
    const detail::ScopeExit cancel_on_exit{[&] { reader.cancel_tasks(); }};
    for (const ReadTask& task : tasks) {
        const ParallelReader::Batches batches = reader.take_result(context);
        if (context.connection.is_autocommit()) {
            // SQLite rolled the transaction back, and so released the lock.
            detail::fail(ErrorCode::io, "reading it failed, or memory ran out");
        }
        if (batches) {
            std::ranges::for_each(*batches, std::cref(sink));
        } else {
            run_read_task(context, task, sink);
        }
    }
}

/// Returns the stored values of `table`, which has one column group. `on_batch` observes its rows.
Bytes read_table_bytes(const ReadContext& context, const TableReadPlan& table,
                       const DecodedBatchSink& on_batch = {}) {
    ByteWriter out;
    scan_tables(context, {&table, 1}, [&](const DecodedBatch& batch) {
        out.write_bytes(batch.group_bytes[0].view());
        if (on_batch) {
            on_batch(batch);
        }
    });
    return out.release_bytes();
}

} // namespace cairn::sqlite
