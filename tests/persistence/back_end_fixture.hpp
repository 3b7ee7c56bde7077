// The fixture of tests that run with each back end. Include this last, since it imports.
#pragma once

#include "persistence/game_fixture.hpp"

import back_ends;

/// A `GameFixture` with one of the back ends.
struct BackEndFixture : GameFixture {
    explicit BackEndFixture(const BackEnd& selected) : back_end{selected} {}

    void save() const { back_end.save(world, schema, save_path); }
    void load(cairn::World& target) const { back_end.load(target, schema, save_path); }

    /// Loads the file, and returns `game::format_world` of its world.
    [[nodiscard]] std::string format_saved_world() const {
        cairn::World loaded_world;
        load(loaded_world);
        loaded_world.validate();
        return game::format_world(loaded_world);
    }

    const BackEnd& back_end;
};

/// Declares a test case whose body runs once for each back end, in a new `BackEndFixture`.
#define FOR_EACH_BACK_END(test)                                                                    \
    namespace {                                                                                    \
    struct test##_body : BackEndFixture {                                                          \
        using BackEndFixture::BackEndFixture;                                                      \
        void run();                                                                                \
    };                                                                                             \
    }                                                                                              \
    BOOST_AUTO_TEST_CASE(test) {                                                                   \
        for (const BackEnd& back_end : back_ends) {                                                \
            BOOST_TEST_CONTEXT(back_end.name) {                                                    \
                test##_body{back_end}.run();                                                       \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    void test##_body::run()
