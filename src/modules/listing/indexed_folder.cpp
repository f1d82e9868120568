#include "modules/listing/indexed_folder.h"

#include <algorithm>
#include <unordered_set>

namespace muster::modules::listing {
namespace {

constexpr std::string_view kLuaSuffix = ".lua";

}  // namespace

IndexedFolder::IndexedFolder(const Session& session, std::string root, bool ignore_index)
    : root_(std::move(root)),
      index_(session.environment(), root_),
      ignores_index_(ignore_index || session.environment().is_on("LMOD_IGNORE_CACHE")) {
  Catalogue& catalogue = session.catalogue();
  if (IndexedScan indexed = ignores_index_ ? IndexedScan{} : index_.read_scan(); is_current(indexed)) {
    catalogue.adopt(root_, expand(indexed));
    std::ranges::transform(indexed.modules, std::back_inserter(checked_), &IndexedModule::stamp);
  } else {
    const std::int64_t started = nanoseconds_now();
    Scan scan = catalogue.scan(root_);
    if (!scan.modules.empty()) write_index(scan, started);
    catalogue.adopt(root_, std::move(scan));
  }
  modules_ = &catalogue.modules_in(root_);
}

const char* IndexedFolder::within_root(const std::string& path) const {
  const std::size_t start = path.find_first_not_of('/', root_.size());
  return start == std::string::npos ? "." : &path[start];
}

bool IndexedFolder::is_current(const IndexedScan& indexed) const {
  std::vector<const char*> paths;
  std::vector<Stamp> stamps;
  for (const FileRead& other : indexed.others) {
    paths.push_back(other.path.c_str());
    stamps.push_back(other.stamp);
  }
  for (const IndexedModule& module : indexed.modules) {
    if (module.file.ends_with(kLuaSuffix)) continue;
    paths.push_back(module.file.c_str());
    stamps.push_back(module.stamp);
  }
  return !paths.empty() && stamps_in(root_, paths) == stamps;
}

Scan IndexedFolder::expand(const IndexedScan& indexed) const {
  Scan scan{.rc_folders = indexed.rc_folders};
  scan.modules.reserve(indexed.modules.size());
  for (const IndexedModule& entry : indexed.modules) {
    std::string_view full_name = entry.file;
    if (full_name.ends_with(kLuaSuffix)) full_name.remove_suffix(kLuaSuffix.size());
    Module& module = scan.modules.emplace_back();
    module.name = full_name.substr(0, entry.name_length);
    module.version = full_name.substr(std::min(module.name.size() + 1, full_name.size()));
    module.file.reserve(root_.size() + 1 + entry.file.size());
    module.file.append(root_).append("/").append(entry.file);
    module.root = root_;
  }
  return scan;
}

void IndexedFolder::write_index(const Scan& scan, std::int64_t started) const {
  IndexedScan indexed{.rc_folders = scan.rc_folders};
  bool settled = true;
  const auto stamp_for = [&](const std::string& path) {
    const std::optional<Stamp> stamp = settled_stamp_of(path, started);
    settled = settled && stamp;
    return stamp.value_or(Stamp{});
  };
  std::unordered_set<std::string_view> stamped;
  for (const Module& module : scan.modules) {
    indexed.modules.push_back({file_of(module), static_cast<std::uint32_t>(module.name.size()), {}});
    if (module.is_lua()) continue;
    indexed.modules.back().stamp = stamp_for(module.file);
    stamped.insert(module.file);
  }
  for (const std::string& path : scan.consulted) {
    if (stamped.insert(path).second) indexed.others.push_back({within_root(path), stamp_for(path)});
  }
  if (settled) index_.write(indexed);
}

std::vector<Stamp> IndexedFolder::stamps() const {
  const auto is_checked = [&](std::size_t place) { return place < checked_.size() && checked_[place] != Stamp{}; };
  std::vector<const char*> unchecked;
  for (std::size_t place = 0; place < modules().size(); ++place) {
    if (!is_checked(place)) unchecked.push_back(file_of(modules()[place]));
  }
  const std::vector<Stamp> taken = stamps_in(root_, unchecked);
  std::vector<Stamp> stamps;
  stamps.reserve(modules().size());
  for (auto next = taken.begin(); stamps.size() < modules().size();) {
    stamps.push_back(is_checked(stamps.size()) ? checked_[stamps.size()] : *next++);
  }
  return stamps;
}

}  // namespace muster::modules::listing
