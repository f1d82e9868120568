#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>

#include <fmt/core.h>

#include "base/text.h"

namespace muster {
namespace {

// Whether a failed read or write is worth repeating, having waited for the descriptor if need be.
bool may_retry(int fd, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{.fd = fd, .events = event};
  return ::poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return fail_errno(fmt::format("cannot open {}", in_quotes(path)));
  return fd;
}

Result<std::string> read_all(int fd, std::size_t limit, std::string_view name) {
  std::string bytes;
  std::array<char, 16'384> block;  // NOLINT(*-member-init): read fills it.
  while (true) {
    const ssize_t count = ::read(fd, block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && may_retry(fd, POLLIN)) continue;
    if (count < 0) return fail_errno(fmt::format("cannot read {}", name));
    if (bytes.size() + count > limit) {
      return fail(Errc::kTooLarge, fmt::format("{} is larger than the limit of {} bytes", name, limit));
    }
    bytes.append(block.data(), count);
  }
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  MUSTER_ASSIGN(const Fd fd, open_file(path, O_RDONLY));
  return read_all(fd.get(), limit, in_quotes(path));
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && may_retry(fd, POLLOUT)) continue;
    if (count < 0) return fail_errno("cannot write");
    bytes.remove_prefix(count);
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path + ".new";
  const auto put_in_place = [&]() -> Result<> {
    MUSTER_ASSIGN(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_EXCL, mode));
    if (!write_all(file.get(), bytes) || ::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0 ||
        ::rename(draft.c_str(), path.c_str()) != 0) {
      return fail_errno(fmt::format("cannot write {}", in_quotes(path)));
    }
    if (const Result<Fd> folder = open_file(parent_of(path), O_RDONLY | O_DIRECTORY)) ::fsync(folder->get());
    return {};
  };
  ::unlink(draft.c_str());
  Result<> placed = put_in_place();
  if (!placed) ::unlink(draft.c_str());
  return placed;
}

Result<> make_folders(const std::string& path, mode_t mode) {
  const auto made = [&] { return ::mkdir(path.c_str(), mode) == 0 || errno == EEXIST; };
  if (made()) return {};
  if (errno == ENOENT && parent_of(path) != path) {
    MUSTER_TRY(make_folders(parent_of(path), mode));
    if (made()) return {};
  }
  return fail_errno(fmt::format("cannot create the folder {}", in_quotes(path)));
}

Result<Fd> lock_file(const std::string& path) {
  MUSTER_ASSIGN(Fd fd, open_file(path, O_RDWR | O_CREAT, 0600));
  for (int tries = 200; ::flock(fd.get(), LOCK_EX | LOCK_NB) != 0; --tries) {
    if (errno != EWOULDBLOCK) return fail_errno(fmt::format("cannot lock {}", in_quotes(path)));
    const std::string holder(trim(read_file(path, 64).value_or("")));
    // A child that a killed holder was just starting has the lock until it runs its own program.
    if (tries == 0 || path_exists("/proc/" + holder))
      return fail(Errc::kBusy, fmt::format("process {} holds {}", printable(holder), in_quotes(path)));
    ::usleep(10'000);
  }
  // The id only informs: a full disk must not stop a daemon from starting.
  if (::ftruncate(fd.get(), 0) == 0) (void)write_all(fd.get(), fmt::format("{}\n", ::getpid()));
  return fd;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = ::readdir(folder)) {
    const std::string_view name = &entry->d_name[0];
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(folder);
  return names;
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string absolute_path(std::string_view path, std::string_view folder) {
  if (path.starts_with('/')) return std::string(path);
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

Result<std::string> current_folder() {
  std::array<char, PATH_MAX> path{};
  if (::getcwd(path.data(), path.size()) == nullptr) {
    return fail_errno("cannot name the current folder", "change to a folder that exists");
  }
  return path.data();
}

Result<std::string> program_folder() {
  std::array<char, PATH_MAX> path{};
  if (::readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) {
    return fail_errno("cannot read /proc/self/exe", "mount /proc");
  }
  return parent_of(path.data());
}

}  // namespace muster
