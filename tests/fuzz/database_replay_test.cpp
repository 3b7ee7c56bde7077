// Replays the corpus of the database fuzzer, on any compiler.
#include "fuzz/database_target.hpp"
#include "support/files.hpp"

#include <boost/test/unit_test.hpp>

#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>

namespace {

const std::filesystem::path corpus_directory{CORPUS};

} // namespace

BOOST_AUTO_TEST_CASE(newly_generated_seeds_load) {
    for (const bool uses_old_schema : {false, true}) {
        const auto seed = std::as_bytes(std::span{get_database_seed(uses_old_schema)});
        BOOST_TEST(try_load_database(seed));
        if (std::getenv("CAIRN_WRITE_SEEDS") != nullptr) {
            support::write_file(corpus_directory / (uses_old_schema ? "good-old-file-format-2"
                                                                    : "good-new-file-format-2"),
                                seed);
        }
    }
}

// An input must load if and only if its name starts with "good".
BOOST_AUTO_TEST_CASE(each_corpus_input_loads_or_is_rejected_as_expected) {
    std::size_t input_count = 0;
    for (const auto& entry : std::filesystem::directory_iterator{corpus_directory}) {
        const std::string name = entry.path().filename().string();
        BOOST_CHECK_MESSAGE(
            try_load_database(support::read_file(entry.path())) == name.starts_with("good"), name);
        ++input_count;
    }
    BOOST_TEST(input_count > 10U);
}
