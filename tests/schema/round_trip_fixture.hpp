// A fixture that saves a world and loads it again. Include it last, since it imports.
#pragma once

#include "support/errors.hpp"
#include "support/temporary_directory.hpp"

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

import back_ends;

using cairn::Entity;
using Names = std::vector<std::string>;

/// A world and its schema before a save, the same after a load, and one of the back ends.
struct RoundTripFixture {
    explicit RoundTripFixture(const BackEnd& selected) : back_end{selected} {}

    void save() const { back_end.save(before, old_schema, file); }

    /// Saves `before` with `old_schema`, and loads it into `after` with `schema`.
    cairn::LoadReport run_round_trip() {
        save();
        return load(schema);
    }

    cairn::LoadReport load(const cairn::Schema& load_schema) {
        cairn::LoadReport report = back_end.load(after, load_schema, file);
        after.validate();
        return report;
    }

    /// Checks that the load throws a message with `expected_fragments`, and leaves `after`
    /// unchanged.
    void check_load_fails(std::initializer_list<std::string_view> expected_fragments) {
        const Entity existing_entity = after.create();
        const std::size_t size = after.size();
        save();
        support::check_error([&] { load(schema); }, expected_fragments);
        BOOST_CHECK(after.alive(existing_entity) && after.size() == size);
    }

    /// Adds a type that is the same on both sides.
    template <class T>
    void add_unchanged(std::string_view name) {
        old_schema.add<T>(name);
        schema.add<T>(name);
    }

    /// Adds a type that has changed, and returns its new rules.
    template <class Old, class New>
    cairn::Rules<New> add_changed(std::string_view name) {
        old_schema.add<Old>(name);
        return schema.add<New>(name);
    }

    const BackEnd& back_end;
    support::TemporaryDirectory directory;
    std::filesystem::path file = directory / "slot";
    cairn::Schema old_schema;
    cairn::Schema schema;
    cairn::World before;
    cairn::World after;
};

/// Declares a test case whose body runs once for each back end, in a fresh `RoundTripFixture`.
#define ROUND_TRIP_TEST_CASE(test)                                                                 \
    struct test##_fixture : RoundTripFixture {                                                     \
        using RoundTripFixture::RoundTripFixture;                                                  \
        void run();                                                                                \
    };                                                                                             \
    BOOST_AUTO_TEST_CASE(test) {                                                                   \
        for (const BackEnd& back_end : back_ends) {                                                \
            BOOST_TEST_CONTEXT(back_end.name) {                                                    \
                test##_fixture{back_end}.run();                                                    \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    void test##_fixture::run()
