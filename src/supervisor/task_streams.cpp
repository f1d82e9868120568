#include "supervisor/task_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "base/files.h"
#include "base/limits.h"
#include "launch/descriptors.h"

namespace muster::supervisor {
namespace {

// How far the other tasks may read ahead of one that ignores its input.
constexpr std::size_t kMostBacklog = 4 * limits::kMebibyte;

constexpr int kUsualPipeBytes = 65'536;
constexpr int kWidePipeBytes = 262'144;

}  // namespace

TaskOutputs::Source::Source(wire::EventLoop& loop, Fd fd, LineShaper lines, Sink to)
    : pipe(std::move(fd)), watch(loop, pipe.get()), shaper(std::move(lines)), sink(std::move(to)) {
  launch::make_non_blocking(pipe.get());
}

void TaskOutputs::add(Fd pipe, LineShaper shaper, Sink sink, Tap tap) {
  const auto source = sources_.emplace(sources_.end(), loop_, std::move(pipe), std::move(shaper), std::move(sink));
  source->tap = std::move(tap);
  listen(source);
}

void TaskOutputs::resume() {
  for (auto source = sources_.begin(); source != sources_.end(); ++source) {
    if (std::exchange(source->stalled, false)) listen(source);
  }
}

bool TaskOutputs::drain() {
  while (!sources_.empty() && has_room_()) {
    if (pump(sources_.front()) != Flow::kMoved) finish(sources_.begin());
  }
  return sources_.empty();
}

void TaskOutputs::listen(Position source) {
  source->watch.on_readable([this, source] {
    if (!has_room_()) {
      source->stalled = true;
      source->watch.on_readable(nullptr);
    } else if (pump(*source) == Flow::kEnded) {
      const wire::Handler on_end = on_end_;
      finish(source);
      if (on_end) on_end();
    } else {
      sources_.splice(sources_.end(), sources_, source);  // So that a chatty task cannot starve the rest.
    }
  });
}

TaskOutputs::Flow TaskOutputs::pump(Source& source) {
  static std::array<char, kWidePipeBytes> block;
  const ssize_t count = ::read(source.pipe.get(), block.data(), block.size());
  if (count <= 0) return count < 0 && errno == EAGAIN ? Flow::kEmpty : Flow::kEnded;
  // A task that fills its pipe gets a wider one, and then wakes everything on the way to srun less often.
  if (count >= kUsualPipeBytes && !std::exchange(source.widened, true))
    ::fcntl(source.pipe.get(), F_SETPIPE_SZ, kWidePipeBytes);
  const std::string_view bytes(block.data(), count);
  if (source.tap) source.tap(bytes);
  std::string shaped = source.shaper.feed(bytes);
  if (!shaped.empty()) source.sink(std::move(shaped));
  return Flow::kMoved;
}

void TaskOutputs::finish(Position source) {
  if (std::string rest = source->shaper.finish(); !rest.empty()) source->sink(std::move(rest));
  sources_.erase(source);
}

TaskInputs::Reader::Reader(wire::EventLoop& loop, Fd fd) : pipe(std::move(fd)), watch(loop, pipe.get()) {
  launch::make_non_blocking(pipe.get());
}

void TaskInputs::add(Fd pipe, std::uint32_t rank) { readers_.emplace_back(loop_, std::move(pipe)).rank = rank; }

bool TaskInputs::feed(std::string_view bytes) {
  if (ended_ || owes_answer_) return false;
  ended_ = bytes.empty();
  owes_answer_ = !ended_;
  backlog_ += bytes;
  for (auto reader = readers_.begin(); reader != readers_.end();) write(reader++);
  settle();
  return true;
}

bool TaskInputs::interject(std::optional<std::uint32_t> rank, std::string_view bytes) {
  const auto is_meant = [&](const Reader& reader) { return rank.value_or(reader.rank) == reader.rank; };
  if (std::ranges::any_of(readers_,
                          [&](const Reader& reader) { return is_meant(reader) && !reader.interjected.empty(); }))
    return false;
  for (auto next = readers_.begin(); next != readers_.end();) {
    const auto reader = next++;
    if (!is_meant(*reader)) continue;
    reader->interjected = bytes;
    write(reader);
  }
  settle();
  return true;
}

void TaskInputs::write(Position reader) {
  const bool interjects = !reader->interjected.empty();
  std::string_view rest = interjects ? reader->interjected : backlog_;
  if (!interjects) rest.remove_prefix(reader->taken);
  const ssize_t count = rest.empty() ? 0 : ::write(reader->pipe.get(), rest.data(), rest.size());
  const bool broken = count < 0 && errno != EAGAIN;
  if (count > 0 && interjects) reader->interjected.erase(0, count);
  if (count > 0 && !interjects) reader->taken += count;
  // As for output.
  if (rest.size() > kUsualPipeBytes && !std::exchange(reader->widened, true))
    ::fcntl(reader->pipe.get(), F_SETPIPE_SZ, kWidePipeBytes);
  const bool caught_up = reader->taken == backlog_.size() && reader->interjected.empty();
  if (broken || (caught_up && ended_)) {
    readers_.erase(reader);
  } else if (caught_up) {
    reader->watch.on_writable(nullptr);
  } else {
    reader->watch.on_writable([this, reader] {
      write(reader);
      settle();
    });
  }
}

void TaskInputs::settle() {
  std::size_t slowest = backlog_.size();
  for (const Reader& reader : readers_) slowest = std::min(slowest, reader.taken);
  const std::size_t waiting = backlog_.size() - slowest;
  if (slowest >= waiting) {
    backlog_.erase(0, slowest);
    for (Reader& reader : readers_) reader.taken -= slowest;
  }
  if (waiting < kMostBacklog && std::exchange(owes_answer_, false)) ask_for_more_();
}

void write_to_user_file(int fd, std::string_view bytes) {
  constexpr int kPatienceMilliseconds = 1000;
  struct stat about{};
  if (::fstat(fd, &about) != 0) return;
  const std::size_t most = S_ISREG(about.st_mode) ? bytes.size() : PIPE_BUF;
  pollfd wanted{.fd = fd, .events = POLLOUT};
  while (!bytes.empty() && ::poll(&wanted, 1, kPatienceMilliseconds) > 0 && write_all(fd, bytes.substr(0, most))) {
    bytes.remove_prefix(std::min(most, bytes.size()));
  }
}

}  // namespace muster::supervisor
