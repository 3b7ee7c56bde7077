// Copies shapes into a catalog in a canonical order.
module;

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

module cairn.schema:shape_copier;

import :catalog_validation;
import :serialized_world;

namespace cairn::stored {

/// Equal shapes are merged, so the result does not depend on whether two fields had one C++ type,
/// nor on whether they came from the schema or from an opaque type.
class ShapeCopier {
public:
    explicit ShapeCopier(std::vector<Shape>& output)
        : output_{output}, distinct_{ShapeLess{&output}} {}

    /// Copies `source[root]` and the shapes that it reaches, and returns the id of the copy. It
    /// does not recurse, because a file chooses the depth of an opaque type's shapes.
    ShapeId copy_shape(const std::vector<Shape>& source, ShapeId root) {
        std::vector<VisitState>& states = states_[&source];
        states.resize(source.size());
        std::vector<std::pair<ShapeId, std::size_t>> stack; // A shape, and its next field.
        const auto visit_shape = [&](ShapeId id) {
            if (!std::exchange(states[id].is_visited, true)) {
                stack.emplace_back(id, 0);
            } else if (!states[id].copy_id) { // The shape is recursive, so it needs its id now.
                states[id].copy_id = static_cast<ShapeId>(output_.size());
                output_.emplace_back();
            }
        };
        for (visit_shape(root); !stack.empty();) {
            const ShapeId id = stack.back().first;
            if (const std::size_t field = stack.back().second++; field < source[id].fields.size()) {
                visit_shape(source[id].fields[field].shape);
            } else {
                write_copy(source[id], states[id], states);
                stack.pop_back();
            }
        }
        return *states[root].copy_id;
    }

private:
    struct VisitState {
        bool is_visited = false;
        std::optional<ShapeId> copy_id;
    };

    struct ShapeLess {
        bool operator()(ShapeId left, ShapeId right) const {
            return (*shapes)[left] < (*shapes)[right];
        }
        const std::vector<Shape>* shapes;
    };

    void write_copy(Shape shape, VisitState& state, const std::vector<VisitState>& states) {
        for (ShapeField& field : shape.fields) {
            field.shape = *states[field.shape].copy_id;
        }
        if (state.copy_id) {
            output_[*state.copy_id] = std::move(shape);
            return;
        }
        output_.push_back(std::move(shape));
        const auto [equal_id, is_new] = distinct_.insert(static_cast<ShapeId>(output_.size() - 1));
        if (!is_new) {
            output_.pop_back();
        }
        state.copy_id = *equal_id;
    }

    std::vector<Shape>& output_;
    std::set<ShapeId, ShapeLess> distinct_;
    std::map<const std::vector<Shape>*, std::vector<VisitState>> states_; // By source.
};

void strip_defaults(Catalog& catalog) {
    std::vector<Shape> source = std::exchange(catalog.shapes, {});
    for (Shape& shape : source) {
        shape.defaults.clear();
    }
    ShapeCopier copier{catalog.shapes};
    for (StoredType& type : catalog.types) {
        type.defaults.clear();
        type.shape = copier.copy_shape(source, type.shape);
    }
}

} // namespace cairn::stored
