#include "sql.hpp"

#include <sqlite3.h>

#include <array>
#include <iomanip>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

constexpr const char* richest_query = "SELECT entity, gold, points, x, y FROM Pickaxe\n"
                                      "  JOIN Health USING (entity) JOIN Position USING (entity)\n"
                                      "  ORDER BY gold DESC, entity LIMIT 3";

constexpr std::array suggestions{
    "SELECT archetype, count(*) FROM cairn_entities GROUP BY archetype;",
    "SELECT count(*), avg(points) FROM Resting JOIN Health USING (entity);",
    "SELECT name, value AS item FROM Hero, json_each(inventory);",
    "UPDATE Hero SET inventory = json_insert(inventory, '$[#]', 'sword') WHERE name = 'Urist';",
    "UPDATE Health SET points = 1 WHERE entity = 2;",
    "INSERT INTO archetype_Elf_Health_Position_Velocity (Position_x) VALUES (12.5);"};

int print_row(void* rows, int columns, char** cells, char** names) {
    const auto print = [columns](char** texts) {
        for (int column = 0; column < columns; ++column) {
            std::cout << std::setw(12) << (texts[column] != nullptr ? texts[column] : "NULL");
        }
        std::cout << '\n';
    };
    if ((*static_cast<int*>(rows))++ == 0) {
        print(names);
    }
    print(cells);
    return SQLITE_OK;
}

} // namespace

void print_sql(const std::filesystem::path& database) {
    sqlite3* opened = nullptr;
    const std::u8string path = database.u8string();
    const int code = sqlite3_open_v2(reinterpret_cast<const char*>(path.c_str()), &opened,
                                     SQLITE_OPEN_READONLY, nullptr);
    const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db{opened, sqlite3_close};

    std::cout << "\nThe richest dwarves, from the database alone:\n  " << richest_query << ";\n";
    int rows = 0;
    if (code != SQLITE_OK ||
        sqlite3_exec(opened, richest_query, print_row, &rows, nullptr) != SQLITE_OK) {
        throw std::runtime_error{sqlite3_errmsg(opened)};
    }

    std::cout << "\nTry more. The game loads whatever you change:\n  ./run sqlite3 -box "
              << database << '\n';
    for (const char* statement : suggestions) {
        std::cout << "    " << statement << '\n';
    }
}
