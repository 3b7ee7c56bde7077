// Stable keys for shared objects across saves and loads.
module;

#include <cstdint>
#include <memory>
#include <typeinfo>
#include <vector>

export module cairn.schema:shared_key_table;

export namespace cairn::stored {

/// Remembers the key of each shared object from one capture or load to the next, so that adding or
/// removing one object does not renumber the others. Without a table, keys follow the traversal
/// order. A table is thread-safe, and keeps no object alive.
class SharedKeyTable {
public:
    /// One object and its key.
    struct KeyedObject {
        std::uint64_t key = 0;
        const void* address = nullptr;
        std::weak_ptr<const void> owner = {}; ///< Once it expires, `address` may be reused.
        const std::type_info* type = nullptr; ///< Null for an opaque type, and after a load.
    };

    SharedKeyTable();
    SharedKeyTable(const SharedKeyTable&) = delete;
    SharedKeyTable& operator=(const SharedKeyTable&) = delete;
    ~SharedKeyTable();

    /// Returns the entries, by ascending key.
    [[nodiscard]] std::vector<KeyedObject> get_entries() const;

    /// Adds `entry`, which replaces any that has its key.
    void insert(KeyedObject entry);

    /// Replaces the contents with `entries`.
    void assign(std::vector<KeyedObject> entries);

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

} // namespace cairn::stored
