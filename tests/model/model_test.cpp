// Runs the same random operations on two worlds, and checks each against a model. The twin has
// another chunk size and thread count, and is saved and reloaded at random, but must keep the
// primary world's ids, order, hook calls and hash.
//
// CAIRN_MODEL_FIRST_SEED and CAIRN_MODEL_SEED_COUNT select the seeds. With CAIRN_MODEL_SECONDS,
// seeds run until that duration has elapsed. A mismatch prints its trace; for a crash,
// CAIRN_MODEL_TRACE=1 prints each step of the primary world and then of the twin as it runs.
#include "support/temporary_directory.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "model/driver.hpp"

using namespace model_test;

namespace {

constexpr std::size_t steps_per_seed = 100;
constexpr std::uint64_t default_seed_count = 10;

std::optional<std::uint64_t> read_environment_number(const char* name) {
    const char* const variable = std::getenv(name);
    if (variable == nullptr) {
        return std::nullopt;
    }
    const std::string_view text{variable};
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    BOOST_REQUIRE_MESSAGE(error == std::errc{} && end == text.data() + text.size(),
                          name << " must be a non-negative integer, but is \"" << text << '"');
    return number;
}

std::string join_trace(const Driver& driver, std::size_t first_line) {
    std::string text;
    for (const std::string& line : std::span{driver.trace}.subspan(first_line)) {
        text += '\n' + line;
    }
    return text;
}

class TwinWorlds {
public:
    TwinWorlds(std::uint64_t seed, bool prints_trace)
        : generator_{~seed}, primary_{seed,
                                      {.world = {},
                                       .thread_count = 1,
                                       .directory = directories_[0].path(),
                                       .prints_trace = prints_trace}},
          twin_{seed,
                {.world = {.chunk_bytes = std::size_t{64} << generator_() % 5,
                           .min_entities_per_chunk = 1 + generator_() % 3},
                 .thread_count = 2 + generator_() % 2,
                 .directory = directories_[1].path(),
                 .prints_trace = prints_trace}} {}

    void run_step() {
        const std::string primary_trace = run_driver_step(primary_);
        require_equal("the twin's trace", run_driver_step(twin_), primary_trace);
        // A load discards unapplied commands.
        if (generator_() % 5 == 0 &&
            std::ranges::all_of(twin_.own_commands, &cairn::Commands::empty)) {
            reload_world(twin_, generator_(), twin_database_);
        }
        require_equal("the twin's order", describe_order(twin_.get_world()),
                      describe_order(primary_.get_world()));
    }

    /// Returns the trace of the world that ran last.
    [[nodiscard]] std::string format_trace() const {
        return std::format("trace of the {} world:{}", active_ == &twin_ ? "twin" : "primary",
                           join_trace(*active_, 0));
    }

private:
    std::string run_driver_step(Driver& driver) {
        active_ = &driver;
        const std::size_t first_line = driver.trace.size();
        driver.run_step();
        return join_trace(driver, first_line);
    }

    std::mt19937_64 generator_;
    std::array<support::TemporaryDirectory, 2> directories_;
    Driver primary_;
    Driver twin_;
    cairn::sqlite::Database twin_database_{directories_[1] / "twin.db"};
    const Driver* active_ = &primary_;
};

} // namespace

BOOST_AUTO_TEST_CASE(random_operations_match_the_model_and_the_twin) {
    using Clock = std::chrono::steady_clock;
    const std::uint64_t first_seed = read_environment_number("CAIRN_MODEL_FIRST_SEED").value_or(1);
    const std::optional<std::uint64_t> seconds = read_environment_number("CAIRN_MODEL_SECONDS");
    const std::uint64_t seed_count =
        read_environment_number("CAIRN_MODEL_SEED_COUNT")
            .value_or(seconds ? ~std::uint64_t{0} : default_seed_count);
    const Clock::time_point deadline =
        seconds ? Clock::now() + std::chrono::seconds{*seconds} : Clock::time_point::max();

    for (std::uint64_t seed = first_seed; seed - first_seed < seed_count && Clock::now() < deadline;
         ++seed) {
        std::cout << "seed " << seed << '\n' << std::flush; // A crash prints no other report.
        TwinWorlds worlds{seed, read_environment_number("CAIRN_MODEL_TRACE").value_or(0) != 0};
        std::string failure;
        try {
            for (std::size_t step = 0; step < steps_per_seed; ++step) {
                worlds.run_step();
            }
        } catch (const std::exception& error) {
            failure =
                std::format("{}\nseed {} failed: {}", worlds.format_trace(), seed, error.what());
        }
        BOOST_CHECK_MESSAGE(failure.empty(), failure);
    }
}
