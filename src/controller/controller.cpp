#include "controller/controller.h"

#include <cstdlib>

#include "base/files.h"
#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/version.h"
#include "cluster/advance.h"
#include "cluster/hosts.h"
#include "cluster/job_actions.h"
#include "controller/agents.h"
#include "controller/requests.h"

namespace muster::controller {
namespace {

constexpr Seconds kOwnerReturnWait{60};  // For srun and salloc to come back after the controller's restart.
constexpr Seconds kStoreRetryWait{1};

std::set<Uid> admins_of(const Settings& settings) {
  std::set<Uid> admins{0, ::geteuid()};
  for (const std::string& name : settings.admins) {
    if (const Result<Uid> uid = parse_user(name)) {
      admins.insert(*uid);
    } else {
      log("the admin {} is not a user of this host, and is left out", quoted(name));
    }
  }
  return admins;
}

// Works in turns: take in the calls and reports that have come, commit once, and only then answer and launch.
class Service final : public Controller {
 public:
  Service(wire::EventLoop& loop, Fd lock, Ledger ledger, Fd listener)
      : loop_(loop),
        lock_(std::move(lock)),
        ledger_(std::move(ledger)),
        admins_(admins_of(core().settings())),
        identity_{.cluster = core().settings().name,
                  .version = std::string(version()),
                  .host = this_host_name(),
                  .owner = ::geteuid(),
                  .started = current_time()},
        clients_(loop, std::move(listener),
                 {.admit = [this](const wire::Peer& peer) { return admit(peer); },
                  .on_calls = [this] { request_turn(); },
                  .on_gone = [this](ClientId client) { client_gone(client); }}),
        agents_(loop,
                {.on_report = [this](const std::string& host, const Report& report) { take_report(host, report); },
                 .load_payload = [this](JobId submission) { return ledger_.store().payload(submission); },
                 .on_lost = [this](const std::string& host) { agent_lost(begin_event(), host); }}),
        alarm_(loop),
        orphan_wait_(loop),
        store_retry_(loop) {
    await_owners();
    request_turn();
  }

 private:
  struct HeldReply {
    ClientId client{};
    std::string host;  // In place of the client, for an agent.
    wire::Reply reply;
  };

  cluster::Core& core() { return ledger_.core(); }

  cluster::Core& begin_event() {
    core().set_time(current_time());
    request_turn();
    return core();
  }

  void request_turn() {
    if (!std::exchange(turn_requested_, true)) loop_.post([this] { take_turn(); });
  }

  void take_turn() {
    turn_requested_ = false;
    clients_.serve([this](Call call) {
      parked_.withdraw(call.client);
      handle(std::move(call));
    });
    commit();
    set_alarm();
  }

  [[nodiscard]] Result<> admit(const wire::Peer& peer) const {
    if (identity_.owner == 0 || peer.uid == identity_.owner) return {};
    return fail(Errc::kDenied, "Access/permission denied: this is another user's personal cluster",
                "start your own with `muster up`");
  }

  void handle(Call call) {
    const bool query = is_query(call.request.body);
    if (query) commit();
    core().set_time(current_time());
    if (!query && store_failure_) {
      clients_.answer(call.client, {.serial = call.request.serial, .body = *store_failure_});
      return;
    }
    if (const auto* hello = std::get_if<AgentHello>(&call.request.body)) {
      greet_agent(call, *hello);
      return;
    }
    RequestContext context{
        .ledger = ledger_,
        .owners = owners_,
        .identity = identity_,
        .caller = {.uid = call.peer.uid, .gid = call.peer.gid, .admin = admins_.contains(call.peer.uid)},
        .client = call.client};
    Outcome outcome = perform(context, call.request.body);
    if (const auto* await = std::get_if<Await>(&outcome)) {
      const ClientId client = call.client;
      parked_.park(await->job, std::move(call));
      clients_.park(client);
      return;
    }
    wire::Reply reply{.serial = call.request.serial, .body = std::get<wire::ReplyBody>(std::move(outcome))};
    if (query) {
      clients_.answer(call.client, reply);
    } else {
      held_.push_back({.client = call.client, .reply = std::move(reply)});
    }
  }

  void greet_agent(const Call& call, const AgentHello& hello) {
    Result<> accepted = fail(Errc::kDenied, "Access/permission denied", "an agent runs as the controller's user");
    if (call.peer.uid == identity_.owner) accepted = agent_connected(core(), hello);
    if (!accepted) {
      clients_.answer(call.client, {.serial = call.request.serial, .body = accepted.error()});
      return;
    }
    agents_.attach(hello.host, clients_.detach(call.client));
    std::erase_if(held_, [&](const HeldReply& held) { return held.host == hello.host; });
    held_.push_back({.host = hello.host, .reply = {.serial = call.request.serial, .body = Done{}}});
  }

