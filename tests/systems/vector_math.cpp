#include "systems/vector_math.hpp"

Vector4 double_vector(Vector4 vector) {
    return vector * 2;
}
