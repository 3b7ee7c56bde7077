// Restores earlier states of a world from memory: checkpoints, transactions and undo.
module;

#include <memory> // Without it, GCC 16 cannot read back the partitions that use shared_ptr.

export module cairn.history;

export import cairn.schema;
export import :checkpoint;
export import :undo;
