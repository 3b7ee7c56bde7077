// Inserts a table's rows through a virtual table.
//
// Most of the cost of an INSERT is in executing the statement and binding its values, so a single
// statement selects all rows from a virtual table. Rows are encoded one block at a time, on a
// second thread while SQLite writes the previous block.
module;

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <future>
#include <map>
#include <memory_resource>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:row_source_vtab;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :column_mapping;
import :patches;
import :table_plan;
import :table_spec;

namespace cairn::sqlite {

struct InsertOptions {
    bool replaces_rows = false; ///< Whether the table may have a row with the same `row_order`.
    /// The name of each additional column, and an SQL expression for its value. In the expression,
    /// `c0` is the row's `row_order`, and `c1` and up are the table's columns.
    std::vector<std::pair<std::string, std::string>> extra_columns = {};
};

namespace {

struct EncodedBlock {
    std::vector<ScalarValue> cells; // In row-major order.
    std::pmr::monotonic_buffer_resource json_arena;
};

/// Encodes the rows in `plan.changes.written` as SQL values, in order.
class RowEncoder {
public:
    RowEncoder(const stored::Walker& walker, const TablePlan& plan, bool has_row_order,
               PatchSet& patches)
        : walker_{walker}, table_{plan.table}, intervals_{plan.changes.written},
          row_orders_{plan.changes.row_orders}, patches_{patches}, has_row_order_{has_row_order},
          column_count_{table_.count_columns() + (has_row_order ? 1 : 0)} {
        for (std::size_t group = 0; group < table_.column_groups.size(); ++group) {
            cursors_.emplace_back(walker, *table_.column_groups[group], table_.column_data[group]);
        }
    }

    [[nodiscard]] std::size_t get_column_count() const { return column_count_; }

    /// Returns the columns in which a masked patch was added.
    [[nodiscard]] ColumnSet take_masked_columns() { return std::move(masked_columns_); }

    void encode_block(EncodedBlock& block, std::size_t row_count) {
        select_next_rows(row_count);
        block.json_arena.release();
        block.cells.resize(row_count * column_count_);
        ScalarValue* first_cell = block.cells.data();
        if (has_row_order_) {
            for (std::size_t index = 0; index < row_count; ++index) {
                first_cell[index * column_count_] =
                    make_integer_value(get_row_order(row_orders_, rows_[index]));
            }
            ++first_cell;
        }
        const ScalarValue* const keys = first_cell;
        for (std::size_t group = 0; group < cursors_.size(); ++group) {
            const std::vector<SqlColumn>& columns = table_.column_groups[group]->columns;
            for (std::size_t index = 0; index < row_count && !columns.empty(); ++index) {
                encode_value(columns, cursors_[group].seek_row(rows_[index]),
                             first_cell + index * column_count_, keys + index * column_count_,
                             block);
            }
            first_cell += columns.size();
        }
    }

private:
    void select_next_rows(std::size_t row_count) {
        rows_.resize(row_count);
        for (std::uint64_t& row : rows_) {
            while (next_row_ >= intervals_.front().end) {
                intervals_ = intervals_.subspan(1);
            }
            row = std::max(next_row_, intervals_.front().begin);
            next_row_ = row + 1;
        }
    }

    /// `key` points at the row's first cells, which are encoded before any cell that needs them.
    void encode_value(const std::vector<SqlColumn>& columns, ByteReader& reader, ScalarValue* cell,
                      const ScalarValue* key, EncodedBlock& block) {
        for (const SqlColumn& column : columns) {
            // Constructed in place: copying a cell right after storing its members stalls the CPU.
            ::new (cell) ScalarValue{read_column_value(walker_, column, reader, json_)};
            if (cell->type == ScalarValue::Type::real) {
                encode_real(column, key, cell);
            } else if (column.is_json() && cell->type == ScalarValue::Type::text) {
                auto* const copy = static_cast<char*>(block.json_arena.allocate(cell->size, 1));
                std::ranges::copy(json_.text, copy);
                cell->data = copy;
                if (json_.needs_patch()) {
                    store_patch(column, key,
                                {.data = stored::json::encode_json_patch(json_, parser_)});
                }
            }
            ++cell;
        }
    }

    inline void encode_real(const SqlColumn& column, const ScalarValue* key, ScalarValue* cell) {
        const double value = cell->real;
        if (std::isnan(value) || is_saturated(value) || is_negative_zero(value)) [[unlikely]] {
            if (const std::optional<Patch> patch = make_float_patch(column, value)) {
                store_patch(column, key, *patch);
            }
            *cell = get_nearest_cell(value);
        } else if (std::fabs(value) < 1e9 && static_cast<std::int32_t>(value) == value) {
            // A REAL column stores it as an integer anyway. This converts it off SQLite's thread.
            ::new (cell) ScalarValue{make_integer_value(static_cast<std::int32_t>(value))};
        }
    }

