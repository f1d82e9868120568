#include "base/result.h"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>

namespace muster {

std::unexpected<Error> fail(Errc code, std::string cause, std::string remedy) {
  return std::unexpected(Error{.code = code, .cause = std::move(cause), .remedy = std::move(remedy)});
}

std::unexpected<Error> fail_errno(std::string_view action, std::string remedy) {
  const int number = errno;
  Errc code = Errc::kSystem;
  if (number == ENOENT) code = Errc::kNotFound;
  if (number == EACCES || number == EPERM) code = Errc::kDenied;
  return fail(code, fmt::format("{}: {}", action, std::strerror(number)), std::move(remedy));
}

std::unexpected<Error> fail_within(std::string_view context, Error error) {
  error.cause = fmt::format("{}: {}", context, error.cause);
  return std::unexpected(std::move(error));
}

std::string describe(const Error& error) {
  return error.remedy.empty() ? error.cause : fmt::format("{}; {}", error.cause, error.remedy);
}

}  // namespace muster
