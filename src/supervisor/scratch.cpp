#include "supervisor/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "supervisor/remove_tree.h"

namespace muster::supervisor {
namespace {

// In a folder such as /tmp, someone may take a name again as soon as it is free.
constexpr int kMostTries = 100;

bool is_private_folder_of(const Fd& folder, Uid owner) {
  struct stat about{};
  return folder && ::fstat(folder.get(), &about) == 0 && about.st_uid == owner && (about.st_mode & 077) == 0;
}

bool belongs_to(const Fd& file, Uid owner) {
  struct stat about{};
  return file && ::fstat(file.get(), &about) == 0 && about.st_uid == owner;
}

bool has_name(const Fd& file, const Fd& parent, const std::string& name) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(file.get(), &opened) == 0 && ::fstatat(parent.get(), name.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
         opened.st_ino == named.st_ino;
}

Result<Fd> open_root(const std::string& path) {
  MUSTER_ASSIGN(Fd root, open_file(path, O_RDONLY | O_DIRECTORY));
  struct stat about{};
  if (::fstat(root.get(), &about) != 0) return fail_errno(fmt::format("cannot look at {}", in_quotes(path)));
  // The sticky bit does not bind the owner, who could have root hand over or delete another user's folder.
  if (::geteuid() == 0 && about.st_uid != 0) {
    return fail(Errc::kDenied,
                fmt::format("{} belongs to {}, who could replace other users' folders in it", in_quotes(path),
                            user_name(about.st_uid)),
                "give it to root with chown");
  }
  if ((about.st_mode & (S_IWGRP | S_IWOTH)) && !(about.st_mode & S_ISVTX)) {
    return fail(Errc::kDenied, fmt::format("users could replace each other's folders in {}", in_quotes(path)),
                "give it mode 755 or 1777");
  }
  return root;
}

}  // namespace

Scratch::Scratch(std::string root, JobId job, std::string host)
    : root_(std::move(root)), name_(fmt::format("{}", job)), host_(std::move(host)) {}

std::string Scratch::path() const { return absolute_path(name_, root_); }
std::string Scratch::holders_name() const { return fmt::format(".{}.hosts", name_); }

Result<> Scratch::make(Uid owner, Gid group) const {
  MUSTER_TRY(make_folders(root_, 0755));
  MUSTER_ASSIGN(const Fd root, open_root(root_));
  MUSTER_ASSIGN(const Fd holders, lock_holders(root));
  if (names_in(holders).empty() || !belongs_to(open_folder_in(root, name_), owner)) {
    MUSTER_TRY(make_folder(root, owner, group));
  }
  if (const Fd held(::openat(holders.get(), host_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)); held) return {};
  Result<> failure = fail_errno(fmt::format("cannot write to {}", in_quotes(root_)));
  ::unlinkat(root.get(), name_.c_str(), AT_REMOVEDIR);
  return failure;
}

Result<> Scratch::release() const {
  const Result<Fd> root = open_root(root_);
  if (!root || !is_private_folder_of(open_folder_in(*root, holders_name()), ::geteuid())) return {};
  MUSTER_ASSIGN(const Fd holders, lock_holders(*root));
  Result<> removed;
  if (names_in(holders) == std::vector{host_}) removed = remove_tree(*root, name_, path());
  ::unlinkat(holders.get(), host_.c_str(), 0);
  ::unlinkat(root->get(), holders_name().c_str(), AT_REMOVEDIR);  // Fails unless this host was the last.
  return removed;
}

// The lock is on a folder that only the daemon's user can open, so no job can hold it.
Result<Fd> Scratch::lock_holders(const Fd& root) const {
  const std::string name = holders_name();
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (::mkdirat(root.get(), name.c_str(), 0700) != 0 && errno != EEXIST) {
      return fail_errno(fmt::format("cannot write to {}", in_quotes(root_)));
    }
    Fd holders = open_folder_in(root, name);
    if (!holders && errno == ENOENT) continue;
    if (!is_private_folder_of(holders, ::geteuid())) {
      MUSTER_TRY(move_aside(root, name));
    } else if (::flock(holders.get(), LOCK_EX) != 0) {
      return fail_errno(fmt::format("cannot lock a folder in {}", in_quotes(root_)));
    } else if (has_name(holders, root, name)) {
      return holders;
    }
  }
  return fail(Errc::kDenied, fmt::format("a folder made in {} does not stay the daemon's own", in_quotes(root_)),
              "choose a scratch folder on a local disk");
}

Result<> Scratch::make_folder(const Fd& root, Uid owner, Gid group) const {
  for (int tries = 0; ::mkdirat(root.get(), name_.c_str(), 0700) != 0; ++tries) {
    if (errno != EEXIST || tries == kMostTries) return fail_errno(fmt::format("cannot create {}", in_quotes(path())));
    MUSTER_TRY(move_aside(root, name_));
  }
  const Fd folder = open_folder_in(root, name_);
  if (!folder || ::fchmod(folder.get(), 0700) != 0 || (::geteuid() == 0 && ::fchown(folder.get(), owner, group) != 0)) {
    Result<> failure = fail_errno(fmt::format("cannot give {} to its user", in_quotes(path())));
    ::unlinkat(root.get(), name_.c_str(), AT_REMOVEDIR);
    return failure;
  }
  return {};
}

Result<> Scratch::move_aside(const Fd& root, const std::string& name) const {
  const std::string aside = fmt::format("{}.found-{:016x}", name, random_bits());
  if (::renameat(root.get(), name.c_str(), root.get(), aside.c_str()) == 0 || errno == ENOENT) return {};
  return fail_errno(fmt::format("{} is in the way, and cannot be moved", in_quotes(absolute_path(name, root_))),
                    "remove it, or choose a scratch folder that only Muster writes to");
}

void name_scratch(Environment& environment, std::string_view path) {
  environment.set("MUSTER_SCRATCH", path);
  environment.set("SLURM_TMPDIR", path);
}

void give_scratch(Environment& environment, std::string_view path) {
  const std::string enclosing(environment.get("MUSTER_SCRATCH").value_or(""));
  if (path.empty() && enclosing.empty()) return;
  const std::string chosen(environment.get("TMPDIR").value_or(""));
  // /tmp is everybody's default, and so is no choice unless it is made inside the job.
  const bool outdated =
      enclosing != path && (chosen == "/tmp" || (!enclosing.empty() && (chosen + "/").starts_with(enclosing + "/")));
  if (chosen.empty() || outdated) environment.set("TMPDIR", path.empty() ? "/tmp" : path);
  if (path.empty()) {
    environment.unset("MUSTER_SCRATCH");
    environment.unset("SLURM_TMPDIR");
  } else {
    name_scratch(environment, path);
  }
}

}  // namespace muster::supervisor
