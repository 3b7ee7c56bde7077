// Loads a save of either format without the game's types.
module;

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

module cairn.cli:save_file;

import cairn.snapshot;
import cairn.sqlite;
import :text;

namespace cairn::cli {

/// Returns the names of the relation traits that `type` declares.
std::vector<std::string> list_trait_names(const stored::StoredType& type) {
    std::vector<std::string> names;
    for (std::size_t bit = 0; bit < stored::relation_trait_names.size(); ++bit) {
        if ((type.relation_traits >> bit & 1) != 0) {
            names.emplace_back(stored::relation_trait_names[bit]);
        }
    }
    return names;
}

/// How much of a database is checked. Loading a snapshot always checks the entire file.
enum class CheckLevel { saved_world, entire_file };

/// A save, loaded into a world by the library with a schema of opaque types.
class SaveFile {
public:
    /// Throws an `Error` that names the file and the cause.
    explicit SaveFile(const std::filesystem::path& path, CheckLevel level = CheckLevel::saved_world)
        : kind{stored::get_file_kind(path)} {
        using stored::FileKind;
        const std::string name = stored::quote_path(path);
        if (kind == FileKind::missing) {
            detail::fail(ErrorCode::io, "cannot read {}: the file does not exist", name);
        }
        if (kind != FileKind::snapshot && kind != FileKind::database) {
            detail::fail(ErrorCode::wrong_file,
                         "cannot read {}: it is {}, not a Cairn snapshot or database", name,
                         stored::describe_file_kind(kind));
        }
        run_with_progress("Reading " + name, [&] {
            if (kind == FileKind::database) {
                load_database(path, level);
            } else {
                load_snapshot(path);
            }
        });
        file_size = std::filesystem::file_size(path);
    }

    stored::FileKind kind;
    std::uint32_t format_version = 0;
    std::uint64_t file_size = 0;
    bool is_compressed = false;
    Metadata metadata;
    std::vector<std::string> table_names; ///< In a database, one for each archetype.
    Schema schema;
    World world;

private:
    void load_snapshot(const std::filesystem::path& path) {
        const snapshot::Info info = snapshot::info(path);
        format_version = info.format_version;
        is_compressed = info.layout.compressed;
        schema = stored::make_opaque_schema(info.catalog);
        metadata = snapshot::load(world, schema, path).metadata;
    }

    void load_database(const std::filesystem::path& path, CheckLevel level) {
        sqlite::Info info = sqlite::outline(path);
        format_version = info.format_version;
        for (sqlite::TableInfo& table : info.tables) {
            table_names.push_back(std::move(table.name));
        }
        schema = stored::make_opaque_schema(info.catalog);
        const sqlite::LoadOptions options{.check_integrity = level == CheckLevel::entire_file};
        metadata = sqlite::load(world, schema, path, options).metadata;
    }
};

} // namespace cairn::cli
