#include "controller/gateway.h"

#include <algorithm>

#include "base/limits.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "cluster/members.h"
#include "controller/routes.h"
#include "controller/standby_enrolment.h"
#include "controller/switchboard.h"
#include "model/config_entry.h"
#include "model/seat_file.h"
#include "network/tcp.h"
#include "network/token.h"
#include "trust/secrets.h"

namespace muster::controller {
namespace {

constexpr std::size_t kSecretBytes = 16;

Result<> check_daemon_user(Uid uid) {
  if (uid == ::geteuid()) return {};
  return fail(Errc::kDenied,
              fmt::format("this cluster's daemons run as {}, and `muster join` was run by the user with id {}",
                          user_name(::geteuid()), uid),
              ::geteuid() == 0 ? "run it again with sudo" : "run it again as that user");
}

}  // namespace

Gateway::Gateway(wire::EventLoop& loop, const wire::Home& home, trust::Authority authority, trust::TlsContext context,
                 Handlers handlers)
    : loop_(loop),
      handlers_(std::move(handlers)),
      authority_(std::move(authority)),
      context_(std::move(context)),
      ports_(loop, context_),
      renewal_timer_(loop),
      incoming_streams_(loop, home) {}

Result<std::unique_ptr<Gateway>> Gateway::open(wire::EventLoop& loop, const wire::Home& home, const Network& network,
                                               Handlers handlers) {
  MUSTER_ASSIGN(trust::Authority authority, trust::Authority::load(home.trust()));
  MUSTER_ASSIGN(const trust::Credentials credentials, authority.credentials_for_controller());
  MUSTER_ASSIGN(trust::TlsContext context, trust::TlsContext::with(credentials));
  auto gateway = std::make_unique<Gateway>(loop, home, std::move(authority), std::move(context), std::move(handlers));
  MUSTER_TRY(gateway->reconfigure(network));
  if (gateway->switchboard() != nullptr) return gateway;
  const auto itself = [&own = gateway->network_] {
    return network::Destination{.addresses = {"127.0.0.1"}, .port = own.port};
  };
  MUSTER_ASSIGN(gateway->outgoing_streams_, network::relay_streams(loop, home, gateway->context_, itself));
  return gateway;
}

Switchboard* Gateway::switchboard() const { return handlers_.term != nullptr ? handlers_.term->switchboard : nullptr; }

void Gateway::take_back(wire::FrameStream stream) {
  (listener_ ? *listener_ : switchboard()->listener()).take_back(std::move(stream));
}

Result<> Gateway::reconfigure(const Network& network) {
  if (switchboard() == nullptr && (!listener_ || network.port != network_.port)) {
    MUSTER_ASSIGN(Fd socket, network::listen_on(network.port));
    listener_ = std::make_unique<network::Listener>(loop_, std::move(socket), context_,
                                                    [this](network::Caller caller) { receive(std::move(caller)); });
  }
  network_ = network;
  for (const auto& [host, certificate] : certificates_) mind_certificate(host);
  return {};
}

Result<Invited> Gateway::invite(cluster::Core& core, const cluster::Caller& caller, const Invite& request) const {
  if (request.standby) MUSTER_TRY(check_standby_invitation(core, caller, request, handlers_.term));
  const Seat own = switchboard() != nullptr ? handlers_.term->council.own().seat
                                            : Seat{.addresses = network_.addresses, .port = network_.port};
  MUSTER_ASSIGN(std::string secret, trust::random_bytes(kSecretBytes));
  MUSTER_ASSIGN(const TimePoint expiry, add_invitation(core, caller, request, trust::digest(secret)));
  const network::Token token{.addresses = own.addresses,
                             .port = own.port,
                             .authority = authority_.certificate().key_fingerprint(),
                             .secret = std::move(secret),
                             .role = request.role,
                             .standby = request.standby};
  return Invited{.token = format_token(token), .expiry = expiry};
}

void Gateway::receive(network::Caller caller) {
  if (const auto* join = std::get_if<network::Join>(&caller.opening)) {
    Result<network::Joined> joined = enrol(*join);
    if (joined && join->seat) log("the standby {} has joined from {}", join->seat->name, caller.address);
    if (joined && !join->seat) log("host {} has joined from {}", join->name, caller.address);
    if (joined && handlers_.term != nullptr) joined->leadership = handlers_.term->council.known();
    joined ? caller.answer(*std::move(joined)) : caller.refuse(joined.error());
  } else if (Result<Visitor> visitor = admit(caller); !visitor) {
    caller.refuse(visitor.error());
  } else if (std::holds_alternative<network::Stream>(caller.opening)) {
    incoming_streams_.admit(std::move(caller));
  } else {
    caller.answer(network::Accepted{.reusable = visitor->reusable,
                                    .epoch = handlers_.term != nullptr ? handlers_.term->epoch : 0});
    handlers_.on_visitor(*std::move(visitor), std::move(caller.stream));
  }
}

Result<network::Joined> Gateway::enrol(const network::Join& join) {
  const std::string digest = trust::digest(join.secret);
  MUSTER_ASSIGN(const Invitation* invitation, find_invitation(handlers_.begin_event(), digest));
  if (invitation->standby != join.seat.has_value()) {
    return fail(Errc::kDenied,
                invitation->standby ? "the token is for a standby controller" : "the token is for a host",
                "install the controller's release of Muster, and run the line again");
  }
  MUSTER_TRY(check_daemon_user(join.uid));
  MUSTER_TRY(handlers_.commit());
  if (join.seat) return enrol_standby(digest, *join.seat);
  MUSTER_ASSIGN(const trust::Key key, trust::Key::read_public(join.public_key));
  cluster::Core& core = handlers_.begin_event();
  MUSTER_ASSIGN(const trust::Certificate issued,
                authority_.issue(join.name, key, core.now() + network_.certificate_lifetime));
  MUSTER_TRY(cluster::enrol(core, digest,
                            {.name = join.name,
                             .key = issued.key_fingerprint(),
                             .certificate_expiry = issued.expiry(),
                             .hardware = join.hardware}));
  network::Joined joined{
      .cluster = core.settings().name, .certificate = issued.text(), .authority = authority_.certificate().text()};
  MUSTER_TRY(handlers_.commit());
  return joined;
}

Result<network::Joined> Gateway::enrol_standby(const std::string& digest, const Seat& seat) {
  MUSTER_TRY(admit_standby(handlers_.begin_event(), digest, seat, handlers_.term));
  MUSTER_TRY(handlers_.commit());
  const Config& config = handlers_.begin_event().config();
  handlers_.term->council.hear({.seat = seat, .configuration = checksum_of(config)});
  return network::Joined{.cluster = config.settings.name,
                         .authority = authority_.certificate().text(),
                         .authority_key = authority_.key().private_text(),
                         .configuration = config.text};
}

Result<Visitor> Gateway::admit(const network::Caller& caller) {
  if (const auto* user = std::get_if<network::Vouch>(&caller.opening);
      user != nullptr && caller.certificate && caller.certificate->is_for(trust::Holder::kController)) {
    return Visitor{.uid = user->uid, .gid = user->gid, .reusable = user->reusable, .controller = user->controller};
  }
  if (!caller.certificate || !caller.certificate->is_for(trust::Holder::kHost)) {
    return fail(Errc::kDenied, "it has no host's certificate", "join the cluster with a line from `muster invite`");
  }
  cluster::Core& core = handlers_.begin_event();
  MUSTER_ASSIGN(const Member* known, identify(core, caller.certificate->name(), caller.certificate->key_fingerprint()));
  if (const auto* user = std::get_if<network::Vouch>(&caller.opening))
    return Visitor{.uid = user->uid, .gid = user->gid, .host = known->name, .reusable = user->reusable};
  if (std::holds_alternative<network::Stream>(caller.opening)) return Visitor{.host = known->name};
  const auto* link = std::get_if<network::Link>(&caller.opening);
  if (link == nullptr)
    return fail(Errc::kBadValue, "the controller does not know this kind of connection",
                "upgrade the controller first");

  // After a reboot this passes by itself, once the old connection's silence has been noticed.
  if (handlers_.is_connected(known->name) && processes_[known->name] != link->process) {
    return fail(Errc::kBusy, fmt::format("another daemon is connected as {}, from {}", known->name, known->address),
                "if this machine is a copy of that one, delete its member.toml and join it under a name of its own");
  }
  processes_[known->name] = link->process;

  Member member = *known;
  member.address = is_address(link->address) ? link->address : caller.address;
  member.port = link->port;
  member.version = link->version.substr(0, limits::kLabelBytes);
  member.certificate_expiry = caller.certificate->expiry();
  certificates_.insert_or_assign(member.name, *caller.certificate);
  core.put_member(member);
  ports_.check(member);
  return Visitor{.uid = ::geteuid(), .host = member.name, .is_agent = true};
}

// After a third of its life, so that a host may be switched off for the other two.
void Gateway::mind_certificate(const std::string& host) {
  const auto held = certificates_.find(host);
  if (held == certificates_.end()) return;
  renewals_.set(host, held->second.expiry() - Milliseconds(network_.certificate_lifetime) * 2 / 3);
  renewal_timer_.start(Milliseconds{0}, [this] { renew_due(); });
}

void Gateway::renew_due() {
  while (const std::optional<std::string> host = renewals_.take_due(current_time())) {
    if (const Result<> renewed = renew(*host); !renewed)
      log("host {} has no new certificate: {}", *host, describe(renewed.error()));
  }
  // The timer does not follow steps of the wall clock, so it never sleeps long.
  if (const auto next = renewals_.next()) {
    renewal_timer_.start(std::min<Milliseconds>(*next - current_time(), std::chrono::hours{1}),
                         [this] { renew_due(); });
  }
}

// A host that misses this shows its old certificate when it next connects, and so gets another.
Result<> Gateway::renew(const std::string& host) {
  const trust::Certificate old = certificates_.extract(host).mapped();
  cluster::Core& core = handlers_.begin_event();
  const Result<const Member*> known = identify(core, host, old.key_fingerprint());
  if (!known || !handlers_.is_connected(host)) return {};
  MUSTER_ASSIGN(const trust::Certificate issued,
                authority_.issue(host, old.key(), core.now() + network_.certificate_lifetime));
  handlers_.send(host, RenewCertificate{issued.text()});
  Member member = **known;
  member.certificate_expiry = issued.expiry();
  core.put_member(std::move(member));
  certificates_.emplace(host, issued);
  mind_certificate(host);
  return {};
}

std::string Gateway::pass_for(const Step& step) const {
  return authority_.seal(fmt::format("step {} {} {}", step.attempt.job, step.attempt.attempt, step.id));
}

void Gateway::add_routes(const cluster::Core& core, const Visitor& visitor, wire::ReplyBody& reply) const {
  if (auto* entrance = std::get_if<Entrance>(&reply)) {
    for (Doorway& doorway : entrance->doorways) doorway.route = route_to(core, visitor, doorway.host);
  }
  auto* created = std::get_if<StepCreated>(&reply);
  if (created == nullptr) return;
  for (const HostShare& share : created->step.allocation) {
    if (std::optional<HostRoute> route = route_to(core, visitor, share.host))
      created->routes.push_back(*std::move(route));
  }
  if (!created->routes.empty()) created->pass = pass_for(created->step);
}

}  // namespace muster::controller
