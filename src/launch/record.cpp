#include "launch/record.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstring>

#include "base/codec.h"
#include "base/files.h"

namespace muster::launch {
namespace {

using Length = std::uint32_t;
constexpr off_t kLengthOffset = 1;
constexpr off_t kBodyOffset = kLengthOffset + sizeof(Length);
constexpr std::size_t kReservedBytes = 4000;  // With the header, one block: the end of a job of a hundred steps.

Result<> write_at(int fd, std::string_view bytes, off_t offset) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(fd, bytes.data(), bytes.size(), offset);
    if (count < 0) return fail_errno("cannot write the job's record");
    bytes.remove_prefix(count);
    offset += count;
  }
  return {};
}

}  // namespace

Result<Record> Record::create(const std::string& path, const Assignment& assignment) {
  MUSTER_ASSIGN(Fd file, open_file(path, O_RDWR | O_CREAT | O_EXCL, 0600));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return fail_errno("cannot lock the job's record");
  Record record(std::move(file));
  MUSTER_TRY(record.write_body(codec::encode(assignment), kReservedBytes));
  return record;
}

Result<Record> Record::open(const std::string& path) {
  MUSTER_ASSIGN(Fd file, open_file(path, O_RDONLY));
  return Record(std::move(file));
}

bool Record::locked_by_another() const { return ::flock(fd(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK; }

Progress Record::progress() const {
  Progress progress = Progress::kAssigned;
  // If the disk will not say, the job may have run.
  return ::pread(fd(), &progress, 1, 0) < 0 || progress > Progress::kEnded ? Progress::kStarted : progress;
}

Result<Assignment> Record::assignment() const {
  MUSTER_ASSIGN(const std::string body, read_body());
  return codec::decode<Assignment>(body);
}

Result<AttemptEnded> Record::end() const {
  MUSTER_ASSIGN(const std::string body, read_body());
  return codec::decode<AttemptEnded>(body);
}

Result<> Record::mark_started() { return write_progress(Progress::kStarted); }

Result<> Record::mark_ended(const AttemptEnded& end) {
  MUSTER_TRY(write_body(codec::encode(end), 0));
  return write_progress(Progress::kEnded);
}

// NOLINTBEGIN(readability-make-member-function-const): they change the file.
Result<> Record::write_progress(Progress progress) {
  return write_at(fd(), std::string(1, static_cast<char>(progress)), 0);
}

Result<> Record::write_body(std::string body, std::size_t least_size) {
  const auto length = static_cast<Length>(body.size());
  body.insert(0, sizeof length, '\0');
  std::memcpy(body.data(), &length, sizeof length);
  if (body.size() < least_size) body.resize(least_size);
  return write_at(fd(), body, kLengthOffset);
}
// NOLINTEND(readability-make-member-function-const)

Result<std::string> Record::read_body() const {
  Length length = 0;
  if (::pread(fd(), &length, sizeof length, kLengthOffset) == sizeof length && length > 0 &&
      length <= 2 * limits::kMessageBytes) {
    std::string body(length, '\0');
    if (::pread(fd(), body.data(), length, kBodyOffset) == length) return body;
  }
  return fail(Errc::kBadValue, "the job's record is damaged");
}

std::string encode(const Instruction& instruction) { return codec::encode(instruction); }
std::string encode(const News& news) { return codec::encode(news); }
Result<News> decode_news(std::string_view bytes) { return codec::decode<News>(bytes); }
Result<Instruction> decode_instruction(std::string_view bytes) { return codec::decode<Instruction>(bytes); }

}  // namespace muster::launch
