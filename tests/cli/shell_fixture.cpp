// Runs programs through `std::system`, with their output redirected to files.
#include "cli/shell_fixture.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/test/unit_test.hpp>

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace {

std::string quote_for_shell(const std::string& text) {
    return '\'' + boost::replace_all_copy(text, "'", "'\\''") + '\'';
}

} // namespace

ProcessResult ShellFixture::run_program(const std::vector<std::string>& arguments) const {
    std::string line = "cd " + quote_for_shell(directory.path()) + " &&";
    for (const std::string& argument : arguments) {
        line += ' ' + quote_for_shell(argument);
    }
    // NOLINTNEXTLINE(bugprone-command-processor): a shell is what users run the command from.
    const int status = std::system((line + " </dev/null >.out 2>.err").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(".out"), read_file(".err")};
}

ProcessResult ShellFixture::run_cairn(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), CAIRN_COMMAND);
    return run_program(arguments);
}

std::string ShellFixture::run_sql(const std::string& file, const std::string& statements) const {
    const ProcessResult result =
        run_program({SQLITE_SHELL, "-batch", "-list", "-noheader", file, statements});
    BOOST_TEST(result.err == "");
    BOOST_TEST(result.status == 0);
    return result.out;
}

std::string ShellFixture::read_file(const std::filesystem::path& file) const {
    std::ostringstream bytes;
    bytes << std::ifstream{directory / file, std::ios::binary}.rdbuf();
    return bytes.str();
}

void ShellFixture::write_file(const std::filesystem::path& file, std::string_view bytes) const {
    std::ofstream{directory / file, std::ios::binary} << bytes;
}

void check_contains(const std::string& text, const std::vector<std::string>& fragments) {
    for (const std::string& fragment : fragments) {
        BOOST_CHECK_MESSAGE(text.contains(fragment), text << " should contain " << fragment);
    }
}

void check_failed(const ProcessResult& result, int status,
                  const std::vector<std::string>& fragments) {
    BOOST_TEST(result.status == status);
    BOOST_TEST(result.out == "");
    check_contains(result.err, fragments);
}
