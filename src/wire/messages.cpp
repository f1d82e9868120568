#include "wire/messages.h"

#include "base/codec.h"

namespace muster::wire {

std::string encode(const Request& request) { return codec::encode(request); }
std::string encode(const Reply& reply) { return codec::encode(reply); }
std::string encode(const Order& order) { return codec::encode(order); }
std::string encode(const Report& report) { return codec::encode(report); }

Result<Request> decode_request(std::string_view bytes) { return codec::decode<Request>(bytes); }
Result<Reply> decode_reply(std::string_view bytes) { return codec::decode<Reply>(bytes); }
Result<Order> decode_order(std::string_view bytes) { return codec::decode<Order>(bytes); }
Result<Report> decode_report(std::string_view bytes) { return codec::decode<Report>(bytes); }

std::optional<JobId> peek_more_after(std::string_view reply) {
  constexpr std::uint32_t kBody = 2;
  constexpr std::uint32_t kPage = 7;
  constexpr std::uint32_t kMoreAfter = 2;
  static_assert(std::is_same_v<std::variant_alternative_t<kPage, ReplyBody>, JobPage>);
  const auto id = codec::peek(reply, {kBody, kPage}, kMoreAfter);
  return id ? std::optional(JobId{*id}) : std::nullopt;
}

}  // namespace muster::wire
