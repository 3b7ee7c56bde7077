// Locks, journals, unfinished first saves and read-only directories. POSIX only.
#include "child_process.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "vfs_shim.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <format>
#include <thread>

#include "database_fixture.hpp"

import cairn.snapshot;

using namespace sqlite_test;
using support::check_error;
namespace fs = std::filesystem;

namespace {

/// Whether another process sees a lock on `path`.
bool is_locked(const fs::path& path) {
    return support::evaluate_in_child([&] {
        struct flock request{};
        request.l_type = F_WRLCK;
        return fcntl(open(path.c_str(), O_RDWR), F_GETLK, &request) == 0 &&
               request.l_type != F_UNLCK;
    });
}

struct FileSafetyFixture : DatabaseFixture {
    /// Makes each snapshot call on `database`. Returns how many rejected it as a database.
    int count_snapshot_rejections(const fs::path& database) {
        int rejection_count = 0;
        for (const auto& call : std::initializer_list<std::function<void()>>{
                 [&] { (void)cairn::snapshot::info(database); },
                 [&] { cairn::snapshot::load(loaded_world, schema, database); },
                 [&] { cairn::snapshot::merge(loaded_world, schema, database); },
                 [&] { cairn::snapshot::save(loaded_world, schema, database, {.backups = 1}); }}) {
            try {
                call();
            } catch (const cairn::Error& error) {
                rejection_count +=
                    std::string_view{error.what()}.contains("SQLite database") ? 1 : 0;
            }
        }
        return rejection_count;
    }

    /// Leaves the partial file and the hot journal of a first save that was killed.
    void kill_first_save() {
        fs::remove(path);
        const int status = support::wait_for_child(support::start_child([&] {
            const disk::VfsShim shim{[](const disk::VfsCall& call) {
                return call.kind == disk::VfsCall::Kind::remove ? raise(SIGKILL) : SQLITE_OK;
            }};
            save();
        }));
        BOOST_REQUIRE(WIFSIGNALED(status));
        BOOST_REQUIRE_EQUAL(list_files(), "world.db world.db-journal");
    }

    /// Evaluates `predicate` in a process that cannot write to the directory.
    bool evaluate_in_read_only_directory(const std::function<bool()>& predicate) const {
        constexpr uid_t unprivileged_user = 65534;
        for (const fs::directory_entry& entry : fs::directory_iterator{temp_directory.path()}) {
            fs::permissions(entry, fs::perms{0644});
        }
        fs::permissions(temp_directory.path(), fs::perms{0555});
        const bool result = support::evaluate_in_child(
            [&] { return (getuid() != 0 || setuid(unprivileged_user) == 0) && predicate(); });
        fs::permissions(temp_directory.path(), fs::perms::owner_all);
        return result;
    }

