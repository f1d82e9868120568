#include "fitness/folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "fitness/accounts.h"
#include "fitness/findings.h"
#include "fitness/mount_table.h"

namespace muster::fitness {
namespace {

constexpr const char* kSquashRemedy = "a file server may treat root as nobody: require an admin";

struct Place {
  std::string path;  // Without links.
  std::string device;
  ino_t inode{};
};

Result<Place> locate(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  struct stat about{};
  struct statfs usage{};
  // O_DIRECTORY wakes an automounter, and statfs asks the server where the rest may be answered from a cache.
  const Fd folder(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder || ::fstat(folder.get(), &about) != 0 || ::fstatfs(folder.get(), &usage) != 0 ||
      ::realpath(path.c_str(), real.data()) == nullptr) {
    const char* remedy = errno == EACCES ? "open the folders that lead to it" : "mount it, or make the folder";
    return fail_errno("cannot reach " + in_quotes(path), remedy);
  }
  return Place{.path = real.data(),
               .device = fmt::format("{}:{}", major(about.st_dev), minor(about.st_dev)),
               .inode = about.st_ino};
}

// Says which mount it is. Errc::kWrongState if it is not one that the rule allows.
Result<std::string> check_mount(const FolderRule& rule, const Place& place) {
  std::vector<Place> others;
  for (const std::string& path : rule.apart_from) {
    MUSTER_ASSIGN(others.emplace_back(), locate(path));
  }
  const std::vector<Mount> table = parse_mount_table(system_text("/proc/self/mountinfo"));
  const Mount* mount = find_mount(table, place.path, place.device);
  if (mount == nullptr) {
    if (rule.types.empty() && others.empty()) return "on a mount that is not listed";
    return fail(Errc::kNotFound, "its mount is not in /proc/self/mountinfo", "mount /proc, and the folder itself");
  }
  std::string found = fmt::format("{} from {} at {}", mount->type, mount->source, mount->point);
  const auto is_its_type = [&](const std::string& type) { return mount->is_of_type(type); };
  if (!rule.types.empty() && std::ranges::none_of(rule.types, is_its_type)) {
    const std::string types = join(rule.types, " or ");
    return fail(Errc::kWrongState, fmt::format("{}, but {} is required", found, types),
                fmt::format("mount it as {}", types));
  }
  for (const Place& other : others) {
    if (find_mount(table, other.path, other.device) != mount) continue;
    return fail(Errc::kWrongState, fmt::format("on the same mount as {} ({})", other.path, mount->point),
                "give it a mount of its own");
  }
  return found;
}

// By trying, since a mode says nothing of a read-only mount or of the server's own rules.
Result<> check_access(const FolderRule& rule, const std::string& user) {
  const auto refused = [&](std::string_view verb) {
    std::string remedy = fmt::format("give {} {} access with chown, chmod or setfacl", user, rule.access);
    if (errno == EROFS) remedy = "mount it for writing";
    if (errno == ENOSPC || errno == EDQUOT) remedy = "free some space there";
    if (errno == EACCES && ::geteuid() == 0) remedy = kSquashRemedy;
    return fail_errno(fmt::format("{} cannot {} it", user, verb), std::move(remedy));
  };
  if (rule.access.contains('x') && ::access(rule.path.c_str(), X_OK) != 0) return refused("enter");
  if (rule.access.contains('r') && !Fd(::open(rule.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)))
    return refused("read");
  if (rule.access.contains('w')) {
    std::string trial = absolute_path(".muster-trial-XXXXXX", rule.path);
    if (!Fd(::mkostemp(trial.data(), O_CLOEXEC))) return refused("write in");
    ::unlink(trial.c_str());
  }
  return {};
}

void make_marker(const std::string& path) {
  const Result<Fd> file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
  if (!file) return;
  ::fchmod(file->get(), 0644);
  (void)write_all(file->get(), fmt::format("Muster's hosts compare this file to prove that they share this folder.\n"
                                           "{:016x}\n",
                                           random_bits()));
}

// A copy can keep the marker's content, owner and dates, but never the time at which its inode last changed.
Result<std::string> read_marker(const std::string& path) {
  MUSTER_ASSIGN(const Fd file, open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  struct stat about{};
  if (::fstat(file.get(), &about) != 0 || !S_ISREG(about.st_mode))
    return fail(Errc::kBadValue, in_quotes(path) + " is not a plain file");
  MUSTER_ASSIGN(const std::string content, read_all(file.get(), 4096, in_quotes(path)));
  // To the millisecond, since some protocols round what the server's own disk keeps.
  return digest_of(fmt::format("{} {} {}", content, about.st_ctim.tv_sec, about.st_ctim.tv_nsec / 1'000'000));
}

void add_identity(Checkup& findings, const FolderRule& rule, const Place& place, bool as_admin) {
  Check& check = findings.checks.front();
  const std::string path = absolute_path(kMarkerName, rule.path);
  const bool may_write = as_admin && (rule.access.empty() || rule.access.contains('w'));
  if (may_write && !path_exists(path)) make_marker(path);

  const Result<std::string> marker = read_marker(path);
  if (marker) {
    check.found += ", marker " + *marker;
    findings.facts.push_back({.name = check.name, .value = "marker " + *marker, .must_match = true});
    return;
  }
  check.grade = Grade::kWarn;
  if (marker.error().code == Errc::kNotFound) {
    check.found += ", with no marker to prove that it is the same filesystem on every host";
    check.remedy = fmt::format("on one host that can write there, run `uuidgen > {}`; or set shared = false", path);
    findings.facts.push_back(
        {.name = check.name, .value = fmt::format("no marker (inode {})", place.inode), .must_match = true});
  } else {
    check.found += ", but " + marker.error().cause;
    check.remedy = "let everyone read the marker, or delete it so that a new one is made";
    if (marker.error().code != Errc::kDenied || !as_admin) return;
    if (::geteuid() == 0) {
      check.remedy = kSquashRemedy;
      return;
    }
    // What one account may read is the same on every host. A closed mount point with nothing mounted looks like this.
    findings.facts.push_back(
        {.name = check.name, .value = fmt::format("no readable marker (inode {})", place.inode), .must_match = true});
  }
}

}  // namespace

Checkup check_folder(const FolderRule& rule, const std::string& admin) {
  const std::string name = "folder " + rule.path;
  const bool as_admin = become_admin(admin);
  const auto untested = [&](const std::string& found) {
    return warning(name, fmt::format("{}; not tried as {}", found, admin),
                   admin == "root"
                       ? "run the check as root"
                       : fmt::format("run the check as root or {}, on a host that has that account", admin));
  };

  const Result<Place> place = locate(rule.path);
  const Result<std::string> mount = place ? check_mount(rule, *place) : std::unexpected(place.error());
  if (!mount) {
    const Error& error = mount.error();
    if (error.code == Errc::kDenied && !as_admin) return {.checks = {untested(error.cause)}};
    Checkup findings{.checks = {failure(name, error)}};
    // With no fact at all, the host's last one would stand, and could still be the reference for the others.
    if (error.code == Errc::kWrongState) findings.facts = {{.name = name, .value = "a wrong mount"}};
    return findings;
  }

  Checkup findings{.checks = {pass(name, *mount)}};
  Result<> access;
  if (as_admin && !rule.access.empty()) {
    const std::string& user = user_name(::geteuid());
    access = check_access(rule, user);
    findings.checks.front().found += fmt::format(", {} for {}", rule.access, user);
  }
  if (rule.shared) add_identity(findings, rule, *place, as_admin);
  if (!as_admin && !rule.access.empty()) findings.checks = {untested(findings.checks.front().found)};
  if (!access) findings.checks = {failure(name, access.error())};
  return findings;
}

}  // namespace muster::fitness
