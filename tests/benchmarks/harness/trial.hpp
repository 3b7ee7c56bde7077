// The interface of a benchmark to the harness: a size, a timer and a check.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace bench {

/// The timed phase of a round trip.
enum class Phase { saving, loading };

/// One run of one variant at one size, in its own process.
class Trial {
public:
    using Work = std::function<void(Trial&)>;
    using Action = std::function<void()>;

    /// Runs `work` as often as its size calls for, and returns the median figure. Throws if a
    /// check fails, or if the work checks or measures nothing.
    static double run(const Work& work, std::size_t size, const std::filesystem::path& directory);

    /// How many entities to work on.
    [[nodiscard]] std::size_t size() const { return size_; }

    /// Returns the path of `name` in an empty directory, which is deleted after the run.
    [[nodiscard]] std::filesystem::path file(std::string_view name) const;

    /// Times work that can be done only once. The times of several calls add up.
    void time(const Action& action);

    /// Saves and then loads, and times one of the two.
    void time(Phase phase, const Action& save, const Action& load);

    /// Times work that can be repeated, after a pass to warm up. Returns the passes made in all.
    std::size_t repeat(const Action& pass);

    /// Makes `repeat` warm up for at least `time`.
    void warm_up_for(std::chrono::milliseconds time) { warm_up_ = time; }

    /// As `repeat`, for a pass that needs untimed preparation each time.
    std::size_t repeat(const Action& prepare, const Action& pass);

    /// Reports a figure that is not a time per entity.
    void report(double measurement) { samples_.push_back(measurement); }

    /// Throws unless `condition` is true. `description` states the expected result.
    void expect(bool condition, std::string_view description);

private:
    using Duration = std::chrono::duration<double, std::nano>;

    Trial(std::size_t size, std::filesystem::path directory);
    [[nodiscard]] std::size_t get_sample_count() const;

    std::size_t size_;
    std::filesystem::path directory_;
    std::vector<double> samples_;
    Duration timed_{};
    Duration warm_up_{1};
    bool checked_ = false;
};

/// The numbers below `count`, in the same random order for every library.
std::vector<std::uint32_t> make_permutation(std::size_t count);

/// The bytes of memory that this process has written to.
double get_resident_bytes();

/// As `get_resident_bytes`, after the allocator has returned its free pages to the system.
double get_trimmed_resident_bytes();

} // namespace bench
