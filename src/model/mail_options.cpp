#include "model/mail_options.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::string_view kTypes =
    "NONE,BEGIN,END,FAIL,REQUEUE,ALL,INVALID_DEPEND,STAGE_OUT,TIME_LIMIT,TIME_LIMIT_90,TIME_LIMIT_80,TIME_LIMIT_50,"
    "ARRAY_TASKS";

}  // namespace

Result<std::string> parse_mail_types(std::string_view text) {
  const std::vector<std::string_view> known = split(kTypes, ',');
  std::vector<std::string> types;
  for (const std::string& given : split_list(text)) {
    std::string type = to_upper(given);
    if (std::ranges::count(known, type) == 0) {
      const std::optional<std::string_view> near = nearest(type, known);
      return fail(Errc::kBadValue, fmt::format("cannot read {}", quoted(given)),
                  near ? fmt::format("did you mean {}?", *near) : fmt::format("choose from {}", kTypes));
    }
    if (std::ranges::count(types, type) == 0) types.push_back(std::move(type));
  }
  return std::ranges::count(types, "NONE") > 0 ? "" : join(types, ",");
}

Result<std::string> parse_mail_user(std::string_view text) {
  const std::vector<std::string> addresses = split_list(text);
  const auto is_option = [](const std::string& address) { return address.starts_with('-'); };
  if (text.size() > limits::kLabelBytes || printable(text) != text || std::ranges::any_of(addresses, is_option)) {
    return fail(Errc::kBadValue, fmt::format("{} is not an address", quoted(text)),
                "write one such as ana@example.org, or several with commas between them");
  }
  return join(addresses, ",");
}

}  // namespace muster
