// Overwrites deleted content that `PRAGMA secure_delete` misses.
//
// Another program, or a save in format 1, may have freed content without that pragma. VACUUM would
// remove it, but cannot run in the save's transaction, and renumbers the rowids of user tables.
// Even with the pragma, SQLite can leave a copy of a row in a page's unallocated region when it
// moves the row between b-tree pages. That copy would outlive the row's deletion.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:secure_delete;

import cairn.schema;
import cairn.sqlite.driver;

namespace cairn::sqlite {

/// Zeroes every page on the free list, by allocating them all to a table and dropping it. This and
/// `overwrite_unused_bytes` need `secure_delete` to be on.
void overwrite_free_pages(Connection& connection) {
    const auto get_free_page_count = [&] {
        return query_integer(connection, "PRAGMA main.freelist_count");
    };
    if (get_free_page_count() == 0) {
        return;
    }
    const std::string table = detail::format_text(
        "main.cairn_zeros_{}", query_integer(connection, "SELECT abs(random() / 2)"));
    // An overflow page starts with the 4-byte number of the next one.
    const std::int64_t page_capacity = query_integer(connection, "PRAGMA main.page_size") - 4;
    constexpr std::int64_t max_pages_per_row = 1024;
    execute_sql(connection, detail::format_text("CREATE TABLE {} (zeros)", table));
    for (std::int64_t page_count = 0; (page_count = get_free_page_count()) > 0;) {
        execute_sql(connection,
                    detail::format_text("INSERT INTO {} VALUES (zeroblob({}))", table,
                                        std::min(page_count, max_pages_per_row) * page_capacity));
    }
    execute_sql(connection, "DROP TABLE " + table);
}

/// Zeroes the unused bytes in the pages of `table` and its indexes, by deleting its rows and
/// inserting them again. It skips a table that cannot be written without an SQLite extension.
void overwrite_unused_bytes(Connection& connection, std::string_view table) {
    std::string columns;
    for (const DeclaredColumn& column : read_declared_columns(connection, table)) {
        if (!column.is_generated) {
            append_list_item(columns, quote_identifier(column.name));
        }
    }
    const std::string source = qualify_name(table);
    const IgnoreCheckConstraintsGuard guard{connection};
    std::optional<Statement> delete_rows;
    std::optional<Statement> insert_rows;
    try {
        execute_sql(connection, detail::format_text(
                                    "CREATE TABLE temp.cairn_copy AS SELECT {} FROM {} NOT INDEXED",
                                    columns, source));
        delete_rows.emplace(connection, "DELETE FROM " + source);
        insert_rows.emplace(
            connection,
            detail::format_text("INSERT OR ROLLBACK INTO {} ({}) SELECT * FROM temp.cairn_copy",
                                source, columns));
    } catch (const Error& error) {
        if (error.code() != ErrorCode::mismatch) {
            throw;
        }
    }
    if (insert_rows) {
        delete_rows->step();
        insert_rows->step();
    }
    execute_sql(connection, "DROP TABLE IF EXISTS temp.cairn_copy");
}

/// While it exists, b-tree pages reach the connection's database file with zeros between their cell
/// pointers and their cell content. It must be destroyed before the connection.
class PageGapEraser : sqlite3_io_methods {
public:
    /// The connection must be in a transaction, which fixes the page size.
    explicit PageGapEraser(Connection& connection)
        : sqlite3_io_methods{*connection.get_file()->pMethods}, file_{connection.get_file()},
          original_methods_{file_->pMethods},
          page_buffer_(
              static_cast<std::size_t>(query_integer(connection, "PRAGMA main.page_size"))),
          has_pointer_maps_{query_integer(connection, "PRAGMA main.auto_vacuum") != 0} {
        // Encryption extensions reserve bytes in each page, and write pages in their own format.
        int reserved_bytes = -1;
        sqlite3_file_control(connection.get_handle(), "main", SQLITE_FCNTL_RESERVE_BYTES,
                             &reserved_bytes);
        is_enabled_ = reserved_bytes == 0 &&
                      query_integer(connection, "PRAGMA main.page_count") < max_page_count;
        xWrite = write_page;
        file_->pMethods = this;
    }
    PageGapEraser(const PageGapEraser&) = delete;
    PageGapEraser& operator=(const PageGapEraser&) = delete;
    ~PageGapEraser() { file_->pMethods = original_methods_; }

private:
    // A b-tree page starts with its type. An overflow or free-list page starts with a big-endian
    // page number, whose first byte is below every type in a file of up to twice this page count.
    static constexpr std::int64_t max_page_count = 1 << 24;
    enum PageType : unsigned char { index_interior = 2, index_leaf = 10, table_leaf = 13 };

    static int write_page(sqlite3_file* file, const void* data, int size,
                          sqlite3_int64 offset) noexcept {
        const auto& self = static_cast<const PageGapEraser&>(*file->pMethods);
        const std::span bytes{static_cast<const unsigned char*>(data),
                              static_cast<std::size_t>(size)};
        self.is_enabled_ =
            self.is_enabled_ && offset < max_page_count * std::ssize(self.page_buffer_);
        if (self.is_enabled_ && bytes.size() == self.page_buffer_.size() && offset % size == 0) {
            const std::span gap = self.find_gap(bytes);
            if (std::ranges::any_of(gap, [](unsigned char value) { return value != 0; })) {
                std::ranges::copy(bytes, self.page_buffer_.begin());
                std::fill_n(self.page_buffer_.begin() + (gap.data() - bytes.data()), gap.size(), 0);
                data = self.page_buffer_.data();
            }
        }
        return self.original_methods_->xWrite(file, data, size, offset);
    }

    /// Returns the unallocated region of `page`, or an empty span if its type holds no values.
    [[nodiscard]] std::span<const unsigned char>
    find_gap(std::span<const unsigned char> page) const {
        // A pointer-map page can start with the same byte as an index's interior page.
        const bool is_interior = page[0] == index_interior && !has_pointer_maps_;
        if (!is_interior && page[0] != index_leaf && page[0] != table_leaf) {
            return {};
        }
        const auto read_uint16 = [&](std::size_t offset) {
            return std::size_t{page[offset]} << 8U | page[offset + 1];
        };
        const std::size_t cell_count = read_uint16(3);
        const std::size_t begin = (is_interior ? 12 : 8) + 2 * cell_count;
        const std::size_t end = read_uint16(5) == 0 ? 65536 : read_uint16(5);
        if (begin > end || end > page.size()) {
            return {};
        }
        return page.subspan(begin, end - begin);
    }

    sqlite3_file* file_;
    const sqlite3_io_methods* original_methods_;
    // SQLite holds a const pointer to this object.
    mutable std::vector<unsigned char> page_buffer_;
    mutable bool is_enabled_ = false;
    bool has_pointer_maps_;
};

} // namespace cairn::sqlite
