#include "files/listing.h"

#include <dirent.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "files/draft.h"

namespace muster::files {
namespace {

constexpr std::size_t kMostLeftovers = 100;

Kind kind_of(const Status& status) {
  if (S_ISDIR(status.st_mode)) return Kind::kFolder;
  return S_ISREG(status.st_mode) ? Kind::kFile : Kind::kOther;
}

struct Candidate {
  Entry entry;
  std::string folded_name;
};

class Lister {
 public:
  Lister(const AllowedFolders& allowed, const Fd& folder, const std::string& path, const List& request)
      : allowed_(allowed),
        folder_(folder),
        request_(request),
        search_(to_lower(request.search)),
        listing_{.path = path} {}

  void consider(const std::string& name, unsigned char type) {
    if (take_as_leftover(name)) return;
    std::string folded = to_lower(name);
    if ((name.starts_with('.') && !request_.hidden) || !folded.contains(search_)) return;

    // On a network file system each look at a file is a round trip, so most wait until they are on the page.
    const bool can_wait = request_.sort == SortKey::kName && (type == DT_REG || type == DT_DIR);
    const Kind kind = type == DT_DIR ? Kind::kFolder : Kind::kFile;
    kept_.push_back({can_wait ? Entry{.name = name, .kind = kind} : describe_entry(name), std::move(folded)});
    ++listing_.total;
    if (kept_.size() > 2 * page_end()) keep_the_first();
  }

  Listing finish() && {
    keep_the_first();
    for (std::size_t i = request_.offset; i < kept_.size(); ++i)
      listing_.entries.push_back(describe_entry(kept_[i].entry.name));
    listing_.writable = ::faccessat(folder_.get(), ".", W_OK, 0) == 0;
    return std::move(listing_);
  }

 private:
  std::size_t page_end() const { return request_.offset + request_.limit; }

  void keep_the_first() {
    std::ranges::sort(kept_, [this](const Candidate& a, const Candidate& b) {
      const bool is_folder = a.entry.kind == Kind::kFolder;
      if (is_folder != (b.entry.kind == Kind::kFolder)) return is_folder;
      return request_.descending ? precedes(b, a) : precedes(a, b);
    });
    kept_.resize(std::min(kept_.size(), page_end()));
  }

  // Names go as in a file manager: without regard to case, and run2 before run10.
  bool precedes(const Candidate& a, const Candidate& b) const {
    if (request_.sort == SortKey::kSize && a.entry.size != b.entry.size) return a.entry.size < b.entry.size;
    if (request_.sort == SortKey::kModified && a.entry.modified != b.entry.modified)
      return a.entry.modified < b.entry.modified;
    const int order = ::strverscmp(a.folded_name.c_str(), b.folded_name.c_str());
    return order != 0 ? order < 0 : a.entry.name < b.entry.name;
  }

  Entry describe_entry(const std::string& name) const {
    Entry entry{.name = name, .kind = Kind::kOther};
    std::optional<Status> status = status_in(folder_, name);
    if (status && S_ISLNK(status->st_mode)) {
      entry.link = link_in(folder_, name);
      if (const std::optional<Status> target = status_behind_link(name)) status = target;
    }
    if (!status) return entry;
    entry.kind = kind_of(*status);
    entry.size = entry.kind == Kind::kFile ? status->st_size : 0;
    entry.modified = TimePoint(Seconds(status->st_mtim.tv_sec)) + Milliseconds(status->st_mtim.tv_nsec / 1'000'000);
    entry.mode = status->st_mode & 07777;
    return entry;
  }

  std::optional<Status> status_behind_link(const std::string& name) const {
    const std::string path = absolute_path(name, listing_.path);
    if (const Result<Fd> folder = allowed_.open_folder(path)) return status_of(*folder);
    const Result<Place> place = allowed_.follow(path);
    return place ? status_in(place->folder, place->name) : std::nullopt;
  }

  // Another user's draft is just a hidden file.
  bool take_as_leftover(const std::string& name) {
    const std::optional<std::string_view> target = target_of_draft(name);
    if (!target || listing_.leftovers.size() == kMostLeftovers) return false;
    const std::optional<Status> status = status_in(folder_, name);
    if (!status || status->st_uid != ::geteuid()) return false;
    listing_.leftovers.push_back({.name = name, .meant_for = std::string(*target), .size = describe_entry(name).size});
    return true;
  }

  const AllowedFolders& allowed_;
  const Fd& folder_;
  const List& request_;
  std::string search_;
  Listing listing_;
  std::vector<Candidate> kept_;
};

}  // namespace

Result<Listing> list(const AllowedFolders& allowed, const std::string& path, const List& request) {
  MUSTER_ASSIGN(const Fd folder, allowed.open_folder(path));
  Lister lister(allowed, folder, path, request);
  MUSTER_TRY(for_each_name(folder, path, [&](const std::string& name, unsigned char type) -> Result<> {
    lister.consider(name, type);
    return {};
  }));
  return std::move(lister).finish();
}

}  // namespace muster::files
