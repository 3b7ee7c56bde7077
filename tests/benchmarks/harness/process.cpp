#include "harness/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

namespace bench {

int run_program(std::vector<std::string> arguments, const std::filesystem::path& output) {
    std::vector<char*> pointers(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        pointers[i] = arguments[i].data();
    }
    constexpr int not_started = 127;
    const pid_t child = fork();
    if (child == 0) {
        dup2(creat(output.c_str(), 0600), STDOUT_FILENO);
        execvp(pointers[0], pointers.data());
        std::_Exit(not_started);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
        WEXITSTATUS(status) == not_started) {
        throw std::runtime_error{"could not run " + arguments[0]};
    }
    return WEXITSTATUS(status);
}

void prefault_memory(std::size_t bytes) {
    bytes += bytes / 4 + (std::size_t{8} << 20U);
    void* const memory =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw std::runtime_error{"could not map memory for the next run"};
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    for (std::size_t offset = 0; offset < bytes; offset += 4096) {
        static_cast<volatile char*>(memory)[offset] = 1;
    }
    munmap(memory, bytes);
}

} // namespace bench
