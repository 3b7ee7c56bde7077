// Recycles the generation counters of weak references.
module;

#include <atomic>
#include <mutex>
#include <utility>

module cairn;

namespace cairn::detail {
namespace {

std::mutex free_counters_mutex; // Not `constinit`, which MinGW's mutex does not allow.
constinit GenerationCounter* free_counters = nullptr;

GenerationCounter* acquire_counter() {
    const std::scoped_lock lock{free_counters_mutex};
    return free_counters != nullptr ? std::exchange(free_counters, free_counters->next_free)
                                    : new GenerationCounter;
}

} // namespace

Lifetime::Lifetime() : counter_{acquire_counter()} {}

Lifetime::~Lifetime() {
    expire();
    const std::scoped_lock lock{free_counters_mutex};
    counter_->next_free = std::exchange(free_counters, counter_);
}

void throw_expired() {
    fail(ErrorCode::expired,
         "the world that this object refers to was destroyed, assigned to or moved from, or a "
         "load or a restore removed its archetype; construct the object again from the current "
         "world");
}

} // namespace cairn::detail
