// Lets Cairn save every glm vector, quaternion and matrix. Include it before any `import`, and in
// every file that adds such a type to a schema.
#pragma once

#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/vec1.hpp>
#include <glm/matrix.hpp>

#include <cstddef>

namespace cairn::bridge {

/// A vector or a quaternion is a record of x, y, z and w, whatever their order in memory.
template <class Vector, glm::length_t Length>
struct GlmVectorTraits {
    using Type = Vector;
    static constexpr bool is_matrix = false;

    static void visit(Vector& vector, auto& visitor) {
        visitor("x", vector.x);
        if constexpr (Length > 1) {
            visitor("y", vector.y);
        }
        if constexpr (Length > 2) {
            visitor("z", vector.z);
        }
        if constexpr (Length > 3) {
            visitor("w", vector.w);
        }
    }
};

/// A matrix is an array of its columns.
template <class Matrix, glm::length_t ColumnCount>
struct GlmMatrixTraits {
    using Type = Matrix;
    static constexpr bool is_matrix = true;
    static constexpr std::size_t column_count = ColumnCount;
};

// The module finds these by argument-dependent lookup, and uses only their return types.

template <class Tag, glm::length_t Length, class T, glm::qualifier Qualifier>
GlmVectorTraits<glm::vec<Length, T, Qualifier>, Length>
find_glm_traits(Tag, const glm::vec<Length, T, Qualifier>*);

template <class Tag, class T, glm::qualifier Qualifier>
GlmVectorTraits<glm::qua<T, Qualifier>, 4> find_glm_traits(Tag, const glm::qua<T, Qualifier>*);

template <class Tag, glm::length_t ColumnCount, glm::length_t RowCount, class T,
          glm::qualifier Qualifier>
GlmMatrixTraits<glm::mat<ColumnCount, RowCount, T, Qualifier>, ColumnCount>
find_glm_traits(Tag, const glm::mat<ColumnCount, RowCount, T, Qualifier>*);

} // namespace cairn::bridge
