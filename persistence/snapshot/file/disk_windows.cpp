// `Disk` on Windows, where the sharing mode is the lock.
module;

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <system_error>

// This comes last: it would give the standard headers that it includes C linkage.
#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

module cairn.snapshot;

namespace cairn::snapshot {

namespace {

void check_result(bool succeeded) {
    if (!succeeded) {
        throw std::system_error{static_cast<int>(::GetLastError()), std::system_category()};
    }
}

// Opening a file that is deleted but still open elsewhere fails with ERROR_ACCESS_DENIED. Only the
// NT status distinguishes that from a real denial.
using GetNtStatus = LONG(NTAPI*)();
constexpr auto status_delete_pending = static_cast<LONG>(0xC000'0056U);

GetNtStatus find_get_nt_status() {
    const FARPROC address =
        ::GetProcAddress(::GetModuleHandleW(L"ntdll.dll"), "RtlGetLastNtStatus");
    return reinterpret_cast<GetNtStatus>(reinterpret_cast<void*>(address));
}

class WindowsFile final : public Disk::File {
public:
    ~WindowsFile() override {
        if (handle_ != INVALID_HANDLE_VALUE) {
            ::CloseHandle(handle_);
        }
    }

    // Omitting FILE_SHARE_WRITE locks the file. FILE_SHARE_DELETE lets it be renamed while open.
    bool open(const std::filesystem::path& path) {
        static const GetNtStatus get_nt_status = find_get_nt_status();
        handle_ = ::CreateFileW(path.c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                nullptr, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
        if (handle_ == INVALID_HANDLE_VALUE) {
            const DWORD error = ::GetLastError();
            check_result(error == ERROR_SHARING_VIOLATION || error == ERROR_DELETE_PENDING ||
                         (error == ERROR_ACCESS_DENIED && get_nt_status != nullptr &&
                          get_nt_status() == status_delete_pending));
            return false;
        }
        check_result(::SetEndOfFile(handle_) != 0);
        return true;
    }

    void write(stored::ByteView bytes) override {
        while (!bytes.empty()) {
            const auto size = static_cast<DWORD>(std::min(bytes.size(), std::size_t{1} << 30U));
            DWORD written = 0;
            check_result(::WriteFile(handle_, bytes.data(), size, &written, nullptr) != 0);
            bytes = bytes.subspan(written);
        }
    }

    void sync() override { check_result(::FlushFileBuffers(handle_) != 0); }

private:
    HANDLE handle_ = INVALID_HANDLE_VALUE;
};

} // namespace

std::unique_ptr<Disk::File> Disk::claim(const std::filesystem::path& path) {
    auto file = std::make_unique<WindowsFile>();
    if (!file->open(path)) {
        return nullptr;
    }
    return file;
}

void Disk::rename(const std::filesystem::path& from, const std::filesystem::path& to) {
    // A file cannot be replaced while it is read, as virus scanners and indexers briefly do.
    constexpr int max_attempt_count = 200;
    constexpr DWORD retry_delay_ms = 10;
    constexpr DWORD flags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
    for (int attempt = 1; ::MoveFileExW(from.c_str(), to.c_str(), flags) == 0; ++attempt) {
        const DWORD error = ::GetLastError();
        check_result(attempt < max_attempt_count &&
                     (error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION));
        ::Sleep(retry_delay_ms);
    }
}

// Windows cannot sync a directory; `rename` uses MOVEFILE_WRITE_THROUGH instead.
void Disk::sync_folder(const std::filesystem::path& /*directory*/) {}

} // namespace cairn::snapshot
