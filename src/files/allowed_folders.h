#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "files/place.h"

namespace muster::files {

// The only way from a path to a descriptor. A path is never judged by its spelling: a folder is opened first, and is
// then asked what it lies beneath. So links work wherever they end inside, and there is no moment between the check
// and the use at which one could be swapped.
class AllowedFolders {
 public:
  // A pattern may begin with `~`, and have `$USER` or another variable as a part. One with an unset variable is
  // dropped.
  AllowedFolders(std::span<const std::string> patterns, const Account& user);

  [[nodiscard]] const std::string& home() const { return home_; }
  [[nodiscard]] std::vector<std::string> existing() const;

  // Absolute, with `~` spelled out and no empty or `.` parts. `..` is refused.
  [[nodiscard]] Result<std::string> tidy(std::string_view path) const;

  // The descriptors that these give are only good for looking up names (O_PATH). Paths must be tidy.
  [[nodiscard]] Result<Fd> open_folder(const std::string& path) const;

  // The name itself, even if it is a link. It need not exist.
  [[nodiscard]] Result<Place> locate(const std::string& path) const;

  // Where the name leads. That need not exist.
  [[nodiscard]] Result<Place> follow(const std::string& path) const;

 private:
  [[nodiscard]] bool contains(const Fd& folder, std::string_view path) const;
  [[nodiscard]] std::unexpected<Error> refuse(std::string_view path) const;
  [[nodiscard]] std::unexpected<Error> fail_to_open(std::string_view path) const;

  std::string home_;
  std::vector<std::string> roots_;
};

}  // namespace muster::files
