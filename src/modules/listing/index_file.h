#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/result.h"
#include "modules/environment.h"
#include "modules/listing/stamp.h"
#include "modules/listing/summary.h"

namespace muster::modules::listing {

struct FileRead {
  std::string path;
  Stamp stamp{};
  MUSTER_FIELDS(path, stamp)
};

struct VariableRead {
  std::string name;
  std::uint64_t digest = 0;  // Of its value, which may be a secret.
  MUSTER_FIELDS(name, digest)
};

// A summary, and everything that it depends on.
struct IndexEntry {
  std::uint64_t key = 0;  // From the modulefile's path and stamp.
  std::vector<FileRead> files;
  std::vector<VariableRead> variables;
  Summary summary;
  MUSTER_FIELDS(key, files, variables, summary)
};

// Entries as they are stored. Decoding them one at a time takes a third of the memory, and so much less time.
class StoredEntries {
 public:
  explicit StoredEntries(std::string bytes);
  StoredEntries(const StoredEntries&) = delete;
  StoredEntries& operator=(const StoredEntries&) = delete;

  [[nodiscard]] std::size_t size() const { return by_key_.size(); }
  [[nodiscard]] Result<IndexEntry> find(std::uint64_t key) const;

 private:
  std::string bytes_;
  std::vector<std::pair<std::uint64_t, std::string_view>> by_key_;
};

struct IndexedModule {
  std::string file;  // Relative to the root.
  std::uint32_t name_length = 0;
  Stamp stamp{};  // Only of a Tcl file, whose first line makes it a module.
  MUSTER_FIELDS(file, name_length, stamp)
};

// A Scan, and everything that it depends on. Paths are relative to the root.
struct IndexedScan {
  std::vector<IndexedModule> modules;
  std::vector<std::string> rc_folders;
  std::vector<FileRead> others;
  MUSTER_FIELDS(modules, rc_folders, others)
};

// The user's index of one MODULEPATH folder. It is only a cache, so no failure here is an error.
class IndexFiles {
 public:
  IndexFiles(const Environment& environment, const std::string& root);

  // Empty if the file is absent, damaged, someone else's or from another build of this program.
  [[nodiscard]] IndexedScan read_scan() const;
  [[nodiscard]] StoredEntries read_entries() const;

  // Whole or not at all. Of two writers at once, the later one wins.
  void write(const IndexedScan& scan) const;
  void write(std::vector<IndexEntry> entries) const;

 private:
  [[nodiscard]] std::string read_part(std::string_view suffix) const;
  void write_part(std::string_view suffix, std::string_view body) const;
  [[nodiscard]] std::string seal_of(std::string_view body) const;

  std::string identity_;
  std::string stem_;  // Empty if the user has no home.
};

}  // namespace muster::modules::listing
