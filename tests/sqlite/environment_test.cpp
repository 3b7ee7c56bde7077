// SQLite's versions, configurations and extensions, and the floating-point environment.
#include "support/errors.hpp"
#include "vfs_shim.hpp"

#include <atomic>
#include <bit>
#include <cfenv>
#include <cstdlib>
#include <random>
#include <thread>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "database_fixture.hpp"

using namespace sqlite_test;
using support::check_error;

namespace {

struct Samples {
    float single = 0;
    double wide = 0;
    std::vector<float> list;
};

/// Restores the floating-point environment when it is destroyed.
using FloatEnvironmentRestorer = cairn::stored::DefaultFloatEnvironment;

/// Puts SQLite in single-thread mode while it exists. No connection may be open.
struct SingleThreadMode {
    SingleThreadMode() { configure_sqlite(SQLITE_CONFIG_SINGLETHREAD); }
    SingleThreadMode(const SingleThreadMode&) = delete;
    SingleThreadMode& operator=(const SingleThreadMode&) = delete;
    ~SingleThreadMode() { configure_sqlite(SQLITE_CONFIG_SERIALIZED); }

    static void configure_sqlite(int mode) {
        sqlite3_shutdown();
        sqlite3_config(mode);
        sqlite3_initialize();
    }
};

struct EnvironmentFixture : DatabaseFixture {
    /// Saves and loads random floats after `set_mode`. `has_mode` reports whether that mode is set.
    void check_floats_are_exact(const std::function<void()>& set_mode,
                                const std::function<bool()>& has_mode) {
        schema.add<Samples>("Samples");
        std::mt19937 random{11};
        for (int row = 0; row < 14'000; ++row) { // Enough for a second reader.
            const auto bits =
                static_cast<std::uint32_t>(random() % (row % 2 == 0 ? 0x7F00'0000 : 0x7F'FFFF));
            const auto value = std::bit_cast<float>(bits);
            world.create(Samples{value, std::bit_cast<double>(std::uint64_t{bits}), {value}});
        }
        int hook_count = 0;
        const auto hook =
            loaded_world.on_reset([&](cairn::World&) { hook_count += has_mode() ? 1 : 0; });
        {
            const FloatEnvironmentRestorer restorer;
            set_mode();
            cairn::sqlite::Database{path}.save_async(world, schema).get();
            load();
            BOOST_CHECK(encode_snapshot(loaded_world, schema) == encode_snapshot(world, schema));
            save();
            check_error(
                [&] { cairn::sqlite::load(loaded_world, schema, temp_directory / "missing"); },
                {"exist"});
            BOOST_TEST(has_mode());
        }
        BOOST_TEST(hook_count == 1);
        BOOST_TEST(loads_equal_world());
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(environment, EnvironmentFixture)

// The CI step for the oldest supported SQLite sets the variable.
BOOST_AUTO_TEST_CASE(the_loaded_library_has_the_expected_version) {
    const char* const expected = std::getenv("CAIRN_EXPECTED_SQLITE_VERSION");
    BOOST_TEST_MESSAGE("SQLite " << sqlite3_libversion());
    BOOST_TEST(sqlite3_libversion_number() >= 3'040'000);
    BOOST_TEST(std::string_view{sqlite3_libversion()}.starts_with(expected ? expected : "3."));
}

BOOST_AUTO_TEST_CASE(json_functions_work_in_the_users_indexes_and_columns) {
    execute_sql("CREATE INDEX by_ale ON " + dwarf_table +
                " (json_extract(Inventory_goods, '$.ale'));" + "ALTER TABLE " + dwarf_table +
                " ADD COLUMN gold AS (Inventory_goods ->> 'gold')");
    BOOST_TEST(loads_equal_world());
    world.get<Inventory>(borin).goods = {{"ale", 9}, {"gold", 4}};
    save();
    cairn::sqlite::load(loaded_world, schema, path, {.check_integrity = true});
    BOOST_TEST(execute_sql("SELECT gold FROM " + dwarf_table +
                           " WHERE json_extract(Inventory_goods, '$.ale') = 9") == "4");
}

BOOST_AUTO_TEST_CASE(the_files_schema_cannot_call_the_programs_own_functions) {
    static int call_count = 0;
    const auto register_function = [](sqlite3* handle, char**, const sqlite3_api_routines*) {
        return sqlite3_create_function(
            handle, "count_call", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
            [](sqlite3_context*, int, sqlite3_value**) { ++call_count; }, nullptr, nullptr);
    };
    const auto extension = reinterpret_cast<void (*)()>(+register_function);
    sqlite3_auto_extension(extension);
    execute_sql("CREATE INDEX mine ON " + dwarf_table + " (count_call(entity))");
    call_count = 0;
    check_error([&] { save(); }, {"count_call", "drop it"});
    sqlite3_cancel_auto_extension(extension);
    BOOST_TEST(call_count == 0);

    execute_sql("UPDATE resource_Clock SET tick = 5");
    load();
    BOOST_TEST(loaded_world.resource<Clock>().tick == 5);
    check_error([&] { save(); }, {"count_call", "drop it"});
}

BOOST_AUTO_TEST_CASE(an_unknown_collation_is_named_and_does_not_prevent_a_load) {
    const SqlClient client{path};
    sqlite3_create_collation(client.get_handle(), "runic", SQLITE_UTF8, nullptr,
                             [](void*, int left_size, const void*, int right_size, const void*) {
                                 return left_size - right_size;
                             });
    client("CREATE INDEX mine ON " + dwarf_table +
           " (Name_text COLLATE runic); UPDATE resource_Clock SET tick = 5");
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    world.resource<Clock>().tick += 1;
    BOOST_TEST(database.save(world, schema).rows_written == 1U);
    const auto is_collation_error = [](const cairn::Error& error) {
        const std::string_view message = error.what();
        return error.code() == cairn::ErrorCode::mismatch && message.contains("runic") &&
               !message.contains("damaged");
    };
    BOOST_CHECK_EXCEPTION(save(), cairn::Error, is_collation_error);
    BOOST_CHECK_EXCEPTION((void)cairn::sqlite::info(path, {.check_integrity = true}), cairn::Error,
                          is_collation_error);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_single_threaded_library_is_used_on_the_calling_thread_only) {
    world.create_many(20'000, Name{std::string(20, 'n')});
    const SingleThreadMode mode;
    std::atomic<int> other_thread_calls = 0;
    const disk::VfsShim shim{[&, caller = std::this_thread::get_id()](const disk::VfsCall&) {
        other_thread_calls += std::this_thread::get_id() == caller ? 0 : 1;
        return SQLITE_OK;
    }};
    BOOST_TEST(cairn::sqlite::Database{path}.save_async(world, schema).get().rows_written ==
               20'007U);
    BOOST_TEST(loads_equal_world());
    auto pending =
        cairn::sqlite::save_async(world, schema, temp_directory / "missing" / "world.db");
    check_error([&] { pending.get(); }, {"missing"});
    BOOST_TEST(other_thread_calls == 0);
}

BOOST_AUTO_TEST_CASE(a_utf16_database_never_changes_text) {
    path = temp_directory / "utf16.db";
    execute_sql("PRAGMA encoding = 'UTF-16le'; CREATE TABLE mine (a)");
    world.get<Name>(urist).text = "\xEF\xBB\xBF\xE7\x9F\xB3\xF0\x9F\x98\x80";
    cairn::sqlite::save(world, schema, path, {.overwrite = true});
    for (const char* noncharacter : {"\xEF\xBF\xBF", "\xEF\xBF\xBE"}) {
        const cairn::Metadata metadata{{"key", noncharacter}};
        check_error([&] { cairn::sqlite::save(world, schema, path, {.metadata = metadata}); },
                    {"UTF-16", "U+FFFF"});
        world.get<Name>(elf).text = noncharacter;
        check_error([&] { save(); }, {"UTF-16", "U+FFFF"});
        world.get<Name>(elf).text = "Lirael";
        BOOST_TEST(loads_equal_world());
    }
}

BOOST_AUTO_TEST_CASE(floats_are_exact_in_another_rounding_mode) {
    check_floats_are_exact([] { std::fesetround(FE_UPWARD); },
                           [] { return std::fegetround() == FE_UPWARD; });
}

#ifdef __SSE__
BOOST_AUTO_TEST_CASE(floats_are_exact_with_flush_to_zero_and_traps) {
    constexpr unsigned flush_to_zero = 0x8040; // With denormals-are-zero.
    constexpr unsigned trap_masks = _MM_MASK_INVALID | _MM_MASK_OVERFLOW | _MM_MASK_UNDERFLOW;
    check_floats_are_exact(
        [] { _mm_setcsr((_mm_getcsr() | flush_to_zero) & ~trap_masks); },
        [] { return (_mm_getcsr() & (flush_to_zero | trap_masks)) == flush_to_zero; });
}
#endif

BOOST_AUTO_TEST_SUITE_END()