    [[nodiscard]] std::string list_files() const {
        return support::list_directory(temp_directory.path());
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(file_safety, FileSafetyFixture)

BOOST_AUTO_TEST_CASE(no_call_releases_the_lock_of_the_programs_own_connection) {
    fs::create_symlink(path, temp_directory / "symlink");
    fs::create_hard_link(path, temp_directory / "hard_link");
    const SqlClient client{path};
    for (const char* begin : {"BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM Health"}) {
        client(begin);
        for (const fs::path& alias :
             {path, temp_directory / "symlink", temp_directory / "hard_link", fs::relative(path)}) {
            BOOST_TEST_INFO_SCOPE(std::format("{} through {}", begin, alias.string()));
            BOOST_TEST(count_snapshot_rejections(alias) == 4);
            BOOST_CHECK(cairn::stored::get_file_kind(alias) == cairn::stored::FileKind::database);
            check_error([&] { cairn::sqlite::save(world, schema, alias, {.busy_timeout = {}}); },
                        {"another program holds", "lock"});
            BOOST_TEST(is_locked(path));
        }
        client("COMMIT");
        BOOST_TEST(!is_locked(path));
    }
}

BOOST_AUTO_TEST_CASE(a_snapshot_does_not_use_a_database_as_its_temporary_file) {
    fs::rename(path, temp_directory / "slot.saving");
    path = temp_directory / "slot.saving";
    check_error([&] { cairn::snapshot::save(world, schema, temp_directory / "slot"); },
                {"slot.saving", "SQLite database"});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_database_without_a_header_keeps_its_lock_and_is_not_replaced) {
    fs::remove(path);
    const SqlClient client{path};
    client("BEGIN EXCLUSIVE; CREATE TABLE notes (text)");
    BOOST_REQUIRE(fs::is_empty(path));
    BOOST_TEST(count_snapshot_rejections(path) == 4);
    BOOST_TEST(is_locked(path));
}

BOOST_AUTO_TEST_CASE(a_background_save_keeps_its_lock_while_another_thread_reads_the_path) {
    fs::create_hard_link(path, temp_directory / "hard_link");
    std::atomic<bool> is_writing = false;
    std::atomic<bool> may_continue = false;
    const disk::VfsShim shim{[&](const disk::VfsCall& call) {
        if (call.kind == disk::VfsCall::Kind::write && call.file.ends_with(".db")) {
            is_writing = true;
            is_writing.notify_one();
            may_continue.wait(false);
        }
        return SQLITE_OK;
    }};
    auto pending = cairn::sqlite::save_async(world, schema, path);
    is_writing.wait(false);
    check_error([&] { (void)cairn::snapshot::info(path); }, {"SQLite database"});
    BOOST_TEST(count_snapshot_rejections(temp_directory / "hard_link") == 4);
    BOOST_TEST(is_locked(path));
    may_continue = true;
    may_continue.notify_one();
    pending.get();
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_rename_during_a_call_releases_no_lock) {
    cairn::snapshot::save(world, schema, temp_directory / "snapshot");
    const SqlClient client{path};
    client("BEGIN EXCLUSIVE");
    const auto count_descriptors = [] {
        return std::distance(fs::directory_iterator{"/dev/fd"}, {});
    };
    [[maybe_unused]] const auto initial_descriptor_count = count_descriptors();
    {
        const std::jthread renamer{[&](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                for (const char* source : {"snapshot", "world.db"}) {
                    fs::create_hard_link(temp_directory / source, temp_directory / "next");
                    fs::rename(temp_directory / "next", temp_directory / "slot");
                }
            }
        }};
        for (int read_count = 0, rejection_count = 0; read_count < 200 || rejection_count < 200;) {
            try {
                BOOST_REQUIRE(cairn::snapshot::info(temp_directory / "slot").entities ==
                              world.size());
                ++read_count;
            } catch (const cairn::Error&) {
                ++rejection_count;
            }
        }
    }
    BOOST_TEST(is_locked(path));
#ifdef __linux__
    BOOST_TEST(count_descriptors() == initial_descriptor_count);
#endif
}

BOOST_AUTO_TEST_CASE(a_first_save_that_fails_at_the_nth_write_leaves_no_file) {
    world.create_many(300, Name{std::string(100, 'n')});
    for (const int error_code : {SQLITE_FULL, SQLITE_IOERR}) {
        std::size_t nth = 1;
        for (;; ++nth) {
            fs::remove(path);
            const disk::VfsShim shim{
                [&, call_count = std::size_t{0}](const disk::VfsCall& call) mutable {
                    const bool can_fail =
                        call.kind == disk::VfsCall::Kind::write ||
                        (error_code == SQLITE_IOERR && call.kind == disk::VfsCall::Kind::truncate);
                    return can_fail && ++call_count >= nth ? error_code : SQLITE_OK;
                }};
            try {
                save();
                break;
            } catch (const cairn::Error&) {
                BOOST_CHECK_MESSAGE(list_files().empty(),
                                    "write " << nth << " left " << list_files());
            }
        }
        BOOST_TEST(nth > 10U);
    }
}

BOOST_AUTO_TEST_CASE(a_first_save_beyond_the_file_size_limit_leaves_the_path_usable) {
    fs::remove(path);
    world.create_many(12'000, Name{std::string(1000, 'n')}); // More than SQLite's page cache.
    BOOST_TEST(support::evaluate_in_child([&] {
        const rlimit limit{1U << 20U, 1U << 20U};
        setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, SIG_IGN);
        try {
            save();
        } catch (const cairn::Error&) {
            cairn::snapshot::save(cairn::World{}, schema, path);
            return true;
        }
        return false;
    }));
    BOOST_TEST(list_files() == "world.db");
    BOOST_TEST(cairn::snapshot::info(path).entities == 0U);
}

BOOST_AUTO_TEST_CASE(a_stale_journal_is_never_applied_to_a_snapshot) {
    kill_first_save();
    const std::string journal = read_file(temp_directory / "world.db-journal");
    fs::remove(path);
    cairn::snapshot::save(world, schema, path);
    BOOST_TEST(list_files() == "world.db");

    write_file(temp_directory / "world.db-journal", journal);
    check_error([&] { load(); }, {"Cairn snapshot"});
    check_error([&] { save(); }, {"Cairn snapshot"});
    BOOST_CHECK(read_file(path) == encode_snapshot(world, schema));
}

BOOST_AUTO_TEST_CASE(a_snapshot_that_is_named_like_a_journal_is_not_removed) {
    cairn::snapshot::save(world, schema, temp_directory / "hero-journal");
    cairn::snapshot::save(world, schema, temp_directory / "hero");
    BOOST_TEST(list_files() == "hero hero-journal world.db");
}

BOOST_AUTO_TEST_CASE(a_save_succeeds_after_a_killed_first_save) {
    kill_first_save();
    cairn::sqlite::Database{path}.save(world, schema);
    BOOST_TEST(list_files() == "world.db");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_wal_database_loads_from_a_read_only_directory) {
    world.create_many(20'000, Health{});
    fs::remove(path);
    path = temp_directory / "odd ?#%41 name.db";
    save();
    execute_sql("PRAGMA journal_mode = WAL");
    BOOST_TEST(evaluate_in_read_only_directory([&] {
        cairn::sqlite::Database{path}.load(loaded_world, schema, {.check_integrity = true});
        return loads_equal_world() && cairn::sqlite::info(path).entities == world.size();
    }));
}

BOOST_AUTO_TEST_CASE(a_log_in_a_read_only_directory_is_never_ignored) {
    const SqlClient client{path};
    client("PRAGMA journal_mode = WAL; UPDATE Health SET points = 1");
    fs::copy_file(path, temp_directory / "copy.db");
    fs::copy_file(temp_directory / "world.db-wal", temp_directory / "copy.db-wal");
    BOOST_TEST(evaluate_in_read_only_directory([&] {
        try {
            cairn::sqlite::load(loaded_world, schema, temp_directory / "copy.db");
        } catch (const cairn::Error& error) {
            return std::string_view{error.what()}.contains("read-only directory");
        }
        return false;
    }));
}

BOOST_AUTO_TEST_CASE(a_path_beyond_sqlites_limit_is_reported_as_too_long) {
    const fs::path directory =
        fs::canonical(temp_directory.path()) / std::string(200, 'a') / std::string(200, 'b');
    fs::create_directories(directory);
    path = directory / std::string(504 - directory.native().size() - 1, 'c');
    save();
    BOOST_TEST(loads_equal_world());
    const fs::path longest_path = path;
    fs::rename(longest_path, path += "c");
    check_error([&] { load(); }, {"too long", "505 bytes", "504"});
    check_error([&] { save(); }, {"too long", "505 bytes", "504"});
}

BOOST_AUTO_TEST_SUITE_END()
