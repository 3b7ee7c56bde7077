// Undo and redo for editors.
module;

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

export module cairn.history:undo;

import cairn.schema;

export namespace cairn {

/// The settings of a `History`.
struct HistoryOptions {
    /// The maximum number of steps that can be undone. Older steps are discarded.
    std::size_t limit = 100;
};

/// An editor's undo and redo. Change the world in any way, then `commit`. Steps share the columns
/// that they did not change. A call that throws leaves the history and the world unchanged, unless
/// an `on_reset` hook threw.
class History {
public:
    /// Starts from the current state of `world`, and follows that world through a move. Once it is
    /// destroyed or assigned to, the calls that need it throw `ErrorCode::expired`.
    History(World& world, const Schema& schema, HistoryOptions options = {});
    History(History&&) noexcept;
    History& operator=(History&&) noexcept;
    ~History();

    /// Records all changes since the last step as a step named `label`. Discards the redo steps.
    void commit(std::string label = {});

    /// Restores the world to its state before the last step, as `cairn::restore` does, and so
    /// discards uncommitted changes. Returns false, and does nothing, if there is no such step.
    bool undo();

    /// Restores the world to its state after the step that was last undone. Returns false, and does
    /// nothing, if there is no such step.
    bool redo();

    /// Discards the uncommitted changes, such as a drag that the user cancelled.
    void revert();

    /// Discards every step, and starts again from the current state of the world.
    void clear();

    /// Returns whether there is a step to undo.
    [[nodiscard]] bool can_undo() const noexcept;
    /// Returns whether there is a step to redo.
    [[nodiscard]] bool can_redo() const noexcept;

    /// Returns the label of the step that `undo` would undo, or an empty string.
    [[nodiscard]] std::string undo_label() const;
    /// Returns the label of the step that `redo` would redo, or an empty string.
    [[nodiscard]] std::string redo_label() const;

    /// Returns the labels of all steps, oldest first.
    [[nodiscard]] std::vector<std::string> labels() const;
    /// Returns how many of the steps in `labels()` are applied. The rest are undone.
    [[nodiscard]] std::size_t position() const noexcept;

    /// Undoes or redoes, with a single restore, until `position()` equals `position`. Throws
    /// `ErrorCode::invalid_argument` if that exceeds the number of steps.
    void go_to(std::size_t position);

    /// Returns the memory size of the steps' rows, links and resources. It visits every step.
    [[nodiscard]] std::size_t bytes() const;

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

} // namespace cairn
