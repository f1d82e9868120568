#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/time.h"

namespace muster::cli {

// Reads what is added to a file. One that is emptied, rewritten or replaced is read again from its start.
class GrowingFile {
 public:
  using Sink = std::function<Result<>(std::string_view)>;

  // With `last_lines`, the first read leaves out what comes before those.
  explicit GrowingFile(std::string path, std::optional<std::uint64_t> last_lines = {})
      : path_(std::move(path)), last_lines_(last_lines) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  // Opens the file afresh, which makes an NFS client ask its server. It is passed over if it was last written before
  // `not_before`. Returns whether there was anything new; Errc::kNotFound if there is no such file.
  [[nodiscard]] Result<bool> read_on(const Sink& sink, std::optional<TimePoint> not_before = {});

 private:
  [[nodiscard]] bool still_holds_tail(int file) const;

  std::string path_;
  std::optional<std::uint64_t> last_lines_;
  off_t offset_ = 0;
  std::string tail_;  // The last bytes before the offset.
};

}  // namespace muster::cli
