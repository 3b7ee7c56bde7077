// `cairn verify`: loads a save with every check enabled.
module;

#include <filesystem>
#include <string>

module cairn.cli;

import cairn.schema;
import :save_file;
import :text;

void cairn::cli::verify_save(const std::filesystem::path& path) {
    const SaveFile save{path, CheckLevel::entire_file};
    save.world.validate();
    print_line(detail::format_text("{} is valid: {} of {}", stored::quote_path(path),
                                   stored::describe_file_kind(save.kind),
                                   format_entity_count(save.world.size())));
}
