#include "files/messages.h"

#include "base/codec.h"

namespace muster::files {

std::string encode(const Request& request) { return codec::encode(request); }
std::string encode(const Reply& reply) { return codec::encode(reply); }
Result<Request> decode_request(std::string_view bytes) { return codec::decode<Request>(bytes); }
Result<Reply> decode_reply(std::string_view bytes) { return codec::decode<Reply>(bytes); }

}  // namespace muster::files
