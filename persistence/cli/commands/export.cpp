// `cairn export`: writes a table of a database as CSV.
module;

#include <filesystem>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

module cairn.cli;

import cairn.schema;
import :csv_enable_bits;
import :csv_formatting;
import :csv_records;
import :csv_special_reals;
import :csv_table;
import :edit_transaction;
import :text;

namespace cairn::cli {
namespace {

namespace fs = std::filesystem;

void check_csv_output_path(const fs::path& path, bool force) {
    using stored::FileKind;
    const FileKind kind = stored::get_file_kind(path);
    const std::string name = stored::quote_path(path);
    if (kind == FileKind::missing) {
        return;
    }
    if (kind != FileKind::empty && kind != FileKind::other) {
        detail::fail(ErrorCode::wrong_file, "cannot write CSV to {}: it is {}", name,
                     stored::describe_file_kind(kind));
    }
    if (!force) {
        detail::fail(ErrorCode::io, "{} already exists; pass --force to replace it", name);
    }
}

std::string format_csv_table(const csv::TableContents& table, bool decimal_comma) {
    const char delimiter = decimal_comma ? ';' : ',';
    std::string text{csv::byte_order_mark};
    const auto append_record = [&](std::string row_order, std::vector<std::string> fields,
                                   std::string source) {
        if (table.kind != csv::TableKind::view) {
            fields.insert(fields.begin(), std::move(row_order));
        }
        fields.push_back(std::move(source));
        text += csv::format_record(std::move(fields), delimiter);
    };
    std::vector<std::string> names;
    names.reserve(table.columns.size());
    for (const csv::TableColumn& column : table.columns) {
        names.push_back(csv::format_name(column.name));
    }
    append_record("row_order", std::move(names), std::string{csv::source_column_name});
    for (const csv::TableRow& row : table.rows) {
        std::vector<std::string> fields;
        for (const auto& [value, column] : std::views::zip(row.values, table.columns)) {
            fields.push_back(csv::format_value(value, column, decimal_comma ? ',' : '.'));
        }
        append_record(csv::format_value(row.row_order, {}, '.'), std::move(fields),
                      csv::format_name(table.name));
    }
    return text;
}

} // namespace

void export_csv(const fs::path& save_path, const std::string& table_name, const fs::path& csv_path,
                const ExportOptions& options) {
    check_csv_output_path(csv_path, options.force);
    const csv::TableContents table = [&] {
        csv::EditTransaction transaction{save_path, csv::EditTransaction::Access::read};
        csv::TableContents contents = csv::read_table(transaction, save_path, table_name);
        csv::read_special_reals(contents, save_path);
        csv::read_enable_bits(transaction, contents);
        csv::remove_unused_enable_columns(contents);
        return contents;
    }();
    write_file(csv_path, format_csv_table(table, options.decimal_comma));
    print_line(detail::format_text("Wrote {}: {} of {}", stored::quote_path(csv_path),
                                   detail::format_count(table.rows.size(), "row", "rows", ","),
                                   stored::quote_name(table.name)));
}

} // namespace cairn::cli
