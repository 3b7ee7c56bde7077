// The implementation of the SQLite test fixtures.
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "database_fixture.hpp"

import cairn.snapshot;

namespace sqlite_test {

cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Dwarf>("Dwarf");
    schema.add<Elf>("Elf");
    schema.add<Position>("Position");
    schema.add<Health>("Health");
    schema.add<Name>("Name");
    schema.add<Inventory>("Inventory");
    schema.add<Sword>("Sword");
    schema.add<Clock>("Clock");
    return schema;
}

void fill_every_archetype(cairn::World& world) {
    for (int bits = 0; bits < 256; ++bits) {
        const cairn::Entity entity = world.create();
        int remaining_bits = bits;
        [&](const auto&... values) {
            (((remaining_bits & 1) != 0 ? world.set(entity, values) : void(), remaining_bits >>= 1),
             ...);
        }(Dwarf{}, Elf{}, Position{}, Health{bits}, Name{}, Inventory{}, Sword{}, Clock{});
    }
}

std::string encode_snapshot(const cairn::World& world, const cairn::Schema& schema) {
    const std::vector<std::byte> bytes = cairn::snapshot::encode(world, schema);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string read_file(const std::filesystem::path& path) {
    std::string bytes(std::filesystem::file_size(path), '\0');
    std::ifstream{path, std::ios::binary}.read(bytes.data(), std::ssize(bytes));
    return bytes;
}

void write_file(const std::filesystem::path& path, const std::string& bytes) {
    // Overwritten in place and then resized, since truncating to zero makes some file systems sync.
    std::ofstream{path, std::ios::app}.close();
    std::ofstream{path, std::ios::binary | std::ios::in} << bytes;
    std::filesystem::resize_file(path, bytes.size());
}

SqlClient::SqlClient(const std::filesystem::path& path) {
    sqlite3* handle = nullptr;
    sqlite3_open(reinterpret_cast<const char*>(path.u8string().c_str()), &handle);
    handle_.reset(handle);
    sqlite3_exec(handle, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
}

std::string SqlClient::operator()(const std::string& sql) const {
    std::vector<std::string> rows;
    const auto add_row = [](void* context, int column_count, char** cells, char**) {
        std::string& row = static_cast<std::vector<std::string>*>(context)->emplace_back();
        for (int index = 0; index < column_count; ++index) {
            row += index == 0 ? "" : "|";
            row += cells[index] == nullptr ? "" : cells[index];
        }
        return 0;
    };
    if (sqlite3_exec(get_handle(), sql.c_str(), add_row, &rows, nullptr) != SQLITE_OK) {
        throw std::runtime_error{sqlite3_errmsg(get_handle()) + (" in " + sql)};
    }
    std::string text;
    for (const std::string& row : rows) {
        text += &row == rows.data() ? row : '\n' + row;
    }
    return text;
}

void EmptyDatabaseFixture::save() {
    cairn::sqlite::save(world, schema, path);
}

cairn::LoadReport EmptyDatabaseFixture::load() {
    cairn::LoadReport report = cairn::sqlite::load(loaded_world, schema, path);
    loaded_world.validate();
    return report;
}

std::string EmptyDatabaseFixture::execute_sql(const std::string& statements) const {
    return SqlClient{path}(statements);
}

bool EmptyDatabaseFixture::loads_equal_world() {
    load();
    return encode_snapshot(loaded_world, schema) == encode_snapshot(world, schema);
}

DatabaseFixture::DatabaseFixture() {
    urist = world.create(Dwarf{}, Name{"Urist"}, Position{0.1F, 2, 3}, Health{}, Inventory{});
    dagna = world.create(Dwarf{}, Name{"Dagna"}, Position{4, 5, 6}, Health{7},
                         Inventory{{}, {{"ale", 2}, {"gold", 30}}});
    borin = world.create(Dwarf{}, Name{"Borin"}, Position{7, 8, 9}, Health{55}, Inventory{});
    elf = world.create(Elf{}, Name{"Lirael"}, Position{-1, 0, 12.5F}, Health{3});
    sword = world.create(Sword{.damage = 12}, Name{"Biter"});
    world.get<Inventory>(urist).items.push_back(sword);
    world.link<cairn::ChildOf>(sword, urist);
    world.set_resource(Clock{1200});
    save();
}

} // namespace sqlite_test
