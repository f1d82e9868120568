#include "web/http/relay.h"

#include <array>

#include "base/text.h"

namespace muster::web {
namespace {

// These speak of one connection only.
void remove_hop_fields(Headers& headers) {
  for (const char* name :
       {"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "TE", "Trailer", "Upgrade", "Expect"})
    headers.remove(name);
}

bool has_answered(Connection& server) {
  return !server.stream().take_in().value_or(false) || !server.stream().unread().empty();
}

// Whether all of it went. A server may refuse a request before its body's end, and its reply then says why.
Result<bool> pass_request(Exchange& exchange, Request request, Connection& server) {
  const bool upgrades = request.wants_websocket();
  remove_hop_fields(request.headers);
  if (upgrades) {
    request.headers.add("Connection", "Upgrade");
    request.headers.add("Upgrade", "websocket");
  }
  const Connection& client = exchange.connection();
  MUSTER_TRY(server.send_request(request, client.body_is_read() ? 0 : client.body_length()));
  std::array<char, kBlockBytes> block;
  while (!client.body_is_read()) {
    if (has_answered(server)) return false;
    MUSTER_ASSIGN(const std::size_t count, exchange.read(block));
    if (!server.write_body({block.data(), count})) return false;
  }
  return server.end_body().has_value();
}

Result<> pass_response_body(Connection& server, Exchange& exchange) {
  std::array<char, kBlockBytes> block;
  while (!server.body_is_read()) {
    MUSTER_ASSIGN(const std::size_t count, server.read_body(block, std::nullopt));
    MUSTER_TRY(exchange.write({block.data(), count}));
  }
  return {};
}

Result<bool> pass_both_ways(Exchange& exchange, const Request& request, Connection& server,
                            const std::function<void(Response&)>& edit) {
  MUSTER_ASSIGN(const bool all_went, pass_request(exchange, request, server));
  MUSTER_ASSIGN(Response response, server.receive_response(request.method, std::nullopt));
  remove_hop_fields(response.headers);
  if (edit) edit(response);
  if (response.status == 101) {
    if (!request.wants_websocket()) return fail(Errc::kSystem, "the server changed its protocol unasked");
    response.headers.add("Upgrade", "websocket");
    MUSTER_TRY(exchange.switch_protocols(std::move(response.headers)));
    splice_streams(exchange.connection().stream(), server.stream());
    return false;
  }
  MUSTER_TRY(exchange.begin(response.status, std::move(response.headers), server.body_length()));
  MUSTER_TRY(pass_response_body(server, exchange));
  return all_went && server.may_stay_open();
}

}  // namespace

Result<bool> relay(Exchange& exchange, const Request& request, Connection& server,
                   const std::function<void(Response&)>& edit) {
  // The server may take as long as it likes, for as long as the client waits.
  server.stream().give_up_with(exchange.connection().stream().input_fd());
  Result<bool> outcome = pass_both_ways(exchange, request, server, edit);
  server.stream().give_up_with(-1);
  return outcome;
}

Result<Response> fetch(Connection& server, const Request& request, std::string_view body, std::size_t limit) {
  MUSTER_TRY(server.send_request(request, body.size()));
  MUSTER_TRY(server.write_body(body));
  MUSTER_ASSIGN(Response response, server.receive_response(request.method, kStallPatience));
  MUSTER_ASSIGN(response.body, server.read_whole_body(limit, kStallPatience));
  return response;
}

}  // namespace muster::web
