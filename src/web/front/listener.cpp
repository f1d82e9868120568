#include "web/front/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "network/tcp.h"
#include "web/front/origins.h"
#include "web/http/threads.h"
#include "wire/socket.h"

namespace muster::web {
namespace {

// Counts open connections.
class Seats {
 public:
  using Seat = std::shared_ptr<void>;

  // Null if there is none left for that address.
  Seat take(const std::string& address) {
    const std::scoped_lock lock(mutex_);
    const auto own = taken_.find(address);
    const bool has_too_many = own != taken_.end() && own->second >= kMostConnectionsFromOneAddress;
    if (total_ >= kMostConnections || (has_too_many && !network::is_loopback(address))) return nullptr;
    ++total_;
    ++taken_[address];
    return {this, [address](Seats* seats) { seats->leave(address); }};
  }

 private:
  void leave(const std::string& address) {
    const std::scoped_lock lock(mutex_);
    --total_;
    if (--taken_[address] == 0) taken_.erase(address);
  }

  std::mutex mutex_;
  std::map<std::string, int> taken_;
  int total_ = 0;
};

// A few seconds of silence end a connection between hosts, but a laptop's shell must outlast a gap in its Wi-Fi.
void bear_with_silence(int listener) {
  constexpr int kProbeSeconds = 60;
  for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL})
    ::setsockopt(listener, IPPROTO_TCP, option, &kProbeSeconds, sizeof kProbeSeconds);
}

struct Guest {
  Seats::Seat seat;
  Connection connection;
};

void serve_guest(std::unique_ptr<Guest> guest, const Service& service) {
  run_detached([&service, guest = std::move(guest)] { serve_connection(guest->connection, service.handler); });
}

// A thread keeps the stack and the small blocks that it once needed, so the handshake gets one that ends with it.
void shake_hands_and_serve(std::unique_ptr<Guest> guest, const Service& service) {
  run_detached([&service, guest = std::move(guest)]() mutable {
    if (guest->connection.stream().fill(kHeadPatience).value_or(false)) serve_guest(std::move(guest), service);
  });
}

void accept_one(const Service& service, const std::optional<ServerTls>& tls, Seats& seats) {
  Fd socket = wire::accept_from(service.listener.get());
  if (!socket) {
    if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(Milliseconds{100});
    return;
  }
  std::string peer = network::address_of_peer(socket.get());
  Seats::Seat seat = seats.take(peer);
  std::unique_ptr<wire::Transport> transport = tls ? tls->answer(socket.get()) : nullptr;
  if (!seat || (tls && !transport)) return;
  Connection connection(Stream(std::move(socket), std::move(transport)), std::move(peer));
  auto guest = std::make_unique<Guest>(std::move(seat), std::move(connection));
  tls ? shake_hands_and_serve(std::move(guest), service) : serve_guest(std::move(guest), service);
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const auto [host, port_text] = split_authority(text);
  const std::optional<std::uint64_t> port = parse_unsigned(port_text, 65'535);
  if (port && host.contains(':') == host.starts_with('['))
    return ListenAddress{.host = to_lower(host), .port = static_cast<std::uint16_t>(*port)};
  return fail(Errc::kBadValue, fmt::format("{} is not an address with a port", in_quotes(text)),
              "write one such as 127.0.0.1:7880, [::1]:7880, or :443 for every address");
}

std::string portal_url(const PortalSettings& settings, const ListenAddress& address) {
  if (!settings.url.empty()) return settings.url;
  const bool is_every_address = address.host.empty() || address.host == "0.0.0.0" || address.host == "[::]";
  return make_origin(!settings.certificate_file.empty(), is_every_address ? this_host_name() : address.host,
                     address.port);
}

Result<Fd> listen_for_browsers(const ListenAddress& address, bool has_tls) {
  std::string number = address.host.starts_with('[') ? address.host.substr(1, address.host.size() - 2) : address.host;
  if (!number.empty()) {
    const Result<std::vector<std::string>> found = network::look_up(number);
    if (!found) return fail_within("cannot listen on " + in_quotes(address.host), found.error());
    number = found->front();
  }
  if (!has_tls && !network::is_loopback(number)) {
    return fail(Errc::kBadValue,
                fmt::format("without TLS, passwords sent to {}:{} would cross the network in the clear", address.host,
                            address.port),
                "set certificate_file and key_file in [web], or listen on 127.0.0.1 and use `ssh -L`");
  }
  Result<Fd> listener = number.empty() ? network::listen_on(address.port) : network::listen_on(number, address.port);
  if (listener) bear_with_silence(listener->get());
  return listener;
}

void serve_browsers(std::span<const Service> services, const std::optional<ServerTls>& tls) {
  Seats seats;
  std::vector<pollfd> watched;
  for (const Service& service : services) watched.push_back({.fd = service.listener.get(), .events = POLLIN});
  while (true) {
    wait_for_any(watched, std::nullopt);
    for (std::size_t i = 0; i < services.size(); ++i) {
      if (watched[i].revents != 0) accept_one(services[i], tls, seats);
    }
  }
}

}  // namespace muster::web
