#include "files/allowed_folders.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::files {
namespace {

constexpr int kMostLinks = 40;  // As the kernel has it.

using Identity = std::pair<dev_t, ino_t>;

Fd reach_folder(int from, const std::string& path) {
  return Fd(::openat(from, path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

std::optional<Identity> identity_of(const Fd& folder) {
  const std::optional<Status> status = status_of(folder);
  if (!status) return std::nullopt;
  return Identity(status->st_dev, status->st_ino);
}

// The folder and those above it, as far up as the user may look.
std::vector<Identity> lineage_of(const Fd& folder) {
  std::vector<Identity> lineage;
  Fd above;
  for (const Fd* level = &folder; lineage.size() < limits::kPathBytes; level = &above) {
    const std::optional<Identity> identity = identity_of(*level);
    if (!identity || (!lineage.empty() && lineage.back() == identity)) break;
    lineage.push_back(*identity);
    above = enter(*level, "..");
  }
  return lineage;
}

bool is_spelled_beneath(std::string_view path, std::string_view root) {
  return path.starts_with(root) && (root == "/" || path.size() == root.size() || path[root.size()] == '/');
}

std::optional<std::string> expand_pattern(std::string_view pattern, const Account& user) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(pattern, '/')) {
    std::string value(part);
    if (part == "$USER") {
      value = user.name;
    } else if (part == "$HOME") {
      value = user.home;
    } else if (part.starts_with('$')) {
      value = environment_value(std::string(part.substr(1)).c_str()).value_or("");
      if (value.empty()) return std::nullopt;
    }
    parts.push_back(std::move(value));
  }
  return join(parts, "/");
}

}  // namespace

AllowedFolders::AllowedFolders(std::span<const std::string> patterns, const Account& user) : home_(user.home) {
  for (const std::string& pattern : patterns) {
    const Result<std::string> root = tidy(expand_pattern(pattern, user).value_or(""));
    if (root && std::ranges::count(roots_, *root) == 0) roots_.push_back(*root);
  }
}

std::vector<std::string> AllowedFolders::existing() const {
  std::vector<std::string> found = roots_;
  std::erase_if(found, [](const std::string& root) { return !reach_folder(AT_FDCWD, root); });
  return found;
}

Result<std::string> AllowedFolders::tidy(std::string_view path) const {
  if (path.size() >= limits::kPathBytes)
    return fail(Errc::kTooLarge, fmt::format("the path is longer than {} bytes", limits::kPathBytes - 1));
  if (path.contains('\0')) return fail(Errc::kBadValue, in_quotes(path) + " has a zero byte, which no path has");
  const std::string whole = cut(path, '/').first == "~" ? home_ + std::string(path.substr(1)) : std::string(path);
  if (!whole.starts_with('/'))
    return fail(Errc::kBadValue, in_quotes(path) + " is not a whole path", "begin it with / or ~/");

  std::string tidied;
  for (const std::string_view part : split(whole, '/')) {
    if (part == "..") return fail(Errc::kBadValue, in_quotes(path) + " has '..' in it", "name the folder itself");
    if (!part.empty() && part != ".") tidied.append("/").append(part);
  }
  return tidied.empty() ? "/" : tidied;
}

Result<Fd> AllowedFolders::open_folder(const std::string& path) const {
  Fd folder = reach_folder(AT_FDCWD, path);
  if (!folder || !enter(folder, ".")) return fail_to_open(path);
  if (!contains(folder, path)) return refuse(path);
  return folder;
}

Result<Place> AllowedFolders::locate(const std::string& path) const {
  if (path == "/" || std::ranges::count(roots_, path) != 0) {
    return fail(Errc::kDenied, fmt::format("'{}' is itself one of the allowed folders", printable(path)),
                "name something inside it");
  }
  MUSTER_ASSIGN(Fd folder, open_folder(parent_of(path)));
  return Place{.folder = std::move(folder), .name = std::string(base_name(path)), .path = path};
}

Result<Place> AllowedFolders::follow(const std::string& path) const {
  MUSTER_ASSIGN(Place place, locate(path));
  for (int links = 0; links < kMostLinks; ++links) {
    const std::optional<std::string> target = link_in(place.folder, place.name);
    if (!target) return place;
    place.name = base_name(*target);
    const bool names_folder = place.name.empty() || place.name == "..";
    if (names_folder) place.name = ".";
    place.folder = reach_folder(place.folder.get(), names_folder ? *target : parent_of(*target));
    if (!place.folder) return fail_to_open(path);
    if (!contains(place.folder, path)) return refuse(path);
  }
  errno = ELOOP;
  return fail_on("open", path);
}

// The root that the path seems to lie in is tried first, so that another whose mount hangs holds up nothing.
bool AllowedFolders::contains(const Fd& folder, std::string_view path) const {
  const std::vector<Identity> lineage = lineage_of(folder);
  std::vector<std::string> roots = roots_;
  std::ranges::partition(roots, [&](const std::string& root) { return is_spelled_beneath(path, root); });
  return std::ranges::any_of(roots, [&](const std::string& root) {
    const std::optional<Identity> identity = identity_of(reach_folder(AT_FDCWD, root));
    return identity && std::ranges::count(lineage, *identity) != 0;
  });
}

std::unexpected<Error> AllowedFolders::refuse(std::string_view path) const {
  return fail(Errc::kDenied, fmt::format("'{}' leads outside the allowed folders", printable(path)),
              roots_.empty() ? "ask an admin to name some in `folders` under [web]"
                             : fmt::format("stay within {}, or use a terminal", some_of(roots_)));
}

std::unexpected<Error> AllowedFolders::fail_to_open(std::string_view path) const {
  const auto holds_path = [&](const std::string& root) { return is_spelled_beneath(path, root); };
  return std::ranges::any_of(roots_, holds_path) ? fail_on("open", path) : refuse(path);
}

}  // namespace muster::files
