#include "files/arrange.h"

#include <fcntl.h>

#include <cerrno>

#include "base/files.h"

namespace muster::files {

Result<> make_folder(const AllowedFolders& allowed, const std::string& path, bool parents) {
  if (parents) {
    const Result<Fd> folder = allowed.open_folder(path);
    if (folder) return {};
    if (folder.error().code != Errc::kNotFound) return std::unexpected(folder.error());
    MUSTER_TRY(make_folder(allowed, parent_of(path), true));
  }
  MUSTER_ASSIGN(const Place place, allowed.locate(path));
  if (::mkdirat(place.folder.get(), place.name.c_str(), 0777) == 0) return {};
  const auto failure = fail_on("create", path);
  if (parents && enter(place.folder, place.name)) return {};  // Another upload was quicker.
  return failure;
}

Result<> move_entry(const AllowedFolders& allowed, const std::string& from, const std::string& to) {
  MUSTER_ASSIGN(const Place source, allowed.locate(from));
  MUSTER_ASSIGN(const Place target, allowed.locate(to));
  if (!status_in(source.folder, source.name)) return fail_on("move", from);
  return move_to_free_name(source.folder, source.name, target);
}

Result<> remove_entry(const AllowedFolders& allowed, const std::string& path, bool recursive) {
  MUSTER_ASSIGN(const Place place, allowed.locate(path));
  const std::optional<Status> status = status_in(place.folder, place.name);
  if (!status) return fail_on("delete", path);
  if (recursive) return remove_all(place.folder, place.name, path);
  if (::unlinkat(place.folder.get(), place.name.c_str(), S_ISDIR(status->st_mode) ? AT_REMOVEDIR : 0) != 0)
    return fail_on("delete", path);
  return {};
}

}  // namespace muster::files
