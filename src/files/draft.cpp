#include "files/draft.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>

#include <cerrno>
#include <cstdio>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "files/messages.h"

namespace muster::files {
namespace {

constexpr std::string_view kDraftSuffix = ".muster-part";
constexpr std::size_t kDraftTagBytes = 17;    // A dot and sixteen digits.
constexpr std::size_t kDraftStemBytes = 200;  // With the rest, within the 255 bytes of a name.

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

// A writer that was cut off a moment ago may still be finishing. Some cluster file systems have no locks at all.
bool take_lock(const Fd& file) {
  for (int tries = 200; tries > 0; --tries) {
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    ::usleep(10'000);
  }
  return false;
}

std::unexpected<Error> being_written(const Place& target) {
  return fail(Errc::kBusy, fmt::format("something else is writing '{}'", printable(target.path)), "try again later");
}

// In a shared folder someone else could have made it, to read or change what goes in. File systems that show one
// owner for everything are why the folder's owner counts too.
bool is_own_draft(const Status& draft, const Fd& folder) {
  const std::optional<Status> around = status_of(folder);
  return S_ISREG(draft.st_mode) && draft.st_nlink == 1 &&
         (draft.st_uid == ::geteuid() || (around && draft.st_uid == around->st_uid));
}

// Where the group cannot be kept, its rights must not pass to another.
void hand_on_permissions(const Fd& old, const Fd& draft) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  const std::optional<Status> status = status_of(old);
  if (!status) return;
  const bool same_group = ::fchown(draft.get(), static_cast<uid_t>(-1), status->st_gid) == 0;
  std::string list(std::size_t{64} * 1024, '\0');
  if (const ssize_t size = ::fgetxattr(old.get(), kAccessList, list.data(), list.size()); size > 0) {
    ::fsetxattr(draft.get(), kAccessList, list.data(), size, 0);
  } else {
    ::fremovexattr(draft.get(), kAccessList);
  }
  ::fchmod(draft.get(), status->st_mode & (same_group ? 0777 : 0707));
}

// The old file stays locked from the check to the rename, so of two saves over one version only the first succeeds.
Result<> replace_target(const Fd& draft, const std::string& name, const Place& target, std::string_view replaces) {
  const Fd old = open_in(target.folder, target.name, O_WRONLY);
  if (!old && errno != ETXTBSY) return fail_on("write", target.path);
  if (old && !take_lock(old)) return being_written(target);
  MUSTER_TRY(check_replaceable(target, replaces));
  hand_on_permissions(open_in(target.folder, target.name, old ? O_WRONLY : O_RDONLY), draft);
  if (::renameat(target.folder.get(), name.c_str(), target.folder.get(), target.name.c_str()) != 0)
    return fail_on("replace", target.path);
  return {};
}

}  // namespace

std::string draft_name(std::string_view target, std::string_view key) {
  return fmt::format(".{}.{:016x}{}", target.substr(0, kDraftStemBytes), fnv1a(fmt::format("{}/{}", target, key)),
                     kDraftSuffix);
}

std::string random_draft_name(std::string_view target) { return draft_name(target, std::to_string(random_bits())); }

std::optional<std::string_view> target_of_draft(std::string_view name) {
  constexpr std::size_t kAdded = 1 + kDraftTagBytes + kDraftSuffix.size();
  if (name.size() <= kAdded || !name.starts_with('.') || !name.ends_with(kDraftSuffix)) return std::nullopt;
  return name.substr(1, name.size() - kAdded);
}

Result<> check_replaceable(const Place& target, std::string_view replaces) {
  const auto conflict = [&](std::string_view what, std::string remedy) {
    return fail(Errc::kWrongState, fmt::format("'{}' {}", printable(target.path), what), std::move(remedy));
  };
  const std::optional<Status> status = status_in(target.folder, target.name);
  if (!status && errno != ENOENT) return fail_on("write", target.path);
  if (!status && (replaces.empty() || replaces == kAnyVersion)) return {};
  if (!status) return conflict("has been deleted or moved since it was read", "save it as a new file");
  if (!S_ISREG(status->st_mode))
    return fail(Errc::kBadValue, fmt::format("'{}' is not a plain file", printable(target.path)),
                "choose another name");
  if (replaces.empty()) return conflict("already exists", "choose another name, or replace it");
  if (replaces != kAnyVersion && replaces != version_of(*status))
    return conflict("has changed since it was read", "read it again, or replace it");
  if (::faccessat(target.folder.get(), target.name.c_str(), W_OK, 0) != 0) return fail_on("write", target.path);
  return {};
}

Result<Fd> open_draft(const Place& target, const std::string& name, bool create) {
  // The file that it will replace may be private.
  const mode_t mode = status_in(target.folder, target.name) ? 0600 : 0666;
  Fd draft = open_in(target.folder, name, O_WRONLY | O_APPEND | (create ? O_CREAT : 0), mode);
  if (!draft) return fail_on("write beside", target.path);
  if (!take_lock(draft)) return being_written(target);

  // The process that held the lock may have published it meanwhile.
  const std::optional<Status> opened = status_of(draft);
  const std::optional<Status> named = status_in(target.folder, name);
  if (!opened || !named || opened->st_ino != named->st_ino) return being_written(target);
  if (!is_own_draft(*opened, target.folder))
    return fail(Errc::kDenied, fmt::format("{} is not an upload of yours", in_quotes(name)), "choose another name");
  return draft;
}

Result<> publish_draft(const Fd& draft, const std::string& name, const Place& target, std::string_view replaces) {
  if (::fsync(draft.get()) != 0) return fail_on("write", target.path);
  MUSTER_TRY(check_replaceable(target, replaces));
  const bool replacing = !replaces.empty() && status_in(target.folder, target.name);
  MUSTER_TRY(replacing ? replace_target(draft, name, target, replaces)
                       : move_to_free_name(target.folder, name, target));
  if (const Fd folder = open_in(target.folder, ".", O_RDONLY | O_DIRECTORY)) ::fsync(folder.get());
  return {};
}

}  // namespace muster::files
