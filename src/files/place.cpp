#include "files/place.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::files {
namespace {

struct Advice {
  int number;
  Errc code;
  std::string_view remedy;
};

constexpr std::array kAdvice{
    Advice{EEXIST, Errc::kWrongState, "choose another name"},
    Advice{ENOTEMPTY, Errc::kWrongState, "empty it first, or delete it with all that is in it"},
    Advice{ENOTDIR, Errc::kBadValue, "a part of that path is a file"},
    Advice{EISDIR, Errc::kBadValue, "name a file"},
    Advice{EINVAL, Errc::kBadValue, "choose another name or place"},
    Advice{ENAMETOOLONG, Errc::kBadValue, "choose a shorter name"},
    Advice{ELOOP, Errc::kBadValue, "mend the link"},
    Advice{EXDEV, Errc::kBadValue, "it is on another file system, so use `mv` in a terminal"},
    Advice{EBUSY, Errc::kWrongState, "something is mounted there, or the file is open on another host"},
    Advice{EROFS, Errc::kDenied, "choose another folder"},
    Advice{ENOSPC, Errc::kTooLarge, "free some space, or choose another folder"},
    Advice{EDQUOT, Errc::kTooLarge, "free some space, or ask for a larger disk quota"},
    Advice{EFBIG, Errc::kTooLarge, "choose a folder on another file system"},
};

// NFS and others cannot rename on condition. A link is as safe, but a folder can only be looked for first.
bool rename_if_free(int folder, const char* name, const Place& to) {
  if (::renameat2(folder, name, to.folder.get(), to.name.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  if (::linkat(folder, name, to.folder.get(), to.name.c_str(), 0) == 0) return ::unlinkat(folder, name, 0) == 0;
  if (!status_in(to.folder, to.name)) return ::renameat(folder, name, to.folder.get(), to.name.c_str()) == 0;
  errno = EEXIST;
  return false;
}

// The kernel refuses a mount point with EBUSY before it looks inside.
Result<> remove_at_depth(const Fd& folder, const std::string& name, const std::string& path, std::size_t depth) {
  const auto gone = [&](int flags) { return ::unlinkat(folder.get(), name.c_str(), flags) == 0 || errno == ENOENT; };
  if (gone(0) || (errno == EISDIR && gone(AT_REMOVEDIR))) return {};
  if (errno != ENOTEMPTY && errno != EEXIST) return fail_on("delete", path);
  if (depth == kMostDepth)
    return fail(Errc::kTooLarge, fmt::format("folders are nested more than {} deep", depth), "use `rm` in a terminal");
  const Fd inner = enter(folder, name);
  if (!inner) return fail_on("open", path);
  MUSTER_TRY(for_each_name(inner, path, [&](const std::string& child, unsigned char) {
    return remove_at_depth(inner, child, absolute_path(child, path), depth + 1);
  }));
  if (!gone(AT_REMOVEDIR)) return fail_on("delete", path);
  return {};
}

}  // namespace

std::unexpected<Error> fail_on(std::string_view verb, std::string_view path) {
  const int number = errno;
  Error error = fail_errno(fmt::format("cannot {} '{}'", verb, printable(path))).error();
  for (const Advice& advice : kAdvice) {
    if (advice.number == number) return fail(advice.code, std::move(error.cause), std::string(advice.remedy));
  }
  return std::unexpected(std::move(error));
}

Fd open_in(const Fd& folder, const std::string& name, int flags, mode_t mode) {
  return Fd(::openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC, mode));
}

Fd enter(const Fd& folder, const std::string& name) { return open_in(folder, name, O_PATH | O_DIRECTORY); }

std::optional<Status> status_in(const Fd& folder, const std::string& name) {
  Status status{};
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return status;
}

std::optional<Status> status_of(const Fd& file) {
  Status status{};
  if (::fstat(file.get(), &status) != 0) return std::nullopt;
  return status;
}

std::optional<std::string> link_in(const Fd& folder, const std::string& name) {
  std::array<char, PATH_MAX> target;  // NOLINT(*-member-init): readlinkat fills it.
  const ssize_t length = ::readlinkat(folder.get(), name.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), length);
}

Result<Fd> open_plain_file(const Fd& folder, const std::string& name, std::string_view path) {
  const auto is_plain = [](const std::optional<Status>& status) { return status && S_ISREG(status->st_mode); };
  const std::optional<Status> status = status_in(folder, name);
  if (!status) return fail_on("read", path);
  if (is_plain(status)) {
    Fd file = open_in(folder, name, O_RDONLY);
    if (!file) return fail_on("read", path);
    if (is_plain(status_of(file))) return file;
  }
  return fail(Errc::kBadValue, fmt::format("'{}' is not a plain file", printable(path)));
}

std::string version_of(const Status& status) {
  return fmt::format("{:x}-{:x}-{:x}.{:x}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

Result<> for_each_name(const Fd& folder, std::string_view path, const NameVisitor& visit) {
  Fd readable = open_in(folder, ".", O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> names(readable ? ::fdopendir(readable.get()) : nullptr, ::closedir);
  if (!names) return fail_on("read", path);
  (void)readable.release();
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(names.get());
    if (entry == nullptr && errno != 0) return fail_on("read", path);
    if (entry == nullptr) return {};
    const std::string name = &entry->d_name[0];
    if (name != "." && name != "..") MUSTER_TRY(visit(name, entry->d_type));
  }
}

Result<> move_to_free_name(const Fd& folder, const std::string& name, const Place& to) {
  if (!rename_if_free(folder.get(), name.c_str(), to)) return fail_on("create", to.path);
  return {};
}

Result<> remove_all(const Fd& folder, const std::string& name, const std::string& path) {
  return remove_at_depth(folder, name, path, 0);
}

}  // namespace muster::files
