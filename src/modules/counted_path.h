#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

// The variable's new value; none once it has no entries.
[[nodiscard]] std::optional<std::string> change_path(std::optional<std::string_view> value, PathCounts& counts,
                                                     const PathChange& change);

// Without doubled or trailing slashes and "." parts.
[[nodiscard]] std::string tidy_path(std::string_view path);

}  // namespace muster::modules
