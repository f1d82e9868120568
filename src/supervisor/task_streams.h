#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "launch/line_shaper.h"
#include "wire/event_loop.h"

// The supervisor's ends of its tasks' pipes. Each direction slows its source down, and so holds bounded memory.
namespace muster::supervisor {

using launch::LineShaper;

class TaskOutputs {
 public:
  using Sink = std::function<void(std::string)>;

  using Tap = std::function<void(std::string_view)>;  // Sees the bytes as they were written.

  // `on_end` is called from the loop when a pipe has ended.
  TaskOutputs(wire::EventLoop& loop, std::function<bool()> has_room, wire::Handler on_end = nullptr)
      : loop_(loop), has_room_(std::move(has_room)), on_end_(std::move(on_end)) {}

  void add(Fd pipe, LineShaper shaper, Sink sink, Tap tap = nullptr);
  [[nodiscard]] bool empty() const { return sources_.empty(); }

  // There is room again.
  void resume();

  // Once no writer is left: passes on what the pipes still hold, and says whether there was room for all of it.
  [[nodiscard]] bool drain();

 private:
  struct Source {
    Source(wire::EventLoop& loop, Fd fd, LineShaper lines, Sink to);
    Fd pipe;
    wire::Watch watch;
    LineShaper shaper;
    Sink sink;
    Tap tap;
    bool stalled = false;
    bool widened = false;
  };
  using Position = std::list<Source>::iterator;
  enum class Flow : std::uint8_t { kMoved, kEmpty, kEnded };

  void listen(Position source);
  [[nodiscard]] static Flow pump(Source& source);
  void finish(Position source);

  wire::EventLoop& loop_;
  std::function<bool()> has_room_;
  wire::Handler on_end_;
  std::list<Source> sources_;
};

// Gives every task the same bytes, each at its own pace.
class TaskInputs {
 public:
  // `ask_for_more` is called once after each feed(), when the slowest task is near enough.
  TaskInputs(wire::EventLoop& loop, wire::Handler ask_for_more) : loop_(loop), ask_for_more_(std::move(ask_for_more)) {}

  void add(Fd pipe, std::uint32_t rank);

  // No bytes means the end of the input. Returns false if more was not asked for.
  [[nodiscard]] bool feed(std::string_view bytes);

  // From someone else, for one task or all. Returns false, and takes nothing, while the last such bytes still wait.
  [[nodiscard]] bool interject(std::optional<std::uint32_t> rank, std::string_view bytes);

 private:
  struct Reader {
    Reader(wire::EventLoop& loop, Fd fd);
    Fd pipe;
    wire::Watch watch;
    std::size_t taken = 0;  // Of backlog_.
    std::uint32_t rank = 0;
    std::string interjected;
    bool widened = false;
  };
  using Position = std::list<Reader>::iterator;

  void write(Position reader);
  void settle();

  wire::EventLoop& loop_;
  wire::Handler ask_for_more_;
  std::list<Reader> readers_;
  std::string backlog_;
  bool ended_ = false;
  bool owes_answer_ = false;
};

// For a file that the user chose, which may be a pipe that nobody reads: gives up rather than wait long.
void write_to_user_file(int fd, std::string_view bytes);

}  // namespace muster::supervisor
