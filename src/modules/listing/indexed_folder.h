#pragma once

#include <string>
#include <vector>

#include "modules/listing/index_file.h"
#include "modules/listing/stamp.h"
#include "modules/session.h"

namespace muster::modules::listing {

// The modules of one MODULEPATH folder, from the user's index if no part of the folder has changed since it was made.
// The session's catalogue learns them too, so make these before asking it about all modules.
class IndexedFolder {
 public:
  IndexedFolder(const Session& session, std::string root, bool ignore_index);

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] const std::vector<Module>& modules() const { return *modules_; }
  [[nodiscard]] const IndexFiles& index() const { return index_; }
  [[nodiscard]] bool ignores_index() const { return ignores_index_; }

  // The module's file, relative to the root.
  [[nodiscard]] const char* file_of(const Module& module) const { return within_root(module.file); }

  // One for each module.
  [[nodiscard]] std::vector<Stamp> stamps() const;

 private:
  [[nodiscard]] const char* within_root(const std::string& path) const;
  [[nodiscard]] bool is_current(const IndexedScan& indexed) const;
  [[nodiscard]] Scan expand(const IndexedScan& indexed) const;
  void write_index(const Scan& scan, std::int64_t started) const;

  std::string root_;
  IndexFiles index_;
  bool ignores_index_;
  const std::vector<Module>* modules_ = nullptr;
  std::vector<Stamp> checked_;  // For each module, its stamp if that was taken a moment ago.
};

}  // namespace muster::modules::listing
