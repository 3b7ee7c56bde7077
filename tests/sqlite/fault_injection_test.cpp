// After any fault during a save, the file loads as either the previous world or the new one.
#include "support/allocations.hpp"
#include "support/errors.hpp"
#include "vfs_shim.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

#ifndef _WIN32
#include "child_process.hpp"

#include <sys/resource.h>
#endif

#include "database_fixture.hpp"

using namespace sqlite_test;
using disk::VfsCall;
namespace fs = std::filesystem;

namespace {

/// A save on disk, and a world that has since changed its rows, its tables and its views.
struct FaultInjectionFixture : EmptyDatabaseFixture {
    FaultInjectionFixture() {
        path = fs::canonical(temp_directory.path()) / "world.db";
        const std::vector<cairn::Entity> entities =
            world.create_many(200, Name{std::string(30, 'n')});
        const cairn::Entity elf = world.create(Elf{});
        save();
        old_file = read_file(path);
        old_world = encode_snapshot(world, schema);
        world.get<Name>(entities[3]).text = "changed";
        world.destroy(elf);
        world.create_many(300, Health{});
        new_world = encode_snapshot(world, schema);
    }

    void restore_old_file() {
        fs::remove(get_journal_path());
        write_file(path, old_file);
    }

    [[nodiscard]] fs::path get_journal_path() const { return fs::path{path} += "-journal"; }

    /// Loads the file, and returns a snapshot of the loaded world.
    std::string load_snapshot() {
        cairn::sqlite::load(loaded_world, schema, path, {.check_integrity = true});
        return encode_snapshot(loaded_world, schema);
    }

    void check_old_or_new_world() {
        if (fs::exists(get_journal_path()) || read_file(path) != old_file) {
            const std::string snapshot = load_snapshot();
            BOOST_REQUIRE(snapshot == old_world || snapshot == new_world);
        }
        BOOST_REQUIRE_LE(std::distance(fs::directory_iterator{temp_directory.path()}, {}), 2);
    }

    /// Calls `attempt_save` with N = 1, 2 and so on, until it returns false because no fault
    /// occurred. It must save through the given database, which must be able to save again
    /// afterwards.
    void
    for_each_fault(const char* description,
                   const std::function<bool(cairn::sqlite::Database&, std::size_t)>& attempt_save) {
        std::size_t fault_count = 0;
        for (const bool is_incremental : {false, true}) {
            for (std::size_t nth = 1;; ++nth, ++fault_count) {
                BOOST_TEST_INFO_SCOPE(description << ' ' << nth
                                                  << (is_incremental ? ", incremental" : ""));
                restore_old_file();
                cairn::sqlite::Database database{path};
                if (is_incremental) {
                    database.load(loaded_world, schema);
                }
                if (!attempt_save(database, nth)) {
                    break;
                }
                check_old_or_new_world();
                // There are thousands of faults, and those after the first 100 are mostly
                // equivalent.
                if (nth < 100 || nth % 16 == 0) {
                    database.save(world, schema);
                    BOOST_REQUIRE(load_snapshot() == new_world);
                }
            }
        }
        BOOST_TEST(fault_count > 10U);
        BOOST_TEST_MESSAGE(fault_count << " faults: " << description);
    }

    /// Saves, and checks that it either reports an I/O or allocation error, or writes the world.
    void check_save_outcome(cairn::sqlite::Database& database,
                            const std::function<void()>& stop_injection) {
        try {
            database.save(world, schema);
        } catch (const cairn::Error& error) {
            stop_injection();
            BOOST_REQUIRE_MESSAGE(error.code() == cairn::ErrorCode::io, error.what());
            BOOST_REQUIRE(std::string{error.what()}.contains("world.db"));
            return;
        } catch (const std::bad_alloc&) {
            return stop_injection();
        }
        stop_injection();
        BOOST_REQUIRE(load_snapshot() == new_world);
    }

    /// Simulates power failures after each prefix of `calls`, and counts those that leave neither
    /// save.
    std::size_t count_corrupting_power_failures(const std::vector<VfsCall>& calls,
                                                int trial_count) {
        std::mt19937 random{13};
        std::size_t corrupt_count = 0;
        std::size_t failure_count = 0;
        for (std::size_t call_count = 0; call_count <= calls.size(); ++call_count) {
            for (int iteration = 0; iteration < trial_count; ++iteration, ++failure_count) {
                fs::remove(get_journal_path());
                for (const auto& [name, bytes] : disk::simulate_power_failure(
                         {{path.string(), old_file}}, std::span{calls}.first(call_count), random)) {
                    write_file(name, bytes);
                }
                try {
                    const std::string snapshot = load_snapshot();
                    corrupt_count += snapshot == new_world ||
                                             (snapshot == old_world && call_count < calls.size())
                                         ? 0U
                                         : 1U;
                } catch (const cairn::Error&) {
                    ++corrupt_count;
                }
            }
        }
        BOOST_TEST_MESSAGE(failure_count << " power failures, of which " << corrupt_count
                                         << " corrupted the save");
        return corrupt_count;
    }

