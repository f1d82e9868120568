#include "controller/switchboard.h"

#include "base/log.h"
#include "model/access_list.h"
#include "network/refusals.h"
#include "wire/messages.h"

namespace muster::controller {

Switchboard::Switchboard(wire::EventLoop& loop, const wire::Home& home, trust::TlsContext context, Fd socket,
                         Council& council, std::function<void(network::Caller)> on_caller)
    : loop_(loop),
      access_file_(home.access_list()),
      context_(std::move(context)),
      council_(council),
      on_caller_(std::move(on_caller)),
      streams_(loop, home),
      next_report_(loop),
      listener_(loop, std::move(socket), context_, [this](network::Caller caller) { receive(std::move(caller)); }) {
  next_report_.start(Milliseconds{0}, [this] { report_to_leader(); });
}

void Switchboard::receive(network::Caller caller) {
  const bool is_controller = caller.certificate && caller.certificate->is_for(trust::Holder::kController);
  const auto* follow = std::get_if<network::Follow>(&caller.opening);
  const auto* standby = std::get_if<network::StandBy>(&caller.opening);
  if (follow != nullptr && caller.certificate) {
    const std::string name = is_controller ? "controller " + follow->controller : caller.certificate->name();
    add_follower(name, std::move(caller));
  } else if (standby != nullptr && is_controller) {
    const network::StandBy report = *standby;
    hear_standby(std::move(caller), report);
  } else if (std::holds_alternative<network::Stream>(caller.opening)) {
    streams_.admit(std::move(caller));
  } else {
    on_caller_(std::move(caller));
  }
}

wire::Channel& Switchboard::add_follower(const std::string& name, network::Caller caller) {
  caller.answer(council_.known());
  const auto drop = [this, name](const auto&) { drop_follower(name); };  // A follower has nothing to say.
  return followers_[name].emplace(
      loop_, std::move(caller.stream),
      wire::Channel::Handlers{.on_message = drop, .on_close = drop, .on_partial = [drop] { drop(0); }});
}

// `muster down` must not leave the pilots to a standby that has just stopped. One that lives reports again.
void Switchboard::drop_follower(const std::string& name) {
  followers_.erase(name);
  const std::vector<ControllerEntry>& all = council_.known().controllers;
  const auto found =
      std::ranges::find(all, name, [](const ControllerEntry& each) { return "controller " + each.seat.name; });
  if (!council_.leads() || found == all.end() || found->seat.name == council_.own().seat.name) return;
  ControllerEntry stopped = *found;
  stopped.up = false;
  council_.hear(stopped);
}

void Switchboard::spread_news() {
  const std::string news = network::encode(network::Answer(council_.known()));
  for (auto& [name, channel] : followers_) channel->send(news);
  if (council_.known().epoch != reported_epoch_) next_report_.start(Milliseconds{0}, [this] { report_to_leader(); });
}

void Switchboard::hear_standby(network::Caller caller, const network::StandBy& standby) {
  if (!council_.leads()) {
    caller.answer(council_.known());
    return;
  }
  if (const Result<> vacant = council_.check_vacancy(standby.entry.seat); !vacant) {
    caller.refuse(vacant.error());
    return;
  }
  council_.hear(standby.entry);
  const Result<AccessList> access = AccessList::load(access_file_);
  if (access && access->checksum() != standby.access) {
    add_follower("standby " + standby.entry.seat.name, std::move(caller)).send(wire::encode(Order(access->whole())));
  } else {
    caller.answer(council_.known());
  }
}

void Switchboard::report_to_leader() {
  next_report_.start(Council::kReportInterval, [this] { report_to_leader(); });
  const Leadership& known = council_.known();
  if (std::exchange(reported_epoch_, known.epoch) != known.epoch) report_.reset();
  const ControllerEntry* leader = known.find(known.leader);
  if (report_ || council_.leads() || leader == nullptr || leader->seat == council_.own().seat) return;
  const auto take = [this](Result<network::Call::Connection> connection) {
    const auto finished = std::move(report_);
    if (const auto* news = connection ? std::get_if<Leadership>(&connection->answer) : nullptr) council_.learn(*news);
    if (connection) await_access_list(std::move(connection->stream));
    if (!connection && connection.error().code != Errc::kUnreachable)
      network::log_refusal("as a standby", describe(connection.error()));
  };
  const network::Destination destination{.addresses = leader->seat.addresses, .port = leader->seat.port};
  const network::StandBy report{.entry = council_.own(),
                                .access = AccessList::load(access_file_).value_or(AccessList()).checksum()};
  report_ = std::make_unique<network::Call>(loop_, context_, destination, report, take);
}

// sshd on a standby's machine reads it too, and must not keep a key that has been removed.
void Switchboard::await_access_list(wire::FrameStream stream) {
  const auto on_message = [this](std::string_view bytes) {
    const Result<Order> order = wire::decode_order(bytes);
    access_list_.reset();
    const auto* whole = order ? std::get_if<SetAccess>(&*order) : nullptr;
    if (whole == nullptr || council_.leads()) return;
    AccessList list;
    list.apply(*whole);
    if (const Result<> saved = list.save(access_file_); !saved)
      log("sshd here will not know of the change in keys or admins: {}", describe(saved.error()));
  };
  access_list_.emplace(
      loop_, std::move(stream),
      wire::Channel::Handlers{.on_message = on_message, .on_close = [this](const Error&) { access_list_.reset(); }});
}

}  // namespace muster::controller
