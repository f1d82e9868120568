#include "porter/permits.h"

#include "base/codec.h"

namespace muster::porter {

Result<PermitRequest> decode_permit_request(std::string_view bytes) { return codec::decode<PermitRequest>(bytes); }
std::string encode(const PermitVerdict& verdict) { return codec::encode(verdict); }

Result<> ask_permit(wire::FrameStream& porter, const PermitRequest& request) {
  porter.queue(codec::encode(request));
  (void)porter.flush(std::nullopt);
  const Result<std::string_view> bytes = porter.receive(std::nullopt);
  if (!bytes) return fail(Errc::kUnreachable, "musterd stopped during the login", "try again");
  MUSTER_ASSIGN(PermitVerdict verdict, codec::decode<PermitVerdict>(*bytes));
  if (verdict.refusal) return std::unexpected(*std::move(verdict.refusal));
  return {};
}

}  // namespace muster::porter
