// `cairn import`: one transaction on the save itself. Before it commits, the library loads a
// temporary copy that has its changes, so no other program ever sees a save that does not load.
module;

#include <boost/algorithm/string/join.hpp>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>
#include <random>
#include <ranges>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

module cairn.cli;

import cairn.schema;
import cairn.sqlite.driver;
import :csv_changes;
import :csv_document;
import :csv_enable_bits;
import :csv_formatting;
import :csv_parsing;
import :csv_records;
import :csv_special_reals;
import :csv_table;
import :edit_transaction;
import :save_file;
import :text;

namespace cairn::cli {
namespace {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
    std::ifstream file{path, std::ios::binary};
    if (!file || fs::is_directory(path)) {
        throw Error{ErrorCode::io, std::generic_category().message(file ? EISDIR : errno)};
    }
    return {std::istreambuf_iterator<char>{file}, {}};
}

/// A new directory that only its owner can read, and that is removed with its contents.
class TemporaryDirectory {
public:
    TemporaryDirectory() {
        do {
            path_ = fs::temp_directory_path() /
                    detail::format_text("cairn-import-{}", std::random_device{}());
        } while (!fs::create_directory(path_));
        fs::permissions(path_, fs::perms::owner_all);
    }
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
    ~TemporaryDirectory() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    [[nodiscard]] const fs::path& get_path() const { return path_; }

private:
    fs::path path_;
};

/// Removes the start of `text`, up to the end of the first `marker`. False if there is none.
bool skip_past(std::string_view& text, std::string_view marker) {
    const std::size_t index = text.find(marker);
    if (index != std::string_view::npos) {
        text.remove_prefix(index + marker.size());
    }
    return index != std::string_view::npos;
}

class Importer {
public:
    Importer(csv::EditTransaction& transaction, const csv::TableContents& table)
        : transaction_{transaction}, table_{table} {}

    /// Writes `changes`, checks the result and commits it, or throws and changes nothing.
    void apply_changes(const csv::TableChanges& changes, MissingRows missing_rows) {
        // A view's other entities keep their values, since a view has no rows of its own.
        if (table_.kind != csv::TableKind::view && missing_rows != MissingRows::keep) {
            delete_rows(changes.missing_rows, missing_rows);
        }
        for (const csv::RowChange& change : changes.rows) {
            try {
                write_row(change);
            } catch (const Error& error) {
                if (error.code() != ErrorCode::mismatch) {
                    throw;
                }
                csv::throw_line_error(change.line_number, error.what());
            }
        }
        csv::write_enable_bits(transaction_, enable_changes_);
        if (updated_count_ + inserted_count_ + deleted_count_ > 0) {
            validate_changes();
            transaction_.execute_sql("COMMIT");
        }
    }

    [[nodiscard]] std::string format_summary() const {
        return detail::format_text("{} changed, {} added, {} deleted",
                                   detail::format_count(updated_count_, "row", "rows", ","),
                                   detail::group_digits(inserted_count_),
                                   detail::group_digits(deleted_count_));
    }

private:
    [[nodiscard]] std::string get_sql_table(std::size_t index) const {
        return "main." + sqlite::quote_identifier(table_.sql_tables[index]);
    }

    void delete_rows(const std::vector<const csv::TableRow*>& rows, MissingRows missing_rows) {
        if (!rows.empty() && missing_rows == MissingRows::error) {
            std::string first = detail::format_text("row_order {}", rows[0]->row_order);
            for (std::size_t index = 0; index < table_.key_column_count; ++index) {
                const csv::TableColumn& column = table_.columns[index];
                const std::string id = csv::format_value(rows[0]->values[index], column, '.');
                first += id.empty() ? "" : detail::format_text(", {} {}", column.name, id);
            }
            csv::throw_input_error(detail::format_text(
                "the file lacks {} of {}, starting at {}; pass --missing-rows=delete or "
                "--missing-rows=keep",
                detail::format_count(rows.size(), "row", "rows", ","),
                stored::quote_name(table_.name), first));
        }
        for (const csv::TableRow* row : rows) {
            transaction_.execute_sql(detail::format_text("DELETE FROM {} WHERE row_order = {}",
                                                         get_sql_table(0), row->row_order));
            ++deleted_count_;
        }
    }

    void write_row(const csv::RowChange& change) {
        std::vector<std::string> names;
        csv::SqlRow values;
        for (const auto& [column, value] : std::views::zip(change.columns, change.values)) {
            if (column->enable_view.empty()) {
                names.push_back(sqlite::quote_identifier(column->sql_name));
                values.push_back(value);
            }
        }
        const std::vector<std::string> parameters(names.size(), "?");
        const std::string name_list = boost::join(names, ", ");
        const std::string parameter_list = boost::join(parameters, ", ");
        // OR ABORT, because a user's constraint may say REPLACE or IGNORE, and so lose a row.
        if (change.row == nullptr) {
            transaction_.execute_sql(
                detail::format_text("INSERT OR ABORT INTO {} {}", get_sql_table(0),
                                    names.empty() ? "DEFAULT VALUES"
                                                  : detail::format_text("({}) VALUES ({})",
                                                                        name_list, parameter_list)),
                values);
            record_row(change, 0, transaction_.get_last_row_id());
            ++inserted_count_;
            return;
        }
        record_row(change, change.row->sql_table_index, change.row->row_order);
        if (!names.empty()) {
            transaction_.execute_sql(
                detail::format_text("UPDATE OR ABORT {} SET ({}) = ({}) WHERE row_order = {}",
                                    get_sql_table(change.row->sql_table_index), name_list,
                                    parameter_list, change.row->row_order),
                values);
        }
        updated_count_ += change.columns.empty() ? 0U : 1U;
    }

