// Path resolution, path errors and the process's table of path locks.
module;

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

module cairn.schema;

namespace cairn::stored {

namespace fs = std::filesystem;

namespace {

struct PathLockTable {
    std::mutex mutex;
    std::condition_variable ticket_released;
    std::map<fs::path, std::set<std::uint64_t>> tickets;
    std::uint64_t last_ticket = 0;
};

// Never destroyed, because a game's static `Pending` may still be saving at exit.
PathLockTable& get_path_lock_table() {
    static PathLockTable& table = *new PathLockTable;
    return table;
}

} // namespace

fs::path resolve_path(const fs::path& path) {
    constexpr int max_link_count = 40;
    std::error_code error;
    fs::path resolved = fs::absolute(path, error);
    // `weakly_canonical` does not follow a link whose target does not exist yet.
    for (int link_count = 0; !error && link_count < max_link_count; ++link_count) {
        if (std::error_code ignored; !fs::is_symlink(resolved, ignored)) {
            break;
        }
        resolved = resolved.parent_path() / fs::read_symlink(resolved, error);
    }
    if (!error) {
        resolved = fs::weakly_canonical(resolved, error);
    }
    if (error) {
        throw_open_error(path, error);
    }
    return resolved;
}

void check_parent_directory(const fs::path& path) {
    if (!fs::is_directory(path.parent_path())) {
        detail::fail(ErrorCode::io, "its directory does not exist; create that first");
    }
}

std::string quote_path(const fs::path& path) {
    const std::u8string text = path.u8string();
    return quote_name({reinterpret_cast<const char*>(text.data()), text.size()});
}

void rethrow_with_path(std::string_view verb, const fs::path& path, std::string_view advice) {
    try {
        throw;
    } catch (const Error& error) {
        detail::fail(error.code(), "cannot {} {}: {}{}", verb, quote_path(path), error.what(),
                     advice);
    } catch (const std::system_error& error) {
        detail::fail(ErrorCode::io, "cannot {} {}: {}{}", verb, quote_path(path),
                     error.code().message(), advice);
    }
}

void throw_open_error(const fs::path& path, std::error_code cause) {
    detail::fail(ErrorCode::io, "cannot open {}: {}", quote_path(path), cause.message());
}

PathLock::PathLock(const fs::path& path) : path_{resolve_path(path)} {
    PathLockTable& table = get_path_lock_table();
    const std::scoped_lock lock{table.mutex};
    ticket_ = ++table.last_ticket;
    table.tickets[path_].insert(ticket_);
}

PathLock::~PathLock() {
    PathLockTable& table = get_path_lock_table();
    const std::scoped_lock lock{table.mutex};
    const auto queue = table.tickets.find(path_);
    queue->second.erase(ticket_);
    if (queue->second.empty()) {
        table.tickets.erase(queue);
    }
    table.ticket_released.notify_all();
}

void PathLock::wait() const {
    PathLockTable& table = get_path_lock_table();
    std::unique_lock lock{table.mutex};
    const std::set<std::uint64_t>& queue = table.tickets.at(path_);
    table.ticket_released.wait(lock, [&] { return *queue.begin() == ticket_; });
}

} // namespace cairn::stored
