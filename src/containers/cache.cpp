#include "containers/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "containers/tools.h"
#include "launch/local_disk.h"

namespace muster::containers {
namespace {

constexpr std::time_t kUnusedSeconds = 30 * 24 * 3600;
constexpr std::string_view kMoveIt = "set MUSTER_CONTAINER_CACHE to a folder of your own on a local disk";

enum class Lock : std::uint8_t { kMaking, kUsing };

struct flock range_of(Key key, Lock lock, short type) {
  const auto start = static_cast<off_t>(std::to_underlying(key) * 2 + std::to_underlying(lock));
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = 1};
}

bool set_lock(const Fd& file, int command, struct flock range) { return ::fcntl(file.get(), command, &range) == 0; }

std::string name_of(Key key) { return fmt::format("{:015x}", std::to_underlying(key)); }

// Network file systems know nothing of user namespaces, and cannot hold an overlay's changes.
bool is_local(const std::string& path) {
  const std::string existing = launch::nearest_existing(path);
  return launch::is_on_local_disk(existing) && ::access(existing.c_str(), W_OK) == 0;
}

// Runtimes' options give these characters a meaning.
bool is_plain(std::string_view path) {
  return path.starts_with('/') && path.find_first_of(",:\\\"") == std::string_view::npos;
}

Result<std::string> choose_folder() {
  if (const std::string_view chosen = environment_value("MUSTER_CONTAINER_CACHE").value_or(""); !chosen.empty()) {
    if (is_plain(chosen)) return fmt::format("{}/muster-containers-{}", chosen, ::geteuid());
    return fail(Errc::kBadValue, fmt::format("cannot use MUSTER_CONTAINER_CACHE {}", in_quotes(chosen)),
                "give an absolute path without commas, colons, quotes or backslashes");
  }
  const std::optional<Account> account = find_account(::geteuid());
  if (account) {
    std::string own = account->home + "/.cache/muster/containers";
    if (is_plain(own) && is_folder(account->home) && is_local(own)) return own;
  }
  return fmt::format("/var/tmp/muster-containers-{}", ::geteuid());
}

}  // namespace

Key key_of(const std::vector<std::string>& parts) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, which no release will change.
  for (const char c : join(parts, "\n")) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return Key{hash >> 4};
}

Result<Cache> Cache::open() {
  MUSTER_ASSIGN(std::string folder, choose_folder());
  if (const Result<> made = make_folders(folder, 0700); !made) {
    return fail(made.error().code, made.error().cause, std::string(kMoveIt));
  }
  struct stat status{};
  if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail(Errc::kDenied, fmt::format("the image cache {} is not yours alone", in_quotes(folder)),
                std::string(kMoveIt));
  }
  for (const char* part : {"/images", "/containers", "/work", "/stage"}) MUSTER_TRY(make_folders(folder + part, 0700));
  MUSTER_ASSIGN(Fd locks, open_file(folder + "/locks", O_RDWR | O_CREAT, 0600));
  return Cache(std::move(folder), std::move(locks));
}

std::string Cache::image(Key key) const { return fmt::format("{}/images/{}", folder_, name_of(key)); }

std::string Cache::container(std::string_view name) const { return fmt::format("{}/containers/{}", folder_, name); }

std::string Cache::work(Key key, std::string_view suffix) const {
  return fmt::format("{}/work/{}{}", folder_, name_of(key), suffix);
}

Result<> Cache::lock(Key key) const {
  if (set_lock(locks_, F_SETLKW, range_of(key, Lock::kMaking, F_WRLCK))) return {};
  return fail_errno("cannot lock the image cache " + in_quotes(folder_), std::string(kMoveIt));
}

bool Cache::try_lock(Key key) const { return set_lock(locks_, F_SETLK, range_of(key, Lock::kMaking, F_WRLCK)); }

void Cache::unlock(Key key) const { set_lock(locks_, F_SETLK, range_of(key, Lock::kMaking, F_UNLCK)); }

Result<> Cache::use(Key key) const {
  if (set_lock(locks_, F_SETLK, range_of(key, Lock::kUsing, F_RDLCK))) return {};
  return fail_errno("cannot lock the image cache " + in_quotes(folder_), std::string(kMoveIt));
}

void Cache::stop_using(Key key) const { set_lock(locks_, F_SETLK, range_of(key, Lock::kUsing, F_UNLCK)); }

std::optional<pid_t> Cache::other_user(Key key) const {
  struct flock range = range_of(key, Lock::kUsing, F_WRLCK);
  if (::fcntl(locks_.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

std::vector<std::pair<Key, std::string>> Cache::rubbish() const {
  std::vector<std::pair<Key, std::string>> found;
  for (const std::string& folder : {folder_ + "/work", folder_ + "/images"}) {
    for (const std::string& name : list_folder(folder)) {
      std::string path = absolute_path(name, folder);
      std::uint64_t number = 0;
      std::from_chars(name.data(), name.data() + name.size(), number, 16);
      struct stat status{};
      const bool fresh = folder.ends_with("/images") && ::stat(path.c_str(), &status) == 0 &&
                         status.st_mtime > std::time(nullptr) - kUnusedSeconds;
      if (!fresh && !other_user(Key{number})) found.emplace_back(Key{number}, std::move(path));
    }
  }
  return found;
}

void Cache::sweep() const {
  const auto found = rubbish();
  if (found.empty()) return;
  // Only the root of a namespace may remove what lies in folders without write permission.
  const Result<> swept = in_private_namespaces([&]() -> Result<> {
    for (const auto& [key, path] : found) {
      if (!try_lock(key)) continue;
      // An image is moved first, so that a KILL leaves no half of one.
      const std::string doomed = work(key, fmt::format("-{:x}", random_bits()));
      if (!other_user(key) && rename_path(path, doomed)) MUSTER_TRY(remove_tree(doomed));
      unlock(key);
    }
    return {};
  });
  if (!swept) say("warning: cannot tidy the image cache: " + describe(swept.error()));
}

}  // namespace muster::containers
