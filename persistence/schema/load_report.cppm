// The result of a load.
module;

#include <cstdint>
#include <string>
#include <vector>

export module cairn.schema:load_report;

import :serialized_world;

export namespace cairn {

/// How a load converted a save to the current types. Each list is sorted, and identifies a type by
/// its stored name and a field by its path, such as "Inventory.items.weight".
struct LoadReport {
    std::uint32_t game_version = 1;          ///< The version of the game that wrote the save.
    Metadata metadata = {};                  ///< The metadata that was passed to the save.
    std::vector<std::string> defaulted = {}; ///< Fields that the save lacks.
    std::vector<std::string> converted = {}; ///< Fields whose type differs from the stored one.
    std::vector<std::string> renamed = {};   ///< Types and fields stored under an older name.
    std::vector<std::string> upgraded = {};  ///< Types and fields stored in an older version.
    std::vector<std::string> dropped = {};   ///< Stored types and fields that were discarded.
    /// The components, resources and relations that `Schema::keep_unknown` retained.
    std::vector<std::string> unknown_components = {};

    bool operator==(const LoadReport&) const = default;
};

} // namespace cairn