    void store_patch(const SqlColumn& column, const ScalarValue* key, const Patch& patch) {
        ColumnPatches*& patches = patches_by_column_[&column];
        if (patches == nullptr) {
            patches = &patches_[{get_patch_scope(table_.role, table_.name), column.name}];
        }
        const auto get_key_value = [&](std::size_t index) {
            return index < table_.key_column_count ? static_cast<std::uint64_t>(key[index].integer)
                                                   : 0;
        };
        add_patch(*patches, get_patch_key(table_.role, get_key_value(0), get_key_value(1)), patch);
        if (patch.is_masked) {
            masked_columns_.insert(&column);
        }
    }

    const stored::Walker& walker_;
    const TableData& table_;
    std::span<const RowInterval> intervals_;
    const RowOrders& row_orders_;
    PatchSet& patches_;
    bool has_row_order_;
    std::size_t column_count_;
    std::vector<ColumnCursor> cursors_;
    std::vector<std::uint64_t> rows_; // The row indexes of the current block.
    std::uint64_t next_row_ = 0;
    JsonOutput json_;
    JsonParser parser_;
    std::map<const SqlColumn*, ColumnPatches*> patches_by_column_;
    ColumnSet masked_columns_;
};

/// The virtual table that supplies the rows of one INSERT.
class RowSourceVtab {
public:
    static constexpr const char* table_name = "cairn_feed";

    RowSourceVtab(Connection& connection, RowEncoder& encoder, std::uint64_t row_count,
                  std::size_t max_block_rows)
        : connection_{connection}, encoder_{encoder}, remaining_rows_{row_count},
          max_block_rows_{max_block_rows} {
        static const sqlite3_module methods = make_module();
        connection.check_status(
            sqlite3_create_module(connection.get_handle(), table_name, &methods, this));
    }
    RowSourceVtab(const RowSourceVtab&) = delete;
    RowSourceVtab& operator=(const RowSourceVtab&) = delete;
    ~RowSourceVtab() { sqlite3_drop_modules(connection_.get_handle(), nullptr); }

    void execute_insert(const std::string& sql) {
        ddl_ = "CREATE TABLE source (c0";
        for (std::size_t column = 1; column < encoder_.get_column_count(); ++column) {
            ddl_ += detail::format_text(", c{}", column);
        }
        ddl_ += ')';
        try {
            execute_sql(connection_, sql);
        } catch (...) {
            std::rethrow_exception(encoder_error_ ? encoder_error_ : std::current_exception());
        }
        if (remaining_rows_ != 0) {
            detail::fail(ErrorCode::damaged,
                         "it has a table or view with the reserved name {}; rename that object",
                         table_name);
        }
    }

private:
    struct VtabHandle : sqlite3_vtab {
        RowSourceVtab* source;
    };

    struct VtabCursor : sqlite3_vtab_cursor {
        RowSourceVtab* source;
        const ScalarValue* row;
        const ScalarValue* end;
        std::size_t column_count;
    };

    static VtabCursor& to_cursor(sqlite3_vtab_cursor* base) {
        return *static_cast<VtabCursor*>(base);
    }

    static sqlite3_module make_module() {
        sqlite3_module methods{};
        methods.xConnect = [](sqlite3* handle, void* user_data, int, const char* const*,
                              sqlite3_vtab** vtab, char**) {
            RowSourceVtab& source = *static_cast<RowSourceVtab*>(user_data);
            int status = sqlite3_declare_vtab(handle, source.ddl_.c_str());
            if (status == SQLITE_OK) {
                sqlite3_vtab_config(handle, SQLITE_VTAB_DIRECTONLY);
                // SQLite may call xDisconnect after `source` is destroyed.
                *vtab = new (std::nothrow) VtabHandle{{}, &source};
                status = *vtab == nullptr ? SQLITE_NOMEM : SQLITE_OK;
            }
            return status;
        };
        methods.xDisconnect = [](sqlite3_vtab* vtab) {
            return delete static_cast<VtabHandle*>(vtab), SQLITE_OK;
        };
        methods.xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; };
        methods.xOpen = [](sqlite3_vtab* vtab, sqlite3_vtab_cursor** cursor) {
            RowSourceVtab& source = *static_cast<VtabHandle*>(vtab)->source;
            source.cursor_ = {{}, &source, nullptr, nullptr, source.encoder_.get_column_count()};
            *cursor = &source.cursor_;
            return SQLITE_OK;
        };
        methods.xClose = [](sqlite3_vtab_cursor*) { return SQLITE_OK; };
        methods.xFilter = [](sqlite3_vtab_cursor* base, int, const char*, int, sqlite3_value**) {
            return to_cursor(base).source->advance_block();
        };
        methods.xNext = [](sqlite3_vtab_cursor* base) {
            VtabCursor& cursor = to_cursor(base);
            cursor.row += cursor.column_count;
            return cursor.row == cursor.end ? cursor.source->advance_block() : SQLITE_OK;
        };
        methods.xEof = [](sqlite3_vtab_cursor* base) {
            return to_cursor(base).row == to_cursor(base).end ? 1 : 0;
        };
        methods.xColumn = [](sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
            return set_result(context, to_cursor(base).row[column]), SQLITE_OK;
        };
        methods.xRowid = [](sqlite3_vtab_cursor*, sqlite3_int64*) { return SQLITE_MISUSE; };
        return methods;
    }

