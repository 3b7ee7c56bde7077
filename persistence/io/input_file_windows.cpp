// Windows ties a lock to the handle that took it, so an ordinary stream is safe.
module;

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <system_error>

module cairn.schema;

namespace cairn::stored {

struct InputFile::Impl {
    std::ifstream stream;
};

InputFile::InputFile(const std::filesystem::path& path) : impl_{std::make_unique<Impl>()} {
    impl_->stream.open(path, std::ios::binary | std::ios::ate);
    const std::streamoff end = impl_->stream.tellg();
    if (end < 0) {
        throw std::system_error{errno, std::generic_category()};
    }
    size_ = static_cast<std::uint64_t>(end);
    prefix_size_ = read_at(0, prefix_);
}

InputFile::~InputFile() = default;

std::size_t InputFile::read_at(std::uint64_t offset, std::span<std::byte> buffer) {
    std::ifstream& stream = impl_->stream;
    stream.clear();
    stream.seekg(static_cast<std::streamoff>(offset));
    if (stream.read(reinterpret_cast<char*>(buffer.data()), std::ssize(buffer)).bad()) {
        throw std::system_error{errno, std::generic_category()};
    }
    return static_cast<std::size_t>(stream.gcount());
}

} // namespace cairn::stored