    /// Records the line number and the enable bits of `change`, whose row is now known.
    void record_row(const csv::RowChange& change, std::size_t table_index, std::int64_t row_order) {
        line_numbers_[{table_index, row_order}] = change.line_number;
        for (const auto& [column, value] : std::views::zip(change.columns, change.values)) {
            const bool is_enabled = value == csv::SqlValue{1};
            if (!column->enable_view.empty() && (change.row != nullptr || !is_enabled)) {
                enable_changes_.push_back(
                    {column, table_.sql_tables[table_index], row_order, is_enabled});
            }
        }
    }

    void validate_changes() const {
        const TemporaryDirectory directory;
        const fs::path path = directory.get_path() / "import.db";
        transaction_.write_copy(path);
        {
            // The loader recognizes an edit by SQLite's commit counter, so the copy needs a commit.
            csv::EditTransaction copy{path, csv::EditTransaction::Access::write};
            copy.execute_sql("UPDATE main.cairn_format SET token = ~token");
            copy.execute_sql("COMMIT");
        }
        try {
            const SaveFile save{path};
        } catch (const Error& error) {
            std::string_view reason = error.what();
            skip_past(reason, stored::quote_path(path) + ": ");
            rethrow_at_line(reason);
            if (table_.kind == csv::TableKind::relation) {
                rethrow_at_link(reason);
            }
            detail::fail(error.code(), "the save would not load: {}", reason);
        }
    }

    /// If the loader's message names a link that came from the file, throws it for that line.
    void rethrow_at_link(std::string_view message) const {
        const auto format_end = [](const csv::SqlValue& id) {
            return detail::format_entity(
                Entity::from_id(static_cast<std::uint64_t>(std::get<std::int64_t>(id))));
        };
        for (const csv::SqlRow& link :
             transaction_.execute_sql("SELECT row_order, CAST(coalesce(source, 0) AS INTEGER), "
                                      "CAST(coalesce(target, 0) AS INTEGER) FROM " +
                                      get_sql_table(0))) {
            const auto line = line_numbers_.find({0, std::get<std::int64_t>(link[0])});
            if (line != line_numbers_.end() &&
                message.contains(detail::format_text("from {} to {} ", format_end(link[1]),
                                                     format_end(link[2])))) {
                csv::throw_cell_error(line->second, "target", message);
            }
        }
    }

    /// If the loader's message names a row that came from the file, throws it for that line.
    void rethrow_at_line(std::string_view message) const {
        for (std::size_t index = 0; index < table_.sql_tables.size(); ++index) {
            std::string_view rest = message;
            if (!skip_past(rest,
                           "table " + stored::quote_name(table_.sql_tables[index]) + ", row ")) {
                continue;
            }
            const std::optional<std::int64_t> row_order =
                csv::parse_number<std::int64_t>(rest.substr(0, rest.find_first_of(" ,:")));
            const auto line =
                row_order ? line_numbers_.find({index, *row_order}) : line_numbers_.end();
            if (line == line_numbers_.end()) {
                return;
            }
            for (const csv::TableColumn& column : table_.columns) {
                if (skip_past(rest, ", column " + stored::quote_name(column.sql_name) + ": ")) {
                    csv::throw_cell_error(line->second, column.name, rest);
                }
            }
            csv::throw_line_error(line->second, message);
        }
    }

    csv::EditTransaction& transaction_;
    const csv::TableContents& table_;
    /// The line of each row of the file, by SQL table index and `row_order`.
    std::map<std::pair<std::size_t, std::int64_t>, std::size_t> line_numbers_;
    std::vector<csv::EnableChange> enable_changes_;
    std::size_t updated_count_ = 0;
    std::size_t inserted_count_ = 0;
    std::size_t deleted_count_ = 0;
};

} // namespace

void import_csv(const fs::path& save_path, const std::string& table_name, const fs::path& csv_path,
                MissingRows missing_rows) {
    try {
        const std::string text = read_file(csv_path);
        csv::EditTransaction transaction{save_path, csv::EditTransaction::Access::write};
        csv::TableContents table = csv::read_table(transaction, save_path, table_name);
        csv::read_special_reals(table, save_path);
        csv::read_enable_bits(transaction, table);
        Importer importer{transaction, table};
        const csv::Document document = csv::DocumentReader{text, table}.read_document();
        importer.apply_changes(csv::ChangeFinder{table, document}.find_changes(), missing_rows);
        print_line(detail::format_text("Imported {} into {}: {}", stored::quote_path(csv_path),
                                       stored::quote_name(table.name), importer.format_summary()));
    } catch (...) {
        stored::rethrow_with_path("import", csv_path);
    }
}

} // namespace cairn::cli
