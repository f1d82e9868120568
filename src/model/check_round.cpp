#include "model/check_round.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/codec.h"

namespace muster {

Checkup missed_round(Grade grade, const Error& error) {
  return {.checks = {{.name = std::string(kRoundCheck), .grade = grade, .found = error.cause, .remedy = error.remedy}}};
}

bool is_missed_round(const Checkup& checkup) {
  return std::ranges::count(checkup.checks, kRoundCheck, &Check::name) > 0;
}

std::string summarise_failures(std::span<const Check> checks) {
  const auto failures = std::ranges::count(checks, Grade::kFail, &Check::grade);
  if (failures == 0) return "";
  const Check& first = *std::ranges::find(checks, Grade::kFail, &Check::grade);
  return fmt::format("{}: {}{}", first.name, first.found,
                     failures > 1 ? fmt::format(" (and {} more)", failures - 1) : "");
}

Milliseconds out_of_step(Seconds pause, std::uint64_t random) {
  constexpr std::int64_t kShares = 10'000;
  const Milliseconds whole = pause;
  return whole - whole * static_cast<std::int64_t>(random % kShares) / (2 * kShares);
}

std::string encode_round_news(const RoundNews& news) { return codec::encode(news); }
Result<RoundNews> decode_round_news(std::string_view bytes) { return codec::decode<RoundNews>(bytes); }

}  // namespace muster
