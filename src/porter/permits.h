#pragma once

#include <optional>
#include <variant>

#include "base/ids.h"
#include "porter/throttle.h"
#include "wire/frame_stream.h"

// What the process that serves one connection asks of the porter, which alone sees them all.
namespace muster::porter {

struct Refund {
  LoginTry attempt;
  MUSTER_FIELDS(attempt)
};

struct WorkerPlace {
  Uid uid{};
  MUSTER_FIELDS(uid)
};

using PermitRequest = std::variant<std::monostate, LoginTry, Refund, WorkerPlace>;

struct PermitVerdict {
  std::optional<Error> refusal;
  MUSTER_FIELDS(refusal)
};

[[nodiscard]] Result<PermitRequest> decode_permit_request(std::string_view bytes);
[[nodiscard]] std::string encode(const PermitVerdict& verdict);

// Blocks. If the porter has gone, the answer is no.
[[nodiscard]] Result<> ask_permit(wire::FrameStream& porter, const PermitRequest& request);

}  // namespace muster::porter
