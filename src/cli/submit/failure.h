#pragma once

#include <expected>
#include <utility>

#include "base/result.h"

namespace muster::cli {

// Scripts tell these apart, so each failure exits as it does in Slurm.
inline constexpr int kRefusedStatus = 1;
inline constexpr int kBadOptionStatus = 255;

// An error, and the status that the command exits with because of it.
struct Failure {
  Failure(Error why, int exit_status = kRefusedStatus) : error(std::move(why)), status(exit_status) {}

  Error error;
  int status;
};

template <class T = void>
using Checked = std::expected<T, Failure>;

[[nodiscard]] std::unexpected<Failure> bad_option(Error error);

// The status that a variable such as SLURM_EXIT_ERROR asks for, or else `usual`.
[[nodiscard]] int status_from_variable(const char* name, int usual);

// Reports a failure, and gives the status to exit with.
[[nodiscard]] int conclude(const Checked<int>& outcome);

}  // namespace muster::cli
