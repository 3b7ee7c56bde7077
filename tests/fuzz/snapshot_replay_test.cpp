// Replays the corpus of the snapshot fuzzer, on any compiler.
#include "fuzz/snapshot_target.hpp"
#include "support/files.hpp"

#include <boost/test/unit_test.hpp>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include "fuzz/sample_types.hpp"

import cairn.snapshot;
import snapshot_builder;

namespace {

const std::filesystem::path corpus_directory{CORPUS};

std::map<std::string, snapshot_builder::Bytes> make_seeds() {
    std::map<std::string, snapshot_builder::Bytes> inputs;
    for (const bool is_old_version : {false, true}) {
        cairn::World world;
        sample_types::populate_world(world, is_old_version);
        const cairn::Schema& schema = sample_types::get_schema(is_old_version);
        const std::string name = is_old_version ? "good-format2-old" : "good-format2-new";
        inputs[name + "-pieces"] = snapshot_builder::join_parts(
            snapshot_builder::make_parts(cairn::stored::capture_world(world, schema)));
        inputs[name + "-file"] = cairn::snapshot::encode(
            world, schema, {.compress = is_old_version, .metadata = {{"a", "b"}}});
    }
    return inputs;
}

} // namespace

BOOST_AUTO_TEST_CASE(generated_seeds_load) {
    for (const auto& [name, input] : make_seeds()) {
        BOOST_CHECK_MESSAGE(try_load_snapshot(input), name);
        if (std::getenv("CAIRN_WRITE_SEEDS") != nullptr) {
            support::write_file(corpus_directory / name, input);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_modified_value_passes_the_checksums) {
    for (const char* name : {"good-format2-new-pieces", "good-format2-new-file"}) {
        snapshot_builder::Bytes input = make_seeds().at(name);
        const std::string_view text{reinterpret_cast<const char*>(input.data()), input.size()};
        input.at(text.find("find pick")) = std::byte{'m'};
        BOOST_CHECK_MESSAGE(try_load_snapshot(input), name);
    }
}

// An input's name says whether it must load.
BOOST_AUTO_TEST_CASE(the_corpus_violates_no_invariant) {
    std::size_t input_count = 0;
    for (const auto& entry : std::filesystem::directory_iterator{corpus_directory}) {
        const std::string name = entry.path().filename().string();
        BOOST_CHECK_MESSAGE(
            try_load_snapshot(support::read_file(entry.path())) == name.starts_with("good"), name);
        ++input_count;
    }
    BOOST_TEST(input_count >= make_seeds().size());
}
