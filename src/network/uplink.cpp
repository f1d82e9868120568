#include "network/uplink.h"

namespace muster::network {

Uplink::Uplink(const wire::Home& home, Membership membership, trust::Credentials credentials, trust::TlsContext context)
    : folder_(home.trust()),
      membership_(std::move(membership)),
      credentials_(std::move(credentials)),
      context_(std::move(context)),
      finder_(std::make_unique<LeaderFinder>(
          home.leadership(),
          Destination{.addresses = membership_.controller_addresses, .port = membership_.controller_port})) {}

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
  return Uplink(home, std::move(membership), *std::move(credentials), std::move(context));
}

std::unique_ptr<Call> Uplink::call(wire::EventLoop& loop, const Opening& opening, Call::Handler on_done) {
  return finder_->call(loop, context_, opening, std::move(on_done));
}

Result<> Uplink::renew(std::string_view certificate_text) {
  trust::Credentials renewed = credentials_;
  MUSTER_ASSIGN(renewed.certificate, trust::Certificate::read(certificate_text));
  MUSTER_ASSIGN(context_, trust::TlsContext::with(renewed));
  credentials_ = std::move(renewed);
  return credentials_.save(folder_);
}

}  // namespace muster::network
