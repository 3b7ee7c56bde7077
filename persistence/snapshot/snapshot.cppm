// Saves a world to one binary file, and loads it back.
module;

#include <memory> // Without it, GCC 16 cannot read back the partitions that use shared_ptr.

export module cairn.snapshot;

export import cairn.schema;
export import :disk;
export import :load;
export import :save;
