#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "modules/environment.h"
#include "modules/module.h"

namespace muster::modules {

struct Folder {
  ByName<bool> files;                 // The modulefiles, without ".lua", and whether each is Lua.
  std::vector<std::string> folders;   // Sorted.
  std::string linked_default;         // The entry that `default` points at.
  std::vector<std::string> rc_files;  // Strongest first.

  // The first such folder on the way down from a root is a module's name, and all beneath it are versions.
  [[nodiscard]] bool is_name() const { return !files.empty() || !linked_default.empty() || !rc_files.empty(); }
  [[nodiscard]] bool has_folder(std::string_view name) const;
};

// The folders under MODULEPATH, each read once.
class Folders {
 public:
  explicit Folders(const Environment& environment);

  // Empty if it cannot be read.
  [[nodiscard]] const Folder& at(const std::string& path);

  // The module's name that `text` starts with under this root; or empty.
  [[nodiscard]] std::string_view name_in(const std::string& root, std::string_view text);

  // In no order.
  [[nodiscard]] std::vector<Module> versions_in(const std::string& root, std::string_view name);
  [[nodiscard]] std::vector<Module> all_in(const std::string& root);

  // The rc files of the folders read since the last call, as (folder, file name).
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> take_rc_files() {
    return std::exchange(rc_files_, {});
  }

  // Every folder read since the last call, and every entry whose kind or contents had to be looked at.
  [[nodiscard]] std::vector<std::string> take_consulted() { return std::exchange(consulted_, {}); }

 private:
  [[nodiscard]] Folder read(const std::string& path);
  void add_entry(Folder& folder, const std::string& path, std::string_view name, unsigned char type);
  void collect_versions(const Module& place, std::vector<Module>& found);
  void collect_names(const std::string& root, const std::string& prefix, std::vector<Module>& found);

  std::vector<std::string> ignored_;
  bool allows_tcl_;
  ByName<Folder> read_;
  std::vector<std::string> consulted_;
  std::vector<std::pair<std::string, std::string>> rc_files_;
};

}  // namespace muster::modules
