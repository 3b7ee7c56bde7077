// Runs programs as a user does: in a separate process, from a shell.
#pragma once

#include "support/temporary_directory.hpp"

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

struct ProcessResult {
    int status = 0;
    std::string out = {};
    std::string err = {};
};

/// A temporary directory to run programs in.
struct ShellFixture {
    /// Runs a program with `arguments`, the first of which is its name, without shell expansion.
    [[nodiscard]] ProcessResult run_program(const std::vector<std::string>& arguments) const;

    /// Runs the `cairn` command.
    [[nodiscard]] ProcessResult run_cairn(std::vector<std::string> arguments) const;

    /// Runs SQL in the `sqlite3` shell, which must accept it, and returns what that prints.
    std::string run_sql(const std::string& file, const std::string& statements) const;

    [[nodiscard]] std::string read_file(const std::filesystem::path& file) const;
    void write_file(const std::filesystem::path& file, std::string_view bytes) const;

    support::TemporaryDirectory directory;
};

/// Checks that `text` contains each of `fragments`.
void check_contains(const std::string& text, const std::vector<std::string>& fragments);

/// Checks the exit `status`, that standard output is empty, and that the error has `fragments`.
void check_failed(const ProcessResult& result, int status,
                  const std::vector<std::string>& fragments);
