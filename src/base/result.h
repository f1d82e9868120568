#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "base/fields.h"

namespace muster {

enum class Errc : std::uint8_t {
  kSystem,       // The operating system or the store failed.
  kBadValue,     // Malformed input.
  kTooLarge,     // Over a limit in base/limits.h.
  kNotFound,     // No such job, step, host or file.
  kDenied,       // The caller may not do this.
  kNeverFits,    // No host could ever run the request.
  kWrongState,   // Not possible for the job as it is now.
  kEnded,        // The job has already ended.
  kBusy,         // Possible later, once something else ends.
  kUnreachable,  // No daemon answers.
};

struct Error {
  Errc code{};
  std::string cause;  // Starts with Slurm's phrase where scripts look for one.
  std::string remedy;
  MUSTER_FIELDS(code, cause, remedy)
};

template <class T = void>
using Result = std::expected<T, Error>;

[[nodiscard]] std::unexpected<Error> fail(Errc code, std::string cause, std::string remedy = {});

// "`action`: No such file or directory", from errno.
[[nodiscard]] std::unexpected<Error> fail_errno(std::string_view action, std::string remedy = {});

// The same error, with "`context`: " before its cause.
[[nodiscard]] std::unexpected<Error> fail_within(std::string_view context, Error error);

// "cause; remedy"
[[nodiscard]] std::string describe(const Error& error);

}  // namespace muster

// Returns the error of a failed Result from the enclosing function.
#define MUSTER_TRY(...)                                                                                \
  do {                                                                                                 \
    if (auto checked_ = (__VA_ARGS__); !checked_) return std::unexpected(std::move(checked_).error()); \
  } while (false)

// The same, and otherwise assigns the value: MUSTER_ASSIGN(const int count, parse_count(text));
#define MUSTER_ASSIGN(target, ...) MUSTER_ASSIGN_THROUGH(MUSTER_JOIN(result_, __LINE__), target, __VA_ARGS__)
#define MUSTER_ASSIGN_THROUGH(result, target, ...)                  \
  auto result = (__VA_ARGS__);                                      \
  if (!(result)) return std::unexpected(std::move(result).error()); \
  target = *std::move(result)
#define MUSTER_JOIN(a, b) MUSTER_JOIN_EXPANDED(a, b)
#define MUSTER_JOIN_EXPANDED(a, b) a##b
