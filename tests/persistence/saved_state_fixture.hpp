// A world that is saved in every way, for the tests of enable bits and links. Include this last.
#pragma once

#include "support/errors.hpp"
#include "support/temporary_directory.hpp"

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "sqlite/database_fixture.hpp"

import cairn.history;
import cairn.snapshot;

struct SavedStateFixture : sqlite_test::EmptyDatabaseFixture {
    /// Passes `world` through each kind of save, and calls `check` with each result.
    void check_every_save(const std::function<void(cairn::World&)>& check) {
        const auto check_copy = [&](const char* name, const std::function<void()>& fill_copy) {
            BOOST_TEST_INFO_SCOPE(name);
            loaded_world = cairn::World{{.chunk_bytes = 1024, .min_entities_per_chunk = 3}};
            fill_copy();
            loaded_world.validate();
            BOOST_TEST(cairn::snapshot::hash(loaded_world, schema) ==
                       cairn::snapshot::hash(world, schema));
            check(loaded_world);
        };
        const std::filesystem::path snapshot_path = temp_directory / "world.cairn";
        check_copy("snapshot", [&] {
            cairn::snapshot::save_async(world, schema, snapshot_path, {.compress = true}).get();
            cairn::snapshot::load(loaded_world, schema, snapshot_path);
        });
        check_copy("database", [&] {
            cairn::sqlite::save_async(world, schema, path).get();
            load();
        });
        check_copy("checkpoint",
                   [&] { cairn::restore(loaded_world, cairn::checkpoint(world, schema)); });
        check_copy("unknown types", [&] {
            cairn::Schema opaque_schema;
            opaque_schema.keep_unknown();
            cairn::World opaque;
            cairn::snapshot::load(opaque, opaque_schema, snapshot_path);
            cairn::restore(opaque, cairn::checkpoint(opaque, opaque_schema));
            cairn::sqlite::save(opaque, opaque_schema, path);
            load();
        });
    }

    /// Loads `world` into `loaded_world` under `new_schema` from each format, and calls `check`.
    void check_migration(const cairn::Schema& new_schema, const std::function<void()>& check) {
        cairn::snapshot::decode(loaded_world, new_schema, cairn::snapshot::encode(world, schema));
        loaded_world.validate();
        check();
        save();
        cairn::sqlite::load(loaded_world, new_schema, path);
        loaded_world.validate();
        check();
    }

    /// Checks that a load after `sql` throws a message with `fragments`, and changes nothing.
    void check_edit_fails(const std::string& sql,
                          std::initializer_list<std::string_view> fragments) {
        save();
        load();
        execute_sql(sql);
        support::check_error([&] { load(); }, fragments);
        BOOST_TEST(cairn::snapshot::hash(loaded_world, schema) ==
                   cairn::snapshot::hash(world, schema));
    }
};
