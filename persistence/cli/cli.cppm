// The subcommands of `cairn`. Each prints to standard output, and throws if it cannot finish.
module;

#include <filesystem>
#include <memory> // Without it, GCC 16 writes a module that it cannot read.
#include <optional>
#include <string>
#include <string_view>

export module cairn.cli;

export namespace cairn::cli {

/// The file format of a save.
enum class SaveFormat { snapshot, database };

/// How to write the converted save.
struct ConvertOptions {
    SaveFormat format = SaveFormat::snapshot;
    /// By default, a snapshot is compressed if the input was.
    std::optional<bool> compress = {};
    /// Lets the output replace an existing file.
    bool force = false;
};

/// How to write a CSV file.
struct ExportOptions {
    /// Writes decimal commas, and semicolons between fields.
    bool decimal_comma = false;
    /// Lets the output replace an existing file, unless that is a save.
    bool force = false;
};

/// What an import does with the table's rows that the CSV file lacks.
enum class MissingRows { error, keep, remove };

/// Prints the archetypes, types, sizes and metadata of the save at `path`.
void print_info(const std::filesystem::path& path, bool as_json);

/// Loads and checks every byte and value of the save at `path`.
void verify_save(const std::filesystem::path& path);

/// Writes the save at `input_path` to `output_path`, in either format.
void convert_save(const std::filesystem::path& input_path, const std::filesystem::path& output_path,
                  const ConvertOptions& options);

/// Prints the differences between two saves. Returns whether there are none.
bool print_diff(const std::filesystem::path& old_path, const std::filesystem::path& new_path,
                bool as_json);

/// Writes a table or a component view of the database at `save_path` to a CSV file.
void export_csv(const std::filesystem::path& save_path, const std::string& table_name,
                const std::filesystem::path& csv_path, const ExportOptions& options);

/// Applies a CSV file to a table or a component view, in one transaction. If the file is invalid
/// or the result would not load, it throws and the database is unchanged.
void import_csv(const std::filesystem::path& save_path, const std::string& table_name,
                const std::filesystem::path& csv_path, MissingRows missing_rows);

/// Prints `message` to standard error, with control characters escaped.
void print_error(std::string_view message);

} // namespace cairn::cli
