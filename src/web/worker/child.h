#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "web/http/stream.h"

// Programs that a worker runs. Any thread may start one. Each leads a session, and is hung up on when its Child goes.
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
  [[nodiscard]] static Result<Child> start_on_terminal(const Command& command, std::uint16_t rows,
                                                       std::uint16_t columns);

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
  Child(pid_t pid, Fd channel, Fd errors) : pid_(pid), channel_(std::move(channel)), errors_(std::move(errors)) {}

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

// Lets this process have as many descriptors as it may. Children keep the limit that it had, and so do their jobs.
void raise_descriptor_limit();

}  // namespace muster::web
