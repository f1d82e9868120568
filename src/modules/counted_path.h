#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modules/environment.h"

namespace muster::modules {

struct PathCount {
  int holders = 1;
  int priority = 0;
  bool operator==(const PathCount&) const = default;
};

// Only for the entries that differ from PathCount{}, so that the state stays small.
using PathCounts = ByName<PathCount>;

enum class PathEdit : std::uint8_t {
  kPrepend,
  kAppend,
  kReleaseFirst,  // Undoes a kPrepend.
  kReleaseLast,   // Undoes a kAppend.
  kRelease,       // Every copy, once nothing else holds it.
  kRemove,        // However many hold it.
};

// What adding an entry that is already there does.
enum class Repeats : std::uint8_t { kMove, kStay, kDuplicate };

struct PathChange {
  PathEdit edit{};
  std::string_view entries;
  std::string_view delimiter = ":";
  int priority = 0;
  Repeats repeats = Repeats::kMove;
};

// The entries of a variable such as PATH. One stays until all who added it have released it.
class CountedPath {
 public:
  // Brings `counts` into line with `value`, which the user may have edited.
  CountedPath(std::optional<std::string_view> value, std::string delimiter, PathCounts& counts, Repeats repeats);

  void change(const PathChange& change, PathCounts& counts);

  // None once there are no entries.
  [[nodiscard]] std::optional<std::string> value() const;
  [[nodiscard]] const std::string& delimiter() const { return delimiter_; }

 private:
  void add(const std::string& entry, const PathChange& change, PathCounts& counts);
  void release(const std::string& entry, const PathChange& change, PathCounts& counts);
  void order_by_priority(const PathCounts& counts);

  std::string delimiter_;
  std::vector<std::string> entries_;
};

// Without doubled or trailing slashes and "." parts.
[[nodiscard]] std::string tidy_path(std::string_view path);

// As tidy_path(), but keeps the "//" that asks TeX to search below a folder, and the "//host/" that is left of a URL.
[[nodiscard]] std::string tidy_entry(std::string_view entry);

// With `home` for the "~" at the start of each path between colons.
[[nodiscard]] std::string with_home(std::string_view paths, std::string_view home);

}  // namespace muster::modules
