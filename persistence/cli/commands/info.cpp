// `cairn info`: prints a save's summary as tables or as JSON.
module;

#include <boost/algorithm/string/join.hpp>
#include <boost/describe/class.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

module cairn.cli;

import cairn.schema;
import :save_file;
import :text;

namespace cairn::cli {

// The member names of these summaries are the keys of the JSON output.

struct FieldSummary {
    std::string name = {}; ///< Empty if the type is not a record.
    std::string type = {};
};

/// A component, a resource or a relation.
struct TypeSummary {
    std::string name = {};
    std::uint32_t version = 1;
    bool transient = false;
    std::vector<FieldSummary> fields = {};
    std::uint64_t count = 0; ///< The number of entities that have it, or of its links.
    std::uint64_t bytes = 0;
    std::uint64_t disabled = 0;           ///< The number of entities on which it is disabled.
    std::vector<std::string> traits = {}; ///< Of a relation.
};

struct ArchetypeSummary {
    std::vector<std::string> components = {};
    std::optional<std::string> kind = {};
    std::optional<std::string> table = {};
    std::uint64_t entities = 0;
    std::uint64_t bytes = 0; ///< The size of its values and ids.
    std::uint64_t chunks = 0;
    std::uint64_t capacity = 0; ///< The number of entities that its chunks can hold.
};

struct SaveSummary {
    std::string format = {};
    std::uint32_t format_version = 0;
    std::uint32_t game_version = 0;
    bool compressed = false;
    std::uint64_t file_bytes = 0;
    std::uint64_t entities = 0;
    std::uint64_t free_ids = 0;
    std::uint64_t id_bytes = 0;
    std::uint64_t shared_objects = 0;
    std::uint64_t shared_bytes = 0;
    Metadata metadata = {};
    std::vector<ArchetypeSummary> archetypes = {};
    std::vector<TypeSummary> components = {};
    std::vector<TypeSummary> resources = {};
    std::vector<TypeSummary> relations = {};
};

BOOST_DESCRIBE_STRUCT(FieldSummary, (), (name, type))
BOOST_DESCRIBE_STRUCT(TypeSummary, (),
                      (name, version, transient, fields, count, bytes, disabled, traits))
BOOST_DESCRIBE_STRUCT(ArchetypeSummary, (),
                      (components, kind, table, entities, bytes, chunks, capacity))
BOOST_DESCRIBE_STRUCT(SaveSummary, (),
                      (format, format_version, game_version, compressed, file_bytes, entities,
                       free_ids, id_bytes, shared_objects, shared_bytes, metadata, archetypes,
                       components, resources, relations))

namespace {

TypeSummary summarize_type(const stored::Catalog& catalog, stored::TypeId id, std::uint64_t count,
                           std::uint64_t byte_count) {
    const stored::StoredType& type = catalog.types[id];
    const stored::Shape& shape = catalog.shapes[type.shape];
    TypeSummary summary{type.name, shape.version, type.transient, {}, count, byte_count};
    summary.traits = list_trait_names(type);
    if (shape.kind == stored::ShapeKind::record) {
        for (const stored::ShapeField& field : shape.fields) {
            summary.fields.push_back({field.name, format_shape(catalog, field.shape)});
        }
    } else {
        summary.fields.push_back({"", format_shape(catalog, type.shape)});
    }
    return summary;
}

/// Fills `summary.archetypes` and `summary.components`.
void summarize_archetypes(const SaveFile& save, const stored::SerializedWorld& world,
                          SaveSummary& summary) {
    struct ComponentTotals {
        std::uint64_t entity_count = 0;
        std::uint64_t byte_count = 0;
        std::uint64_t disabled_count = 0;
    };
    std::map<stored::TypeId, ComponentTotals> totals_by_type;
    for (std::size_t index = 0; index < world.catalog.tables.size(); ++index) {
        const stored::StoredArchetype& table = world.catalog.tables[index];
        const std::vector<stored::RowBatch>& batches = world.row_batches[index];
        ArchetypeSummary& archetype = summary.archetypes.emplace_back();
        if (!table.kind.empty()) {
            archetype.kind = table.kind;
        }
        if (index < save.table_names.size() && !save.table_names[index].empty()) {
            archetype.table = save.table_names[index];
        }
        archetype.entities = table.rows;
        archetype.bytes = table.rows * sizeof(Entity);
        for (std::size_t column = 0; column < table.components.size(); ++column) {
            archetype.components.push_back(world.catalog.types[table.components[column]].name);
            ComponentTotals& totals = totals_by_type[table.components[column]];
            totals.entity_count += table.rows;
            for (const stored::RowBatch& batch : batches) {
                totals.byte_count += batch.columns[column].size();
                archetype.bytes += batch.columns[column].size();
            }
        }
        if (table.rows > 0) {
            const Archetype& loaded = save.world.archetype_of(batches[0].entities[0]);
            archetype.chunks = loaded.chunk_count();
            archetype.capacity = loaded.chunk_count() * loaded.entities_per_chunk();
        }
    }
    for (const stored::DisabledSet& set : world.globals.disabled_sets) {
        totals_by_type[set.type].disabled_count = stored::count_entities(set);
    }
    for (const auto& [type, totals] : totals_by_type) {
        summary.components.push_back(
            summarize_type(world.catalog, type, totals.entity_count, totals.byte_count));
        summary.components.back().disabled = totals.disabled_count;
    }
}

SaveSummary summarize_save(const SaveFile& save) {
    const stored::SerializedWorld world = stored::capture_world(save.world, save.schema);
    const stored::WorldGlobals& globals = world.globals;
    SaveSummary summary{.format = save.kind == stored::FileKind::snapshot ? "snapshot" : "database",
                        .format_version = save.format_version,
                        .game_version = world.catalog.game_version,
                        .compressed = save.is_compressed,
                        .file_bytes = save.file_size,
                        .entities = save.world.size(),
                        .free_ids = globals.free_ids.size(),
                        .id_bytes = (save.world.size() + globals.free_ids.size()) * sizeof(Entity),
                        .shared_objects = globals.shared_objects.size(),
                        .metadata = save.metadata};
    summarize_archetypes(save, world, summary);
    for (const auto& [type, value] : globals.resources) {
        summary.resources.push_back(summarize_type(world.catalog, type, 1, value.size()));
    }
    for (const auto& [type, links, values] : globals.relations) {
        summary.relations.push_back(
            summarize_type(world.catalog, type, links.size(),
                           links.size() * sizeof(stored::Link) + values.size()));
    }
    for (const auto& [key, tree] : globals.shared_objects) {
        summary.shared_bytes += tree.size();
    }
    return summary;
}

std::string format_percentage(std::uint64_t part, std::uint64_t total) {
    return total == 0 ? "" : detail::format_text("{}%", (200 * part + total) / (2 * total));
}

std::uint64_t sum_value_bytes(const SaveSummary& summary) {
    std::uint64_t byte_count = summary.id_bytes + summary.shared_bytes;
    for (const auto* types : {&summary.components, &summary.resources, &summary.relations}) {
        for (const TypeSummary& type : *types) {
            byte_count += type.bytes;
        }
    }
    return byte_count;
}

/// A type has the keys `disabled` and `traits` only if they apply to it.
std::string format_summary_json(const SaveSummary& summary) {
    boost::json::value json = boost::json::value_from(summary);
    for (const char* role : {"components", "resources", "relations"}) {
        for (boost::json::value& type : json.at(role).as_array()) {
            if (type.at("disabled") == 0) {
                type.as_object().stable_erase("disabled");
            }
            if (type.at("traits").as_array().empty()) {
                type.as_object().stable_erase("traits");
            }
        }
    }
    return boost::json::serialize(json);
}

void print_overview(const std::filesystem::path& path, const SaveSummary& summary) {
    TextRows rows{
        {"File", stored::quote_path(path)},
        {"Format", detail::format_text("{}, version {}{}", summary.format, summary.format_version,
                                       summary.compressed ? ", compressed" : "")},
        {"Game version", std::to_string(summary.game_version)},
        {"Size", detail::format_text("{}, holding {} of values and ids",
                                     format_byte_size(summary.file_bytes),
                                     format_byte_size(sum_value_bytes(summary)))},
        {"Entities", detail::group_digits(summary.entities)}};
    for (const auto& [key, value] : summary.metadata) {
        rows.push_back({"Metadata", key + " = " + value});
    }
    print_table("ll", rows);
}

void print_archetypes(const SaveSummary& summary) {
    const bool is_database = summary.format == "database";
    TextRows rows{{"Archetype", "Entities", "Chunks", "Full", "Bytes", is_database ? "Table" : ""}};
    for (const ArchetypeSummary& archetype : summary.archetypes) {
        const std::string name = archetype.components.empty()
                                     ? "(no components)"
                                     : boost::join(archetype.components, " ");
        rows.push_back({archetype.kind ? *archetype.kind + ": " + name : name,
                        detail::group_digits(archetype.entities),
                        detail::group_digits(archetype.chunks),
                        format_percentage(archetype.entities, archetype.capacity),
                        format_byte_size(archetype.bytes), archetype.table.value_or("")});
    }
    print_table("lrrrrl", rows);
}

std::string format_fields(const TypeSummary& type) {
    std::string text = type.transient ? "(transient)" : "";
    for (const FieldSummary& field : type.fields) {
        text += text.empty() ? "" : ", ";
        text += field.name.empty() ? field.type : field.name + ": " + field.type;
    }
    const auto add_note = [&](const std::string& note) {
        text += detail::format_text("{}({})", text.empty() ? "" : " ", note);
    };
    if (type.version != 1) {
        add_note(detail::format_text("version {}", type.version));
    }
    if (type.disabled != 0) {
        add_note(detail::group_digits(type.disabled) + " disabled");
    }
    if (!type.traits.empty()) {
        add_note(boost::join(type.traits, ", "));
    }
    return text;
}

void print_types(const SaveSummary& summary) {
    TextRows rows{{"Stored", "As", "Count", "Bytes", "Share", "Fields"}};
    const std::uint64_t total_bytes = sum_value_bytes(summary);
    const auto add_rows = [&](const char* role, const std::vector<TypeSummary>& types) {
        for (const TypeSummary& type : types) {
            rows.push_back({type.name, role, detail::group_digits(type.count),
                            format_byte_size(type.bytes),
                            format_percentage(type.bytes, total_bytes), format_fields(type)});
        }
    };
    add_rows("component", summary.components);
    add_rows("resource", summary.resources);
    add_rows("relation", summary.relations);
    if (summary.shared_objects > 0) {
        add_rows("", {{.name = "(shared objects)",
                       .count = summary.shared_objects,
                       .bytes = summary.shared_bytes}});
    }
    add_rows("", {{.name = "(ids, live and free)",
                   .count = summary.entities + summary.free_ids,
                   .bytes = summary.id_bytes}});
    print_table("llrrrl", rows);
}

} // namespace

void print_info(const std::filesystem::path& path, bool as_json) {
    const SaveSummary summary = summarize_save(SaveFile{path});
    if (as_json) {
        print_line(format_summary_json(summary));
        return;
    }
    print_overview(path, summary);
    print_line("");
    print_archetypes(summary);
    print_line("");
    print_types(summary);
}

} // namespace cairn::cli
