#include "cli/follow/growing_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace muster::cli {
namespace {

constexpr off_t kReadBytes = 65'536;
constexpr off_t kTailBytes = 1024;

Result<std::string> read_at(int file, off_t offset, off_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = ::pread(file, bytes.data(), bytes.size(), offset);
  if (count < 0) return fail_errno("cannot read the job's output");
  bytes.resize(count);
  return bytes;
}

Result<off_t> start_of_last_lines(int file, off_t size, std::uint64_t lines) {
  if (lines == 0) return size;
  for (off_t end = size - 1; end > 0;) {  // A newline at the very end starts no line.
    const off_t start = std::max<off_t>(end - kReadBytes, 0);
    MUSTER_ASSIGN(const std::string block, read_at(file, start, end - start));
    for (auto place = static_cast<off_t>(block.size()); place > 0; --place) {
      if (block[place - 1] == '\n' && --lines == 0) return start + place;
    }
    end = start;
  }
  return 0;
}

TimePoint last_written(const struct stat& status) {
  return TimePoint{Seconds{status.st_mtim.tv_sec} + Milliseconds{status.st_mtim.tv_nsec / 1'000'000}};
}

}  // namespace

bool GrowingFile::still_holds_tail(int file) const {
  const auto size = static_cast<off_t>(tail_.size());
  return read_at(file, offset_ - size, size).value_or(tail_) == tail_;
}

Result<bool> GrowingFile::read_on(const Sink& sink, std::optional<TimePoint> not_before) {
  const std::optional<std::uint64_t> last_lines = std::exchange(last_lines_, std::nullopt);
  // An NFS client also remembers that a name was missing, until its folder is opened again.
  if (offset_ == 0) (void)open_file(parent_of(path_), O_RDONLY | O_DIRECTORY);
  struct stat status{};
  const auto is_special = [&] { return !S_ISREG(status.st_mode); };
  if (::stat(path_.c_str(), &status) == 0 && is_special())
    return fail(Errc::kBadValue, in_quotes(path_) + " is not a plain file", "give the job's --output a file's name");
  MUSTER_ASSIGN(const Fd file, open_file(path_, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  if (::fstat(file.get(), &status) != 0 || is_special()) return false;
  if (not_before && last_written(status) < *not_before) return false;

  if (last_lines) {
    MUSTER_ASSIGN(offset_, start_of_last_lines(file.get(), status.st_size, *last_lines));
    const off_t known = std::min(offset_, kTailBytes);
    MUSTER_ASSIGN(tail_, read_at(file.get(), offset_ - known, known));
  }
  for (bool any = false;; any = true) {
    if (!still_holds_tail(file.get())) {
      offset_ = 0;
      tail_.clear();
    }
    MUSTER_ASSIGN(const std::string block, read_at(file.get(), offset_, kReadBytes));
    if (block.empty()) return any;
    offset_ += static_cast<off_t>(block.size());
    tail_ += block;
    tail_.erase(0, tail_.size() - std::min<std::size_t>(tail_.size(), kTailBytes));
    MUSTER_TRY(sink(block));
  }
}

}  // namespace muster::cli
