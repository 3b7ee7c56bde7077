// Parses the arguments of `cairn`, runs a subcommand, and maps its result to an exit status.
#include <CLI/CLI.hpp>

#include <exception>
#include <filesystem>
#include <format>
#include <functional>
#include <iostream>
#include <map>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>

import cairn.cli;

namespace {

namespace cli = cairn::cli;

constexpr int exit_failure = 1;
constexpr int exit_usage_error = 2;

struct Arguments {
    std::string first_path;
    std::string second_path;
    std::string format;
    bool as_json = false;
    cli::ConvertOptions convert_options;
    std::string table_name;
    cli::ExportOptions export_options;
    cli::MissingRows missing_rows = cli::MissingRows::error;
};

/// The format that `--to` names, or else the one that the output's extension implies.
cli::SaveFormat get_output_format(const Arguments& arguments) {
    const std::string extension = CLI::to_path(arguments.second_path).extension().string();
    const std::string name =
        CLI::detail::to_lower(arguments.format.empty() ? extension : arguments.format);
    if (name == "snapshot" || name == ".cairn") {
        return cli::SaveFormat::snapshot;
    }
    if (name != "database" && name != ".db" && name != ".sqlite" && name != ".sqlite3") {
        throw CLI::ValidationError{"OUT should end in .cairn or .db; or else pass --to"};
    }
    if (arguments.convert_options.compress.value_or(false)) {
        throw CLI::ValidationError{"--compress is for snapshots, and OUT is a database"};
    }
    return cli::SaveFormat::database;
}

void add_csv_commands(CLI::App& app, Arguments& arguments) {
    const auto add_command = [&](const char* name, const char* description) {
        CLI::App* command = app.add_subcommand(name, description);
        command->add_option("FILE", arguments.first_path, "A database")->required();
        command
            ->add_option("TABLE", arguments.table_name,
                         "The table of an archetype, resource or relation, or a component's view")
            ->required();
        command->add_option("CSV", arguments.second_path, "The CSV file")->required();
        command->footer(std::format("Example:\n  cairn {} world.db Health health.csv", name));
        return command;
    };
    CLI::App* exporter = add_command("export", "Write a table as CSV, for a spreadsheet");
    exporter->add_flag("--decimal-comma", arguments.export_options.decimal_comma,
                       "Write 1,5 for 1.5, and semicolons between fields");
    exporter->add_flag("-f,--force", arguments.export_options.force, "Replace CSV if it exists");

    add_command("import", "Apply a CSV file to a table, completely or not at all")
        ->add_option_function<std::string>(
            "--missing-rows",
            [&arguments](const std::string& action) {
                arguments.missing_rows =
                    action == "keep" ? cli::MissingRows::keep : cli::MissingRows::remove;
            },
            "What to do with the rows that CSV lacks; by default they are an error")
        ->check(CLI::IsMember({"delete", "keep"}));
}

void add_commands(CLI::App& app, Arguments& arguments) {
    app.set_version_flag("--version", "cairn " CAIRN_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Examples:\n"
               "  cairn info slot1.cairn\n"
               "  cairn convert slot1.cairn slot1.db\n"
               "  cairn diff slot1.cairn slot1.db\n\n"
               "Exit status: 0 for success, 1 for failure, 2 for a usage error.");

    CLI::App* info =
        app.add_subcommand("info", "Show a save's archetypes, types, sizes and metadata");
    info->add_option("FILE", arguments.first_path, "A snapshot or a database")->required();
    info->add_flag("--json", arguments.as_json, "Print one JSON object");
    info->footer(
        "Examples:\n  cairn info slot1.cairn\n  cairn info --json world.db | jq .entities");

    CLI::App* verify = app.add_subcommand("verify", "Check every byte and value of a save");
    verify->add_option("FILE", arguments.first_path, "A snapshot or a database")->required();
    verify->footer("Example:\n  cairn verify slot1.cairn\n\n"
                   "Exit status: 0 if the save is valid, 1 if it is not.");

    CLI::App* convert = app.add_subcommand("convert", "Turn a snapshot into a database, or back");
    convert->add_option("IN", arguments.first_path, "A snapshot or a database")->required();
    convert->add_option("OUT", arguments.second_path, "The new file: NAME.cairn or NAME.db")
        ->required();
    convert->add_option("--to", arguments.format, "The format of OUT, whatever its name")
        ->check(CLI::IsMember({"snapshot", "database"}));
    convert->add_flag("--compress,!--no-compress", arguments.convert_options.compress,
                      "Compress the snapshot, or do not; by default, as IN is");
    convert->add_flag("-f,--force", arguments.convert_options.force, "Replace OUT if it exists");
    convert->footer("Examples:\n  cairn convert slot1.cairn slot1.db\n"
                    "  cairn convert --force --compress slot1.db slot1.cairn");
    convert->callback(
        [&arguments] { arguments.convert_options.format = get_output_format(arguments); });

    CLI::App* diff = app.add_subcommand("diff", "List the entities and fields that differ");
    diff->add_option("A", arguments.first_path, "The old save, in either format")->required();
    diff->add_option("B", arguments.second_path, "The new save, in either format")->required();
    diff->add_flag("--json", arguments.as_json, "Print one JSON object");
    diff->footer(
        "Example:\n  cairn diff slot1.cairn edited.db\n\n"
        "Exit status: 0 if the saves are the same, 1 if they differ, 2 if one cannot be read.");

    add_csv_commands(app, arguments);
}

int run_command(const std::string& command_name, const Arguments& arguments) {
    const std::filesystem::path first_path = CLI::to_path(arguments.first_path);
    const std::filesystem::path second_path = CLI::to_path(arguments.second_path);
    bool is_same = true;
    if (command_name == "info") {
        cli::print_info(first_path, arguments.as_json);
    } else if (command_name == "verify") {
        cli::verify_save(first_path);
    } else if (command_name == "convert") {
        cli::convert_save(first_path, second_path, arguments.convert_options);
    } else if (command_name == "export") {
        cli::export_csv(first_path, arguments.table_name, second_path, arguments.export_options);
    } else if (command_name == "import") {
        cli::import_csv(first_path, arguments.table_name, second_path, arguments.missing_rows);
    } else {
        is_same = cli::print_diff(first_path, second_path, arguments.as_json);
    }
    if (!std::cout.flush()) {
        throw std::runtime_error{"cannot write to standard output"};
    }
    return is_same ? 0 : exit_failure;
}

} // namespace

int main(int argc, char** argv) {
    std::ios::sync_with_stdio(false);
    CLI::App app{"Inspects, checks, converts, compares and edits Cairn saves, without the game.",
                 "cairn"};
    Arguments arguments;
    add_commands(app, arguments);
    try {
        app.parse(argc, app.ensure_utf8(argv));
    } catch (const CLI::Success& success) {
        return app.exit(success);
    } catch (const CLI::ParseError& error) {
        cli::print_error(error.what());
        std::cerr << "Run with --help for usage.\n";
        return exit_usage_error;
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return exit_usage_error;
    }

    const std::string command_name = app.get_subcommands().front()->get_name();
    try {
        return run_command(command_name, arguments);
    } catch (const std::bad_alloc&) {
        cli::print_error("not enough memory for this save");
    } catch (const std::exception& error) {
        cli::print_error(error.what());
    }
    // For diff, 1 would mean that the saves differ.
    return command_name == "diff" ? exit_usage_error : exit_failure;
}