  void take_report(const std::string& host, const Report& report) {
    if (const auto* ended = std::get_if<AttemptEnded>(&report); ended != nullptr && !ended->problem.empty()) {
      log("job {} on {}: {}", ended->attempt.job, host, ended->problem);
    }
    agent_reported(begin_event(), host, report);
  }

  void client_gone(ClientId client) {
    parked_.withdraw(client);
    for (const JobId job : owners_.release(client)) {
      if (!store_failure_) abandon_job(begin_event(), job);
    }
  }

  void await_owners() {
    orphan_wait_.start(kOwnerReturnWait, [this] {
      for (const auto& [id, job] : begin_event().state().jobs()) {
        if (!owners_.has_owner(id)) abandon_job(core(), id);
      }
    });
  }

  void commit() {
    if (store_failure_) return;
    core().set_time(current_time());
    Result<cluster::Output> output = ledger_.commit();
    if (!output) {
      recover_from(output.error());
      return;
    }
    for (HeldReply& held : std::exchange(held_, {})) release(std::move(held));
    for (cluster::AddressedOrder& order : output->orders) agents_.send(order.host, std::move(order.order));
    for (Call& call : parked_.wake(output->changes)) clients_.retry(std::move(call));
  }

  void release(HeldReply held) {
    if (auto* submitted = std::get_if<Submitted>(&held.reply.body)) {
      const Job* job = submitted->estimate ? nullptr : core().state().find(submitted->job);
      submitted->started = job != nullptr && job->start_time;
    }
    if (held.host.empty()) {
      clients_.answer(held.client, held.reply);
    } else {
      agents_.welcome(held.host, held.reply);
    }
  }

  // Nothing of the failed batch has been acknowledged or sent, so going back to the store loses nothing: callers
  // get the error, and agents report again when they reconnect.
  void recover_from(const Error& failure) {
    log("{}", describe(failure));
    store_failure_ = failure;
    agents_.drop_all();
    if (const Result<> restored = ledger_.roll_back(); !restored) {
      log("stopping, since the store cannot be read either: {}", describe(restored.error()));
      std::_Exit(EXIT_FAILURE);
    }
    for (const HeldReply& held : std::exchange(held_, {})) {
      clients_.answer(held.client, {.serial = held.reply.serial, .body = failure});
    }
    store_retry_.start(kStoreRetryWait, [this] {
      store_failure_.reset();
      request_turn();
    });
    await_owners();
  }

  void set_alarm() {
    std::optional<TimePoint> next = store_failure_ ? std::nullopt : next_alarm(core());
    if (ledger_.is_short_of_space()) next = earliest(next, core().now() + kStoreRetryWait);
    if (!next || (alarm_.running() && *next >= alarm_time_)) return;
    // The timer does not follow steps of the wall clock, so it never sleeps long.
    alarm_time_ = std::min(*next, core().now() + Seconds{60});
    alarm_.start(alarm_time_ - core().now(), [this] {
      (void)ledger_.check_space();
      request_turn();
    });
  }

  wire::EventLoop& loop_;
  Fd lock_;
  Ledger ledger_;
  std::set<Uid> admins_;
  ControllerStatus identity_;
  Clients clients_;
  Agents agents_;
  ParkedCalls parked_;
  Owners owners_;
  std::vector<HeldReply> held_;  // Until the commit.
  bool turn_requested_ = false;
  wire::Timer alarm_;
  TimePoint alarm_time_;
  wire::Timer orphan_wait_;
  wire::Timer store_retry_;
  std::optional<Error> store_failure_;  // For a moment after a failed commit, only queries are served.
};

}  // namespace

Result<std::unique_ptr<Controller>> Controller::start(wire::EventLoop& loop, const wire::Home& home, Config config) {
  MUSTER_TRY(home.create());
  Result<Fd> lock = lock_file(home.lock());
  if (!lock && lock.error().code == Errc::kBusy) {
    return fail(Errc::kBusy, "another controller is already running on this folder: " + lock.error().cause,
                "stop it with `muster down`, or choose another MUSTER_HOME");
  }
  MUSTER_ASSIGN(Fd held, std::move(lock));
  MUSTER_ASSIGN(Ledger ledger, Ledger::open(home.state(), std::move(config)));
  MUSTER_ASSIGN(Fd listener, wire::listen_at(home.socket(), ::geteuid() == 0 ? 0666 : 0600));
  return std::make_unique<Service>(loop, std::move(held), std::move(ledger), std::move(listener));
}

}  // namespace muster::controller
