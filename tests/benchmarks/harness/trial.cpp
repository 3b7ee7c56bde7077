#include "harness/trial.hpp"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

namespace bench {
namespace {

/// From this size on, work that runs once is timed once per process, and so on fresh memory.
constexpr std::size_t large = 1'000'000;

/// Short passes are timed in batches of this many entities, so that reading the clock is
/// negligible.
constexpr std::size_t batch_entities = 200'000;

auto measure_duration(const Trial::Action& action, std::size_t passes = 1) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t pass = 0; pass < passes; ++pass) {
        action();
    }
    return std::chrono::steady_clock::now() - start;
}

} // namespace

Trial::Trial(std::size_t size, std::filesystem::path directory)
    : size_{size}, directory_{std::move(directory)} {}

double Trial::run(const Work& work, std::size_t size, const std::filesystem::path& directory) {
    if (size < large) {
        // Otherwise reuse of the pages that the previous world freed would vary between runs.
        constexpr int mmap_threshold_bytes = 32 << 20;
        mallopt(M_MMAP_THRESHOLD, mmap_threshold_bytes);
        mallopt(M_TRIM_THRESHOLD, 32 * mmap_threshold_bytes);
    }
    Trial trial{size, directory};
    const std::size_t world_count = size < batch_entities ? trial.get_sample_count() : 3;
    do {
        std::filesystem::remove_all(directory);
        std::filesystem::create_directory(directory);
        work(trial);
        if (trial.timed_ == Duration{}) {
            break;
        }
        trial.report(std::exchange(trial.timed_, {}).count() / static_cast<double>(size));
    } while (size < large && trial.samples_.size() < world_count);

    if (!trial.checked_ || trial.samples_.empty()) {
        throw std::logic_error{"the work must both measure and check something"};
    }
    std::ranges::sort(trial.samples_);
    return trial.samples_[trial.samples_.size() / 2];
}

std::size_t Trial::get_sample_count() const {
    if (size_ > large) {
        return 3;
    }
    return size_ == large ? 7 : 11;
}

std::filesystem::path Trial::file(std::string_view name) const {
    return directory_ / name;
}

void Trial::time(const Action& action) {
    timed_ += measure_duration(action);
}

void Trial::time(Phase phase, const Action& save, const Action& load) {
    const Duration saving = measure_duration(save);
    const Duration loading = measure_duration(load);
    timed_ += phase == Phase::saving ? saving : loading;
}

std::size_t Trial::repeat(const Action& pass) {
    const std::size_t batch = std::max<std::size_t>(1, batch_entities / size_);
    std::size_t warm_up_passes = 0;
    for (Duration elapsed{}; elapsed < warm_up_; ++warm_up_passes) {
        elapsed += measure_duration(pass);
    }
    for (std::size_t sample = 0; sample < get_sample_count(); ++sample) {
        report(Duration{measure_duration(pass, batch)}.count() /
               static_cast<double>(batch * size_));
    }
    return warm_up_passes + get_sample_count() * batch;
}

std::size_t Trial::repeat(const Action& prepare, const Action& pass) {
    prepare();
    pass();
    for (std::size_t sample = 0; sample < get_sample_count(); ++sample) {
        prepare();
        report(Duration{measure_duration(pass)}.count() / static_cast<double>(size_));
    }
    return 1 + get_sample_count();
}

void Trial::expect(bool condition, std::string_view description) {
    checked_ = true;
    if (!condition) {
        throw std::runtime_error{"wrong result: expected that " + std::string{description}};
    }
}

std::vector<std::uint32_t> make_permutation(std::size_t count) {
    std::vector<std::uint32_t> order(count);
    std::ranges::iota(order, 0U);
    std::ranges::shuffle(order, std::mt19937_64{count});
    return order;
}

double get_resident_bytes() {
    std::ifstream usage{"/proc/self/smaps_rollup"};
    for (std::string word; usage >> word;) {
        if (double kilobytes = 0; word == "Private_Dirty:" && usage >> kilobytes) {
            return kilobytes * 1024;
        }
    }
    throw std::runtime_error{"measuring memory needs Linux's /proc/self/smaps_rollup"};
}

double get_trimmed_resident_bytes() {
    malloc_trim(0);
    return get_resident_bytes();
}

} // namespace bench
