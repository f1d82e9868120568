#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// What every command shares: its arguments, and its way of speaking.
namespace muster::cli {

// Without the command's own name.
using Arguments = std::span<const std::string>;

// The name that leads each message: "sbatch".
void set_command_name(std::string_view name);
[[nodiscard]] std::string_view command_name();

// Standard output, buffered. Escape users' text with printable() first.
void print(std::string_view text);

// Also happens before each message below, and at exit. Returns whether everything was written.
bool flush_output();

// These go to standard error, with control characters escaped.
void note(std::string_view text);  // "sbatch: text"
void warn(std::string_view text);  // "sbatch: warning: text"

// "sbatch: error: cause", and the remedy on a line of its own. Returns `status`, for the command to exit with.
int report(const Error& error, int status = 1);

// For a Slurm command's --version, which tools parse. `muster --version` gives Muster's own.
void print_version();

}  // namespace muster::cli
