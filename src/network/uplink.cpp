#include "network/uplink.h"

namespace muster::network {

Uplink::Uplink(std::string folder, Membership membership, trust::Credentials credentials, trust::TlsContext context)
    : folder_(std::move(folder)),
      membership_(std::move(membership)),
      credentials_(std::move(credentials)),
      context_(std::move(context)) {}

Result<Uplink> Uplink::load(const wire::Home& home) {
  MUSTER_ASSIGN(Membership membership, load_membership(home.membership()));
  Result<trust::Credentials> credentials = trust::Credentials::load(home.trust());
  if (!credentials) return fail(Errc::kSystem, credentials.error().cause, credentials.error().remedy);
  if (const std::string name = credentials->certificate.name(); name != membership.name) {
    return fail(Errc::kBadValue,
                home.membership() + " names this host " + membership.name + ", but it joined as " + name,
                "put that name back; to rename a host, remove it and join it again");
  }
  MUSTER_ASSIGN(trust::TlsContext context, trust::TlsContext::with(*credentials));
  return Uplink(home.trust(), std::move(membership), *std::move(credentials), std::move(context));
}

Destination Uplink::controller() const {
  Destination destination{.addresses = membership_.controller_addresses, .port = membership_.controller_port};
  if (!last_address_.empty()) destination.addresses.insert(destination.addresses.begin(), last_address_);
  return destination;
}

std::unique_ptr<Call> Uplink::call(wire::EventLoop& loop, const Opening& opening, Call::Handler on_done,
                                   std::optional<Call::Connection> used) {
  return std::make_unique<Call>(
      loop, context_, controller(), opening,
      [this, pass_on = std::move(on_done)](Result<Call::Connection> connection) {
        if (connection) last_address_ = connection->address;
        pass_on(std::move(connection));
      },
      std::move(used));
}

Result<> Uplink::renew(std::string_view certificate_text) {
  trust::Credentials renewed = credentials_;
  MUSTER_ASSIGN(renewed.certificate, trust::Certificate::read(certificate_text));
  MUSTER_ASSIGN(context_, trust::TlsContext::with(renewed));
  credentials_ = std::move(renewed);
  return credentials_.save(folder_);
}

}  // namespace muster::network
