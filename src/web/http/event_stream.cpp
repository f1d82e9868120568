#include "web/http/event_stream.h"

#include <fmt/core.h>

namespace muster::web {

Result<> begin_events(Exchange& exchange) {
  return exchange.begin(200, {{{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}});
}

Result<> send_event(Exchange& exchange, std::string_view name, std::string_view data, std::string_view id) {
  std::string text = fmt::format("event: {}\n", name);
  if (!id.empty()) text += fmt::format("id: {}\n", id);
  while (true) {
    const std::size_t end = data.find_first_of("\r\n");
    text += fmt::format("data: {}\n", data.substr(0, end));
    if (end == std::string_view::npos) return exchange.write(text + "\n");
    data.remove_prefix(end + (data.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

Result<> wait_between_events(Exchange& exchange, int fd) {
  while (true) {
    MUSTER_ASSIGN(const bool is_ready, exchange.wait(fd, kKeepAliveInterval));
    if (is_ready) return {};
    MUSTER_TRY(exchange.write(":\n\n"));
  }
}

}  // namespace muster::web
