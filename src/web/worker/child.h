#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "web/http/stream.h"

// Programs that a worker runs. Any thread may start one. Each leads a session, which ends with its Child.
namespace muster::web {

struct Command {
  std::vector<std::string> words;      // The first is a path, or a name in program_folder().
  std::vector<std::string> variables;  // "NAME=value", on top of the worker's own.
  std::string folder;                  // The worker's, which is the user's home, if empty.
};

class Child {
 public:
  // With a socket for its standard input and output.
  [[nodiscard]] static Result<Child> start(const Command& command);

  // With a terminal for all three streams.
  [[nodiscard]] static Result<Child> start_on_terminal(const Command& command);

  Child(Child&& other) noexcept;
  Child& operator=(Child&&) = delete;
  ~Child();

  // Our end of that socket or terminal.
  [[nodiscard]] Fd take_channel() { return std::move(channel_); }

  // The start of what it has written to standard error so far.
  [[nodiscard]] std::string complaint() const;

  // Its exit status, or 128 and its signal; none if it still runs after that time.
  [[nodiscard]] std::optional<int> wait(Milliseconds patience) const;

 private:
  Child() = default;

  pid_t pid_ = 0;
  Fd channel_;
  Fd errors_;
};

struct Finished {
  int status{};
  std::string output;
  std::string complaint;
};

// Runs it to its end. Errc::kTooLarge for over 16 MiB of output.
[[nodiscard]] Result<Finished> run_command(const Command& command, std::string_view input, Milliseconds patience);

// Kills every process that the worker has started, and theirs. For the moment before it exits.
void end_all_children();

}  // namespace muster::web