    static void set_result(sqlite3_context* context, const ScalarValue& cell) {
        if (cell.type == ScalarValue::Type::integer) {
            sqlite3_result_int64(context, cell.integer);
        } else if (cell.type == ScalarValue::Type::real) {
            sqlite3_result_double(context, cell.real);
        } else if (cell.type == ScalarValue::Type::text) {
            sqlite3_result_text(context, cell.data, static_cast<int>(cell.size), nullptr);
        } else if (cell.type == ScalarValue::Type::blob) {
            sqlite3_result_blob(context, cell.data, static_cast<int>(cell.size), nullptr);
        }
    }

    /// Encodes the block that SQLite is not reading. Blocks start small, to reduce its wait.
    std::future<void> start_encoding(std::launch policy) {
        block_rows_ = std::min(2 * block_rows_, max_block_rows_);
        // A small remainder joins this block, since it does not justify another thread.
        const std::size_t row_count =
            remaining_rows_ < 2 * block_rows_ ? remaining_rows_ : block_rows_;
        remaining_rows_ -= row_count;
        return std::async(policy, [this, row_count, &block = blocks_[1 - block_index_]] {
            encoder_.encode_block(block, row_count);
        });
    }

    int advance_block() noexcept {
        try {
            if (!pending_block_.valid() && remaining_rows_ != 0) {
                pending_block_ = start_encoding(std::launch::deferred);
            }
            if (!pending_block_.valid()) {
                return SQLITE_OK;
            }
            pending_block_.get();
            block_index_ = 1 - block_index_;
            cursor_.row = blocks_[block_index_].cells.data();
            cursor_.end = cursor_.row + blocks_[block_index_].cells.size();
            if (remaining_rows_ != 0) {
                pending_block_ = start_encoding(std::launch::async | std::launch::deferred);
            }
            return SQLITE_OK;
        } catch (...) {
            encoder_error_ = std::current_exception();
            return SQLITE_ABORT;
        }
    }

    Connection& connection_;
    RowEncoder& encoder_;
    std::uint64_t remaining_rows_; // Not yet assigned to a block.
    std::size_t max_block_rows_;
    std::size_t block_rows_ = 256;
    std::string ddl_;
    VtabCursor cursor_{};
    std::array<EncodedBlock, 2> blocks_;
    std::size_t block_index_ = 0;
    std::exception_ptr encoder_error_;
    std::future<void> pending_block_; // Last, since it joins a thread that uses the other members.
};

} // namespace

/// Inserts the rows in `plan.changes.written`, and adds their patches to `patches`. Returns the
/// columns in which it added a masked patch.
ColumnSet insert_rows(Connection& connection, const stored::Walker& walker, const TablePlan& plan,
                      const InsertOptions& options, PatchSet& patches) {
    const TableData& table = plan.table;
    const std::uint64_t row_count = count_rows(plan.changes.written);
    if (row_count == 0) {
        return {};
    }
    std::string column_list = "row_order";
    for (const SqlColumn* column : table.list_columns()) {
        append_list_item(column_list, quote_identifier(column->name));
    }
    // In an empty table, letting SQLite assign the rowids is faster.
    const bool has_row_order = !plan.changes.rewrites_table || !plan.changes.row_orders.empty() ||
                               !options.extra_columns.empty() || table.count_columns() == 0;
    std::string select_list = has_row_order ? "*" : "NULL, *";
    for (const auto& [name, expression] : options.extra_columns) {
        append_list_item(column_list, quote_identifier(name));
        append_list_item(select_list, expression);
    }
    RowEncoder encoder{walker, plan, has_row_order, patches};
    constexpr std::size_t block_bytes = std::size_t{1} << 20U;
    const std::size_t row_bytes =
        encoder.get_column_count() * sizeof(ScalarValue) + table.get_byte_count() / table.row_count;
    // Unlike a plain INSERT, neither conflict clause needs a statement journal.
    RowSourceVtab{connection, encoder, row_count, block_bytes / row_bytes + 1}.execute_insert(
        detail::format_text("INSERT OR {} INTO main.{} ({}) SELECT {} FROM main.{}",
                            options.replaces_rows ? "REPLACE" : "ROLLBACK",
                            quote_identifier(table.name), column_list, select_list,
                            RowSourceVtab::table_name));
    return encoder.take_masked_columns();
}

} // namespace cairn::sqlite
