// The list of undo steps, each of which is a `PagedWorld`.
module;

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

module cairn.history;

import :paged_world;

namespace cairn {

struct History::Impl {
    struct UndoStep {
        std::string label;
        stored::PagedWorld result;
    };

    // Steps are compared byte by byte, so they must not hold uninitialized padding.
    stored::CaptureOptions get_capture_options() {
        return {.includes_padding = false, .shared_keys = &shared_keys};
    }

    // Only this can fail, so callers discard steps after it.
    void append_step(std::string label) {
        const stored::PagedWorld empty;
        const stored::PagedWorld& previous = steps.empty() ? empty : steps[position].result;
        const World& source = detail::get_world(world);
        stored::SerializedWorld serialized =
            stored::capture_for_restore(source, schema, get_capture_options());
        const std::vector<stored::OriginRange> origins =
            stored::capture_origins(source, serialized);
        steps.push_back({std::move(label), {std::move(serialized), origins, previous}});
    }

    void retain_last_steps(std::size_t count) noexcept {
        while (steps.size() - 1 > count) {
            steps.pop_front();
        }
        position = steps.size() - 1;
    }

    detail::WorldRef world;
    stored::CompiledSchemaPtr schema;
    std::size_t limit;
    std::deque<UndoStep> steps = {}; // The first is the initial state, and cannot be undone.
    std::size_t position = 0;
    stored::SharedKeyTable shared_keys = {};
};

History::History(World& world, const Schema& schema, HistoryOptions options)
    : impl_{std::make_unique<Impl>(detail::get_world_ref(world), stored::CompiledSchemaPtr{schema},
                                   options.limit)} {
    clear();
}

History::History(History&&) noexcept = default;
History& History::operator=(History&&) noexcept = default;
History::~History() = default;

void History::commit(std::string label) {
    impl_->append_step(std::move(label));
    std::deque<Impl::UndoStep>& steps = impl_->steps;
    steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(position() + 1), steps.end() - 1);
    impl_->retain_last_steps(impl_->limit);
}

void History::clear() {
    impl_->append_step({});
    impl_->retain_last_steps(0);
}

bool History::undo() {
    const bool has_step = can_undo();
    if (has_step) {
        go_to(position() - 1);
    }
    return has_step;
}

bool History::redo() {
    const bool has_step = can_redo();
    if (has_step) {
        go_to(position() + 1);
    }
    return has_step;
}

void History::revert() {
    go_to(position());
}

void History::go_to(std::size_t position) {
    if (position >= impl_->steps.size()) {
        detail::fail(ErrorCode::invalid_argument,
                     "cannot go to position {} in a history of {} steps", position,
                     impl_->steps.size() - 1);
    }
    const stored::PagedWorld& state = impl_->steps[position].result;
    stored::restore_world(detail::get_world(impl_->world), impl_->schema,
                          impl_->get_capture_options(), state.to_serialized_world(),
                          state.get_origins(), [&] { impl_->position = position; });
}

bool History::can_undo() const noexcept {
    return position() > 0;
}

bool History::can_redo() const noexcept {
    return position() + 1 < impl_->steps.size();
}

std::string History::undo_label() const {
    return can_undo() ? impl_->steps[position()].label : std::string{};
}

std::string History::redo_label() const {
    return can_redo() ? impl_->steps[position() + 1].label : std::string{};
}

std::vector<std::string> History::labels() const {
    std::vector<std::string> labels;
    for (std::size_t index = 1; index < impl_->steps.size(); ++index) {
        labels.push_back(impl_->steps[index].label);
    }
    return labels;
}

std::size_t History::position() const noexcept {
    return impl_->position;
}

std::size_t History::bytes() const {
    std::unordered_set<const void*> counted;
    std::size_t byte_count = 0;
    for (const Impl::UndoStep& step : impl_->steps) {
        byte_count += step.result.count_bytes(counted);
    }
    return byte_count;
}

} // namespace cairn
