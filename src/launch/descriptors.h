#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

// Pipes and terminals for a job's processes. Every descriptor made here is closed on exec.
namespace muster::launch {

struct Pipe {
  Fd reader;
  Fd writer;
};

// Only its owner can open a pipe again, as programs do through /dev/stdin and /dev/stdout.
[[nodiscard]] Result<Pipe> make_pipe(uid_t owner);

struct Terminal {
  Fd master;
  Fd slave;
};

// A raw one passes bytes unchanged, and only makes a program believe that someone is watching.
[[nodiscard]] Result<Terminal> make_terminal(uid_t owner, bool raw);
void resize_terminal(int fd, std::uint16_t rows, std::uint16_t columns);

[[nodiscard]] Fd duplicate(int fd);
void make_non_blocking(int fd);

// Leaves the three standard streams open too.
void close_all_except(std::vector<int> kept);

// Opens a job's output for appending, first making the folders that lead to it.
[[nodiscard]] Result<Fd> open_output(const std::string& path, bool truncate);

}  // namespace muster::launch
