#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/checkup.h"

// One round of a host's checks, as `muster-admin doctor` tells the agent of it.
namespace muster {

// A check of this name stands in for all the others when a round could not be made. Its host keeps the findings of
// the round before.
inline constexpr std::string_view kRoundCheck = "checks";

[[nodiscard]] Checkup missed_round(Grade grade, const Error& error);
[[nodiscard]] bool is_missed_round(const Checkup& checkup);

// "folder /data: what was found (and 2 more)"; empty if none has failed.
[[nodiscard]] std::string summarise_failures(std::span<const Check> checks);

// For the pause after a round that was asked for: from half of it to all. Hosts are asked all at once, and would
// otherwise come back to the controller and the file servers together, for ever after.
[[nodiscard]] Milliseconds out_of_step(Seconds pause, std::uint64_t random);

struct RoundNews {
  std::optional<Checkup> checkup;
  Seconds wait{};  // Until the next round; or, if there is no checkup yet, the most that it can still take.
  MUSTER_FIELDS(checkup, wait)
};

[[nodiscard]] std::string encode_round_news(const RoundNews& news);
[[nodiscard]] Result<RoundNews> decode_round_news(std::string_view bytes);

}  // namespace muster