    std::function<int(const VfsCall&)> on_vfs_call;
    std::optional<disk::VfsShim> shim{std::in_place, [this](const VfsCall& call) {
                                          return on_vfs_call ? on_vfs_call(call) : SQLITE_OK;
                                      }};
    std::string old_file, old_world, new_world;
};

int get_error_code(const VfsCall& call) {
    return call.kind == VfsCall::Kind::open ? SQLITE_CANTOPEN : SQLITE_IOERR;
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(fault_injection, FaultInjectionFixture)

BOOST_AUTO_TEST_CASE(the_nth_vfs_call_fails_once_or_permanently) {
    for (const bool is_permanent : {false, true}) {
        for_each_fault(is_permanent ? "permanent I/O error" : "transient I/O error",
                       [&](auto& database, std::size_t nth) {
                           std::size_t call_count = 0;
                           on_vfs_call = [&](const VfsCall& call) {
                               ++call_count;
                               return call_count == nth || (is_permanent && call_count > nth)
                                          ? get_error_code(call)
                                          : SQLITE_OK;
                           };
                           check_save_outcome(database, [&] { on_vfs_call = nullptr; });
                           return call_count >= nth;
                       });
    }
}

BOOST_AUTO_TEST_CASE(the_disk_fills_at_the_nth_write) {
    for_each_fault("full disk", [&](auto& database, std::size_t nth) {
        std::size_t write_count = 0;
        on_vfs_call = [&](const VfsCall& call) {
            return call.kind == VfsCall::Kind::write && ++write_count >= nth ? SQLITE_FULL
                                                                             : SQLITE_OK;
        };
        check_save_outcome(database, [&] { on_vfs_call = nullptr; });
        BOOST_CHECK((load_snapshot() == old_world) == (write_count >= nth));
        return write_count >= nth;
    });
}

BOOST_AUTO_TEST_CASE(the_nth_read_of_a_load_fails) {
    std::size_t nth = 1;
    for (bool has_failed = true; has_failed; ++nth) {
        std::size_t call_count = 0;
        on_vfs_call = [&](const VfsCall& call) {
            return ++call_count == nth ? get_error_code(call) : SQLITE_OK;
        };
        try {
            cairn::sqlite::load(world, schema, path);
            has_failed = false;
        } catch (const cairn::Error& error) {
            BOOST_TEST(std::string_view{error.what()}.starts_with("cannot load"));
        }
        on_vfs_call = nullptr;
        BOOST_REQUIRE(encode_snapshot(world, schema) == (has_failed ? new_world : old_world));
    }
    BOOST_TEST(nth > 10U);
    BOOST_TEST_MESSAGE(nth - 2 << " faults: I/O error in a load");
}

BOOST_AUTO_TEST_CASE(the_power_fails_after_each_call) {
    for (const bool is_incremental : {false, true}) {
        restore_old_file();
        std::vector<VfsCall> calls;
        {
            cairn::sqlite::Database database{path};
            if (is_incremental) {
                database.load(loaded_world, schema);
            }
            on_vfs_call = [&](const VfsCall& call) {
                if (call.kind != VfsCall::Kind::read && call.kind != VfsCall::Kind::lock) {
                    calls.push_back(call);
                }
                return SQLITE_OK;
            };
            database.save(world, schema);
            on_vfs_call = nullptr;
        }
        BOOST_TEST(count_corrupting_power_failures(calls, 4) == 0U);

        // The simulation must corrupt a save that is not synced.
        std::erase_if(calls, [](const VfsCall& call) { return call.kind == VfsCall::Kind::sync; });
        BOOST_TEST(count_corrupting_power_failures(calls, 1) > 0U);
    }
}

BOOST_AUTO_TEST_CASE(the_nth_allocation_fails) {
    shim.reset();
    shim.emplace(nullptr);
    for_each_fault("allocation", [&](auto& database, std::size_t nth) {
        const std::size_t initial_count = support::get_allocation_count();
        std::size_t allocation_count = 0;
        support::fail_allocation(nth);
        check_save_outcome(database, [&] {
            allocation_count = support::get_allocation_count() - initial_count;
            support::fail_allocation(0);
        });
        return allocation_count >= nth;
    });
}

BOOST_AUTO_TEST_CASE(the_nth_allocation_in_sqlite_fails) {
    shim.reset();
    disk::fail_sqlite_allocation(0);
    shim.emplace(nullptr);
    for_each_fault("allocation in SQLite", [&](auto& database, std::size_t nth) {
        bool has_failed = false;
        disk::fail_sqlite_allocation(nth);
        check_save_outcome(database, [&] { has_failed = disk::fail_sqlite_allocation(0); });
        return has_failed;
    });
}

BOOST_AUTO_TEST_CASE(a_save_that_creates_or_drops_many_tables_fails_anywhere) {
    shim.reset();
    disk::fail_sqlite_allocation(0);
    shim.emplace(nullptr);
    fill_every_archetype(world);
    for (const bool is_dropping : {false, true}) {
        if (is_dropping) {
            old_file = read_file(path);
            old_world = new_world;
            world.clear();
        }
        new_world = encode_snapshot(world, schema);
        std::size_t fault_count = 0;
        for (bool has_failed = true; has_failed; ++fault_count) {
            restore_old_file();
            cairn::sqlite::Database database{path};
            disk::fail_sqlite_allocation(1 + fault_count * 19997); // Of about 300,000.
            check_save_outcome(database, [&] { has_failed = disk::fail_sqlite_allocation(0); });
            check_old_or_new_world();
        }
        BOOST_TEST(fault_count > 5U);
        BOOST_TEST_MESSAGE(fault_count << " faults: allocation in SQLite, many tables");
    }
}

BOOST_AUTO_TEST_CASE(the_nth_allocation_of_a_load_fails) {
    shim.reset();
    const std::size_t fault_count = support::fail_each_allocation(
        [&] { cairn::sqlite::load(world, schema, path); },
        [&] { BOOST_REQUIRE(encode_snapshot(world, schema) == new_world); });
    BOOST_CHECK(encode_snapshot(world, schema) == old_world);
    BOOST_TEST_MESSAGE(fault_count << " faults: allocation in a load");
}

#ifdef __linux__
BOOST_AUTO_TEST_CASE(a_large_save_fails_if_a_sync_on_its_second_thread_does) {
    world.create_many(500, Name{std::string(1000, 'n')});
    for (const fs::path& file : {get_journal_path(), path}) {
        std::atomic<bool> has_failed = false;
        on_vfs_call = [&, save_thread = std::this_thread::get_id()](const VfsCall& call) {
            if (std::this_thread::get_id() != save_thread) {
                const bool should_fail = call.kind == VfsCall::Kind::sync && call.file == file;
                has_failed = has_failed || should_fail;
                return should_fail ? SQLITE_IOERR : SQLITE_OK;
            }
            // Once its header is written, the journal exists for the second thread to open.
            for (int remaining_ms = 5000; call.kind == VfsCall::Kind::write && call.offset == 512 &&
                                          !has_failed && remaining_ms > 0;
                 --remaining_ms) {
                std::this_thread::sleep_for(std::chrono::milliseconds{1});
            }
            return SQLITE_OK;
        };
        support::check_error([&] { save(); }, {"world.db", "I/O error"});
        on_vfs_call = nullptr;
        BOOST_CHECK(load_snapshot() == old_world);
    }
}
#endif

#ifndef _WIN32

using support::start_child;
using support::wait_for_child;

BOOST_AUTO_TEST_CASE(the_process_is_killed_before_each_write_and_sync) {
    std::size_t kill_count = 0;
    std::size_t hot_journal_count = 0;
    for (;; ++kill_count) {
        restore_old_file();
        const int status = wait_for_child(start_child([&] {
            on_vfs_call = [&, call_count = std::size_t{0}](const VfsCall& call) mutable {
                return call.kind != VfsCall::Kind::read && call_count++ == kill_count
                           ? raise(SIGKILL)
                           : SQLITE_OK;
            };
            save();
        }));
        if (status == 0) {
            break;
        }
        BOOST_REQUIRE(WIFSIGNALED(status));
        hot_journal_count +=
            fs::exists(get_journal_path()) && read_file(path) != old_file ? 1U : 0U;
        check_old_or_new_world();
    }
    BOOST_TEST(hot_journal_count > 5U);
    BOOST_TEST_MESSAGE(kill_count << " faults: killed process");
}

BOOST_AUTO_TEST_CASE(the_file_reaches_the_file_size_limit) {
    shim.reset();
    world.create_many(50'000, Position{1.5F, 2.5F, 3.5F});
    const int status = wait_for_child(start_child([&] {
        const rlimit limit{old_file.size() * 2, old_file.size() * 2};
        setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, SIG_IGN);
        save();
    }));
    BOOST_TEST((WIFEXITED(status) && WEXITSTATUS(status) == 1));
    BOOST_CHECK(load_snapshot() == old_world);
}

BOOST_AUTO_TEST_CASE(two_processes_that_save_to_one_path_leave_one_complete_world) {
    load();
    const auto start_saving = [&](const cairn::World& saved_world) {
        return start_child([&] {
            for (int iteration = 0; iteration < 20; ++iteration) {
                cairn::sqlite::save(saved_world, schema, path,
                                    {.busy_timeout = std::chrono::minutes{1}});
            }
        });
    };
    for (const pid_t child : {start_saving(world), start_saving(loaded_world)}) {
        BOOST_TEST(wait_for_child(child) == 0);
    }
    check_old_or_new_world();
}

#endif

BOOST_AUTO_TEST_SUITE_END()
