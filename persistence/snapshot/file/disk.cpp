// The members of `Disk` for which the standard library suffices on every platform.
module;

#include <filesystem>
#include <system_error>

module cairn.snapshot;

namespace cairn::snapshot {

Disk::File::~File() = default;
Disk::~Disk() = default;

bool Disk::link(const std::filesystem::path& file, const std::filesystem::path& name) {
    std::error_code error;
    std::filesystem::create_hard_link(file, name, error);
    return !error;
}

void Disk::remove(const std::filesystem::path& path) noexcept {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
}

} // namespace cairn::snapshot
