#pragma once

using Vector4 = double __attribute__((vector_size(32)));

/// Returns `vector * 2`. It is in a separate translation unit, so no caller can inline it.
Vector4 double_vector(Vector4 vector);
