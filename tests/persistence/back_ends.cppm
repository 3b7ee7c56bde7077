// The two back ends behind one interface, so that one test checks each guarantee for both.
module;

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

export module back_ends;

export import cairn.snapshot;
export import cairn.sqlite;

export struct BackEnd {
    using Path = std::filesystem::path;

    std::string_view name;
    void (*save)(const cairn::World&, const cairn::Schema&, const Path&);
    cairn::LoadReport (*load)(cairn::World&, const cairn::Schema&, const Path&);
    /// Returns a function that waits for the save, and throws its error.
    std::function<void()> (*save_async)(const cairn::World&, const cairn::Schema&, const Path&);
};

template <class Result>
std::function<void()> make_wait_function(cairn::Pending<Result> pending) {
    return
        [shared = std::make_shared<cairn::Pending<Result>>(std::move(pending))] { shared->get(); };
}

export extern const std::array<BackEnd, 2> back_ends;

const std::array<BackEnd, 2> back_ends{{
    {"snapshot", [](auto&... arguments) { cairn::snapshot::save(arguments...); },
     [](auto&... arguments) { return cairn::snapshot::load(arguments...); },
     [](auto&... arguments) {
         return make_wait_function(cairn::snapshot::save_async(arguments...));
     }},
    {"sqlite", [](auto&... arguments) { cairn::sqlite::save(arguments...); },
     [](auto&... arguments) { return cairn::sqlite::load(arguments...); },
     [](auto&... arguments) {
         return make_wait_function(cairn::sqlite::save_async(arguments...));
     }},
}};
