// Fails each disk call and each allocation of a save, one at a time.
#include "support/allocations.hpp"

#include <array>
#include <system_error>

#include "snapshot/observed_disk.hpp"

namespace fs = std::filesystem;

namespace {

/// A file with two backups, and a newer world that takes several writes.
struct BackupFixture : GameFixture {
    BackupFixture() : GameFixture{20} {
        for (Bytes& bytes : older_saves) {
            game::simulate_ticks(world, 1);
            bytes = snapshot::encode(world, schema);
        }
        reset_files();
    }

    void reset_files() const {
        support::write_file(directory / "slot.2", older_saves[0]);
        support::write_file(directory / "slot.1", older_saves[1]);
        support::write_file(save_path, older_saves[2]);
    }

    [[nodiscard]] bool has_contents(const char* name, const Bytes& bytes) const {
        return fs::exists(directory / name) && support::read_file(directory / name) == bytes;
    }

    std::array<Bytes, 3> older_saves;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(fault_injection, BackupFixture)

BOOST_AUTO_TEST_CASE(a_failed_disk_call_leaves_a_valid_save) {
    game::populate_world(world, 6000);
    const Bytes newest = snapshot::encode(world, schema);
    std::size_t fault_count = 0;
    for (const bool supports_links : {true, false}) {
        for (std::size_t failing_call = 1;; ++failing_call, ++fault_count) {
            reset_files();
            std::size_t call_count = 0;
            bool is_replaced = false;
            ObservedDisk disk;
            disk.supports_links = supports_links;
            disk.observer = [&](const DiskCall& call) {
                if (call.kind != DiskCall::remove && ++call_count == failing_call) {
                    throw std::system_error{std::make_error_code(std::errc::no_space_on_device)};
                }
                is_replaced = is_replaced || call.new_path.filename() == "slot";
            };
            try {
                snapshot::save(world, schema, save_path, {.backups = 2, .disk = &disk});
                BOOST_REQUIRE(call_count < failing_call);
                break;
            } catch (const cairn::Error& error) {
                BOOST_CHECK(error.code() == cairn::ErrorCode::io);
                support::check_error([&] { throw error; }, {save_path.string(), "No space"});
            }
            BOOST_TEST(has_contents("slot", is_replaced ? newest : older_saves[2]));
            BOOST_TEST(
                (has_contents("slot.1", older_saves[1]) || has_contents("slot.2", older_saves[1])));
            BOOST_TEST(!support::list_directory(directory.path()).contains("saving"));
        }
        BOOST_TEST(has_contents("slot", newest));
        BOOST_TEST(has_contents("slot.1", older_saves[2]));
        BOOST_TEST(has_contents("slot.2", older_saves[1]));
    }
    BOOST_TEST(fault_count > 20U);
    BOOST_TEST_MESSAGE("failed " << fault_count << " disk calls");
}

BOOST_AUTO_TEST_CASE(repeated_failures_discard_no_backup) {
    ObservedDisk disk;
    disk.observer = [](const DiskCall& call) {
        if (call.new_path.filename() == "slot") {
            throw std::system_error{std::make_error_code(std::errc::io_error)};
        }
    };
    for (int attempt = 0; attempt < 4; ++attempt) {
        support::check_error(
            [&] { snapshot::save(world, schema, save_path, {.backups = 2, .disk = &disk}); },
            {"slot"});
    }
    BOOST_TEST(has_contents("slot", older_saves[2]));
    BOOST_TEST(has_contents("slot.2", older_saves[1]));
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_leaves_the_old_save) {
    game::simulate_ticks(world, 1);
    std::size_t fault_count = 0;
    for (const bool compress : {false, true}) {
        reset_files();
        const snapshot::SaveOptions options{.compress = compress, .backups = 2};
        fault_count += support::fail_each_allocation(
            [&] { snapshot::save(world, schema, save_path, options); },
            [&] {
                BOOST_TEST(has_contents("slot", older_saves[2]));
                BOOST_TEST(!fs::exists(directory / "slot.saving"));
            });
        BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
        BOOST_TEST(has_contents("slot.2", older_saves[1]));
    }
    reset_files();
    fault_count +=
        support::fail_each_allocation([&] { snapshot::save_async(world, schema, save_path).get(); },
                                      [&] { BOOST_TEST(has_contents("slot", older_saves[2])); });
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
    BOOST_TEST(fault_count > 100U);
    BOOST_TEST_MESSAGE("failed " << fault_count << " allocations of a save");
}

BOOST_AUTO_TEST_SUITE_END()
