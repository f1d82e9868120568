#include "files/unpack.h"

#include <fcntl.h>

#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "files/draft.h"
#include "files/entry_names.h"
#include "files/extraction.h"

namespace muster::files {
namespace {

// "results", or else "results-2"...
void choose_free_name(Place& place, const std::string& stem) {
  place.name = stem;
  for (int number = 2; status_in(place.folder, place.name); ++number) place.name = fmt::format("{}-{}", stem, number);
  place.path = absolute_path(place.name, parent_of(place.path));
}

Result<Place> place_for_unpacking(const AllowedFolders& allowed, const std::string& path, const Unpack& request) {
  if (request.to.empty()) return allowed.locate(path);
  MUSTER_ASSIGN(const std::string to, allowed.tidy(request.to));
  MUSTER_ASSIGN(Place place, allowed.locate(to));
  if (!status_in(place.folder, place.name)) return place;
  errno = EEXIST;
  return fail_on("create", to);
}

Result<Unpacked> fill_and_publish(const Fd& archive, const std::string& draft, Place& target, const Unpack& request) {
  const Fd folder = enter(target.folder, draft);
  if (!folder) return fail_on("write beside", target.path);
  MUSTER_ASSIGN(Extracted extracted, extract(archive, folder, request.name_encoding));
  const std::optional<std::string>& only = extracted.only_folder;
  if (request.to.empty()) choose_free_name(target, only.value_or(archive_stem(target.name)));
  MUSTER_TRY(only ? move_to_free_name(folder, *only, target) : move_to_free_name(target.folder, draft, target));
  extracted.summary.path = target.path;
  return std::move(extracted.summary);
}

}  // namespace

Result<Unpacked> unpack(const AllowedFolders& allowed, const std::string& path, const Unpack& request) {
  MUSTER_ASSIGN(const Place source, allowed.follow(path));
  MUSTER_ASSIGN(const Fd archive, open_plain_file(source.folder, source.name, path));
  MUSTER_ASSIGN(Place target, place_for_unpacking(allowed, path, request));

  const std::string draft = random_draft_name(target.name);
  if (::mkdirat(target.folder.get(), draft.c_str(), 0777) != 0) return fail_on("write beside", target.path);
  Result<Unpacked> unpacked = fill_and_publish(archive, draft, target, request);
  (void)remove_all(target.folder, draft, draft);
  if (!unpacked) return fail_within("nothing was unpacked from " + in_quotes(base_name(path)), unpacked.error());
  return unpacked;
}

}  // namespace muster::files
