#include "agent/controller_link.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "wire/messages.h"
#include "wire/socket.h"

namespace muster::agent {
namespace {

constexpr Seconds kWaitAfterRefusal{10};
constexpr Milliseconds kWaitAfterOlderEpoch{500};

std::uint64_t stored_epoch(const std::string& path) {
  constexpr std::size_t kMostBytes = 64;
  return path.empty() ? 0 : parse_unsigned(trim(read_file(path, kMostBytes).value_or(""))).value_or(0);
}

}  // namespace

ControllerLink::ControllerLink(wire::EventLoop& loop, std::string socket, network::Uplink* uplink, std::string host,
                               Handlers handlers, std::string epoch_file)
    : loop_(loop),
      socket_(std::move(socket)),
      uplink_(uplink),
      host_(std::move(host)),
      handlers_(std::move(handlers)),
      epoch_file_(std::move(epoch_file)),
      fence_(stored_epoch(epoch_file_)),
      retries_(loop, Milliseconds(2), Milliseconds(uplink != nullptr || handlers_.is_one_of_many ? 1000 : 250)),
      heartbeat_(loop) {
  if (uplink_ != nullptr) subscription_ = uplink_->finder().subscribe([this] { mind_leader(); });
  heartbeat_.start(Milliseconds(0), [this] { connect(); });
}

void ControllerLink::send(const Report& report) {
  if (!welcomed_) return;
  channel_->send(wire::encode(report));
  beat();
}

void ControllerLink::connect() {
  if (handlers_.dial) {
    Result<wire::FrameStream> stream = handlers_.dial();
    stream ? say_hello(*std::move(stream)) : lose(stream.error());
    return;
  }
  if (uplink_ == nullptr) {
    Result<Fd> socket = wire::connect_to(socket_);
    socket ? say_hello(wire::FrameStream(*std::move(socket))) : lose(socket.error());
    return;
  }
  const Membership& own = uplink_->membership();
  const network::Link link{
      .version = std::string(version()), .address = own.address, .port = own.port, .process = process_};
  epoch_ = uplink_->finder().known().epoch;
  call_ = uplink_->call(loop_, link, [this](Result<network::Call::Connection> connection) {
    if (!connection && connection.error().code == Errc::kEnded) handlers_.on_removed();
    connection ? say_hello(std::move(connection->stream)) : lose(connection.error());
  });
}

void ControllerLink::say_hello(wire::FrameStream stream) {
  const auto on_message = [this](std::string_view bytes) { welcomed_ ? receive_order(bytes) : receive_welcome(bytes); };
  channel_.emplace(
      loop_, std::move(stream),
      wire::Channel::Handlers{.on_message = on_message, .on_close = [this](const Error& error) { lose(error); }});
  channel_->send(wire::encode(wire::Request{.serial = 1, .body = handlers_.make_hello()}));
}

void ControllerLink::receive_welcome(std::string_view bytes) {
  const Result<wire::Reply> reply = wire::decode_reply(bytes);
  if (!reply || !std::holds_alternative<Done>(reply->body)) {
    const Error* refusal = reply ? std::get_if<Error>(&reply->body) : &reply.error();
    lose(refusal ? *refusal : Error{.cause = "its answer makes no sense"});
    return;
  }
  if (!std::exchange(last_cause_, "").empty()) log("{}: connected to the controller", host_);
  welcomed_ = true;
  retries_.reset();
  handlers_.on_welcome();
  beat();
}

void ControllerLink::receive_order(std::string_view bytes) {
  Result<Order> order = wire::decode_order(bytes);
  if (!order) {
    log("{}: an order was not carried out: {}", host_, describe(order.error()));
  } else if (const auto* leadership = std::get_if<Leadership>(&*order)) {
    mind_epoch(*leadership);
  } else if (const auto* renewal = std::get_if<RenewCertificate>(&*order); renewal != nullptr && uplink_ != nullptr) {
    renew(*renewal);
  } else {
    handlers_.on_order(*std::move(order));
  }
}

void ControllerLink::mind_epoch(const Leadership& leadership) {
  const EpochFence::Verdict verdict = fence_.judge(leadership.epoch);
  if (verdict == EpochFence::Verdict::kRefuse) {
    lose(network::older_epoch(leadership.epoch, fence_.highest(), epoch_file_));
    retries_.reset();
    heartbeat_.start(kWaitAfterOlderEpoch, [this] { connect(); });
    return;
  }
  if (verdict == EpochFence::Verdict::kRememberAndObey && !epoch_file_.empty()) {
    const Result<> saved = replace_file(epoch_file_, fmt::format("{}\n", fence_.highest()), 0644);
    if (!saved) log("{}: the leader's epoch will not outlast a restart: {}", host_, describe(saved.error()));
  }
  epoch_ = leadership.epoch;
  if (uplink_ != nullptr) uplink_->finder().learn(leadership);
}

// The old leader may be frozen, and would then never close the connection.
void ControllerLink::mind_leader() {
  if (uplink_->finder().known().epoch <= epoch_) return;
  welcomed_ = false;
  channel_.reset();
  heartbeat_.cancel();
  retries_.reset();
  connect();
}

void ControllerLink::renew(const RenewCertificate& order) {
  if (const Result<> renewed = uplink_->renew(order.certificate); !renewed) {
    log("{}: the renewed certificate is not saved: {}", host_, describe(renewed.error()));
  } else {
    log("{}: the certificate is renewed until {}", host_, format_time(uplink_->credentials().certificate.expiry()));
  }
}

// Any report shows that the host is alive, so a busy one sends few of these.
void ControllerLink::beat() {
  heartbeat_.start(kHeartbeatInterval, [this] { send(Heartbeat{}); });
}

void ControllerLink::lose(const Error& why) {
  const std::string cause = describe(why);
  if (std::exchange(last_cause_, cause) != cause) log("{}: waiting for the controller: {}", host_, cause);
  welcomed_ = false;
  channel_.reset();
  heartbeat_.cancel();
  if (uplink_ != nullptr && (why.code == Errc::kDenied || why.code == Errc::kEnded)) {
    heartbeat_.start(kWaitAfterRefusal, [this] { connect(); });
  } else {
    retries_.retry([this] { connect(); });
  }
}

}  // namespace muster::agent
