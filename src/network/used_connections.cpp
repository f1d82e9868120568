#include "network/used_connections.h"

namespace muster::network {

void UsedConnections::keep(Call::Connection connection) {
  constexpr Seconds kEndPatience{5};
  const auto entry = ending_.emplace(ending_.end(), loop_);
  entry->address = std::move(connection.address);
  const auto on_message = [this, entry](std::string_view bytes) {
    if (entry->is_ready) {
      drop(entry);
    } else if (bytes.empty()) {
      settle(entry);
    }
  };
  entry->channel.emplace(
      loop_, std::move(connection.stream),
      wire::Channel::Handlers{.on_message = on_message, .on_close = [this, entry](const Error&) { drop(entry); }});
  entry->channel->send("");
  entry->expiry.start(kEndPatience, [this, entry] { drop(entry); });
}

void UsedConnections::settle(Position entry) {
  if (ready_.size() >= kMost) ready_.pop_front();
  ready_.splice(ready_.end(), ending_, entry);
  entry->is_ready = true;
  entry->expiry.start(lifetime_, [this, entry] { drop(entry); });
}

std::optional<Call::Connection> UsedConnections::take() {
  if (ready_.empty()) return std::nullopt;
  Call::Connection connection{.stream = std::move(ready_.back().channel->stream()),
                              .address = std::move(ready_.back().address)};
  ready_.pop_back();
  return connection;
}

}  // namespace muster::network
