#include "modules/lookup/folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"

namespace muster::modules {
namespace {

constexpr std::array<std::string_view, 3> kRcFiles{".modulerc.lua", ".modulerc", ".version"};
constexpr int kDeepestFolder = 12;

// What editors and version control leave behind.
bool is_litter(std::string_view name) {
  static constexpr std::array<std::string_view, 11> kNames{".",   "..",   ".git", ".gitignore", ".svn",     ".SVN",
                                                           ".hg", ".bzr", "CVS",  ".lua",       ".DS_Store"};
  return std::ranges::find(kNames, name) != kNames.end() || name.ends_with('~') || name.starts_with('#') ||
         name.starts_with(".#") || name.starts_with("._") || name.ends_with(".swp") || name.ends_with(",v") ||
         name.starts_with(".version") || name.starts_with(".modulerc");
}

std::string_view without_lua(std::string_view name) {
  return name.substr(0, name.size() - (name.ends_with(".lua") ? 4 : 0));
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return ::realpath(path.c_str(), buffer.data()) ? buffer.data() : "";
}

// DT_REG, DT_DIR or DT_UNKNOWN. A link back to a folder above would make the tree endless.
unsigned char type_behind(const std::string& folder, const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return DT_UNKNOWN;
  if (S_ISREG(status.st_mode)) return DT_REG;
  if (!S_ISDIR(status.st_mode)) return DT_UNKNOWN;
  const std::string target = real_path(path) + '/';
  for (std::string above = folder; above.size() > 1; above = parent_of(above)) {
    if ((real_path(above) + '/').starts_with(target)) return DT_UNKNOWN;
  }
  return DT_DIR;
}

// Copying a tree without its links leaves a small file that holds the link's target.
std::string default_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  const ssize_t length = ::readlink(path.c_str(), buffer.data(), buffer.size());
  if (length > 0) return {buffer.data(), static_cast<std::size_t>(length)};
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return std::string(trim(clean_saved_text(read_file(path, NAME_MAX).value_or("")).text));
}

Module module_at(Module place, std::string_view stem, bool is_lua) {
  place.file.append("/").append(stem).append(is_lua ? ".lua" : "");
  place.version.append(place.version.empty() ? "" : "/").append(stem);
  return place;
}

Module versionless(const std::string& root, const std::string& name, bool is_lua) {
  return {.name = name, .file = root + '/' + name + (is_lua ? ".lua" : ""), .root = root};
}

bool starts_like_tcl(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 20> start{};  // Enough for UTF-16 with a byte-order mark.
  const ssize_t count = file ? ::read(file.get(), start.data(), start.size()) : 0;
  const std::string_view bytes(start.data(), std::max<ssize_t>(count, 0));
  return bytes.starts_with("#%Module") || clean_saved_text(std::string(bytes)).text.starts_with("#%Module");
}

}  // namespace

bool Folder::has_folder(std::string_view name) const { return std::ranges::binary_search(folders, name, std::less{}); }

Folders::Folders(const Environment& environment)
    : ignored_(split_list(environment.value("LMOD_IGNORE_DIRS"))),
      allows_tcl_(environment.is_on("LMOD_ALLOW_TCL_MFILES", true)) {}

void Folders::add_entry(Folder& folder, const std::string& path, std::string_view name, unsigned char type) {
  if (std::ranges::find(kRcFiles, name) != kRcFiles.end()) folder.rc_files.emplace_back(name);
  if (is_litter(name)) return;
  const auto entry = [&]() -> const std::string& { return consulted_.emplace_back(path + '/' + std::string(name)); };
  if (name == "default" && type != DT_DIR && (type == DT_LNK || !starts_like_tcl(entry()))) {
    std::string target = default_target(entry());
    while (target.ends_with('/')) target.pop_back();
    folder.linked_default = without_lua(base_name(target));
    return;
  }
  if (type == DT_LNK || type == DT_UNKNOWN) type = type_behind(path, entry());
  if (type == DT_DIR && std::ranges::find(ignored_, name) == ignored_.end()) folder.folders.emplace_back(name);
  if (type != DT_REG) return;
  if (name.ends_with(".lua")) {
    folder.files.insert_or_assign(std::string(without_lua(name)), true);
  } else if (allows_tcl_ && starts_like_tcl(entry())) {
    folder.files.emplace(name, false);
  }
}

// opendir() would add a stat and a large allocation to each of a site's thousands of folders.
Folder Folders::read(const std::string& path) {
  consulted_.push_back(path);
  Folder folder;
  const Fd fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 32'768> block;  // NOLINT(*-member-init): getdents64 fills it.
  for (long size = 0; fd && (size = ::syscall(SYS_getdents64, fd.get(), block.data(), block.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block.data() + offset);
      add_entry(folder, path, entry->d_name, entry->d_type);
      offset += entry->d_reclen;
    }
  }
  std::ranges::sort(folder.folders);
  std::ranges::sort(folder.rc_files, {}, [](const std::string& name) { return std::ranges::find(kRcFiles, name); });
  return folder;
}

const Folder& Folders::at(const std::string& path) {
  if (const auto known = read_.find(path); known != read_.end()) return known->second;
  const Folder& folder = read_.emplace(path, read(path)).first->second;
  for (const std::string& name : folder.rc_files) rc_files_.emplace_back(path, name);
  return folder;
}

std::string_view Folders::name_in(const std::string& root, std::string_view text) {
  const Folder* folder = &at(root);
  if (folder->files.contains(text)) return text;
  std::string path = root;
  for (const std::string_view part : split(text, '/')) {
    if (!folder->has_folder(part)) break;
    folder = &at(path.append("/").append(part));
    if (folder->is_name()) return text.substr(0, path.size() - root.size() - 1);
  }
  return {};
}

void Folders::collect_versions(const Module& place, std::vector<Module>& found) {
  const Folder& folder = at(place.file);
  for (const auto& [stem, is_lua] : folder.files) found.push_back(module_at(place, stem, is_lua));
  if (std::ranges::count(place.version, '/') >= kDeepestFolder) return;
  for (const std::string& name : folder.folders) collect_versions(module_at(place, name, false), found);
}

std::vector<Module> Folders::versions_in(const std::string& root, std::string_view name) {
  std::vector<Module> found;
  if (name.empty() || name_in(root, name) != name) return found;
  const Folder& top = at(root);
  if (const auto file = top.files.find(name); file != top.files.end()) {
    found.push_back(versionless(root, file->first, file->second));
    if (!top.has_folder(name)) return found;
  }
  collect_versions(versionless(root, std::string(name), false), found);
  return found;
}

void Folders::collect_names(const std::string& root, const std::string& prefix, std::vector<Module>& found) {
  if (std::ranges::count(prefix, '/') >= kDeepestFolder) return;
  for (const std::string& part : at(prefix.empty() ? root : absolute_path(prefix, root)).folders) {
    const Module place = versionless(root, prefix.empty() ? part : std::string(prefix).append("/").append(part), false);
    if (at(place.file).is_name()) {
      collect_versions(place, found);
    } else {
      collect_names(root, place.name, found);
    }
  }
}

std::vector<Module> Folders::all_in(const std::string& root) {
  std::vector<Module> found;
  for (const auto& [name, is_lua] : at(root).files) found.push_back(versionless(root, name, is_lua));
  collect_names(root, "", found);
  return found;
}

}  // namespace muster::modules
