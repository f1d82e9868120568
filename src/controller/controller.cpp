#include "controller/controller.h"

#include <algorithm>
#include <cstdlib>

#include "base/log.h"
#include "base/system.h"
#include "base/version.h"
#include "cluster/hosts.h"
#include "cluster/job_actions.h"
#include "controller/access_keeper.h"
#include "controller/audit.h"
#include "controller/live_config.h"
#include "controller/newsroom.h"
#include "controller/orphans.h"
#include "controller/owner_remarks.h"
#include "controller/payload_reader.h"
#include "controller/postroom.h"
#include "controller/reception.h"
#include "controller/requests.h"
#include "controller/retention.h"
#include "controller/rights.h"
#include "controller/submission_keys.h"
#include "controller/telemetry.h"
#include "controller/term.h"
#include "controller/turn_slices.h"
#include "controller/vouching.h"
#include "network/tcp.h"
#include "pilots/fleet.h"
#include "scheduler/shortlist.h"

namespace muster::controller {
namespace {

constexpr Seconds kStoreRetryWait{1};
constexpr Seconds kLongestSleep{60};
constexpr Milliseconds kBetweenLooksAtHistory{1};
constexpr Milliseconds kLongestUnhurriedWait{3};

// Works in turns: take in the calls and reports that have come, commit once, and only then answer and launch.
class Service final : public Leader {
 public:
  Service(wire::EventLoop& loop, wire::Home home, Ledger ledger, Fd listener, ConfigHandler on_reload, const Term* term)
      : loop_(loop),
        term_(term),
        ledger_(std::move(ledger)),
        identity_{.version = std::string(version()),
                  .host = term != nullptr ? term->council.own().seat.name : this_host_name(),
                  .owner = ::geteuid(),
                  .started = current_time()},
        clients_(loop, std::move(listener),
                 {.admit = [this](const Visitor& visitor) { return admit(visitor); },
                  .on_calls = [this] { request_turn(); },
                  .on_gone = [this](ClientId client, bool was_cut) { client_gone(client, was_cut); },
                  .on_free =
                      [this](wire::FrameStream stream) {
                        if (gateway() != nullptr) gateway()->take_back(std::move(stream));
                      }}),
        agents_(loop, {.on_report =
                           [this](const std::string& host, Report report) {
                             if (!pilots_.holds_back(core(), host, report)) take_report(host, std::move(report));
                           },
                       .load_payload = [this](const Job& job) { return payloads_.read(job); },
                       .expect_payload = [this](const Job& job) { payloads_.expect(job); },
                       .on_lost =
                           [this](const std::string& host) {
                             agent_lost(begin_event(), host);
                             telemetry_.forget(host);
                             newsroom_.note_hosts();
                           },
                       .may_send = [this] { return !has_resigned(); }}),
        telemetry_(ledger_, agents_),
        access_(home.access_list(), agents_),
        config_(loop, home, ledger_, agents_, gateway_handlers(), std::move(on_reload)),
        late_turn_(loop),
        alarm_(loop),
        orphans_(loop, ledger_, owners_,
                 [this](JobId job) {
                   if (!store_failure_) abandon_job(begin_event(), job);
                 }),
        retention_(loop, ledger_),
        postroom_(loop, ledger_),
        tokens_(term != nullptr),
        pilots_(loop, std::move(home),
                {.begin_event = [this]() -> cluster::Core& { return begin_event(); },
                 .take_report = [this](const std::string& host, const Report& report) { take_report(host, report); }}),
        store_retry_(loop) {}

  ~Service() override { end_commit(); }  // Or jobs would be stored whose sbatch has failed.

  [[nodiscard]] Result<> begin() {
    MUSTER_TRY(config_.begin());
    MUSTER_TRY(postroom_.begin());
    access_.update(core(), config_.admins());
    retention_.look_again();
    pilots_.look_again();
    orphans_.await_all();
    announce_council();
    request_turn();
    return {};
  }

  void reload_on_signal() override {
    begin_event();
    wire::ReplyBody reply = wire::reply_with(reload());
    record_action(core(), {.uid = identity_.owner}, "reload the configuration, on SIGHUP", reply);
  }

  void adopt(Visitor visitor, wire::FrameStream stream) override {
    clients_.adopt(std::move(visitor), std::move(stream));
  }

  void receive(network::Caller caller) override {
    if (gateway() != nullptr) gateway()->receive(std::move(caller));
  }

  void announce_council() override {
    if (term_ == nullptr) return;
    identity_.leadership = term_->council.known();
    for (const std::string& host : agents_.hosts()) agents_.send(host, identity_.leadership);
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

  // For an event that can share the commit of the one which is about to follow it.
  cluster::Core& begin_unhurried_event() {
    core().set_time(current_time());
    if (!late_turn_.running()) late_turn_.start(kLongestUnhurriedWait, [this] { request_turn(); });
    return core();
  }

  // Its srun then ends the job.
  [[nodiscard]] bool ends_only_step(const Report& report) {
    const auto* ended = std::get_if<StepEnded>(&report);
    if (ended == nullptr || !owners_.has_owner(ended->attempt.job)) return false;
    return std::ranges::any_of(core().steps_of(ended->attempt.job),
                               [&](const Step* step) { return step->id == ended->step && step->spec.is_only_step; });
  }

  void request_turn() {
    if (std::exchange(turn_requested_, true)) return;
    loop_.post_when_quiet(slices_.listening(), [this, alive = std::weak_ptr(alive_)] {
      if (!alive.expired()) take_turn();
    });
  }

  void take_turn() {
    turn_requested_ = false;
    const bool are_hosts_busy = std::exchange(has_taken_report_, false) || agents_.has_waiting_reports();
    if (are_hosts_busy && ledger_.store().is_flushing()) {
      agents_.allow_reports(slices_.reports());
      request_turn();
      return;
    }
    const TurnSlices::Span rest_of_last = TurnSlices::time([this] { end_commit(); });
    clients_.allow_for_hosts(core().inventory().hosts().size());
    const auto take = [this](Call call) {
      parked_.withdraw(call.client);
      handle(std::move(call));
    };
    clients_.serve(Clients::Kind::kChange, slices_.changes(), take);
    slices_.note_changes(std::ranges::any_of(held_, [](const HeldReply& held) { return !held.host.empty(); }));
    slices_.note_commit(rest_of_last + TurnSlices::time([this] { commit_by_next_turn(); }));
    clients_.serve(Clients::Kind::kQuery, slices_.queries(), [&](Call call) {
      take(std::move(call));
      if (!core().unsettled.empty()) commit();  // It has recalled a job, which no other query is to see.
    });
    set_alarm();
    agents_.allow_reports(slices_.reports());
    slices_.note_reports(agents_.has_waiting_reports());
  }

  [[nodiscard]] Gateway::Handlers gateway_handlers() {
    const auto commit_now = [this]() -> Result<> {
      commit();
      if (store_failure_) return std::unexpected(*store_failure_);
      return {};
    };
    return {.begin_event = [this]() -> cluster::Core& { return begin_event(); },
            .commit = commit_now,
            .on_visitor = [this](Visitor visitor,
                                 wire::FrameStream stream) { clients_.adopt(std::move(visitor), std::move(stream)); },
            .is_connected = [this](const std::string& host) { return agents_.has(host); },
            .send = [this](const std::string& host, Order order) { agents_.send(host, std::move(order)); },
            .term = term_};
  }

  [[nodiscard]] Gateway* gateway() const { return config_.gateway(); }

  [[nodiscard]] Result<Reloaded> reload() {
    Result<Reloaded> reloaded = config_.reload();
    admins_reloaded_ = true;
    retention_.look_again();
    pilots_.look_again();
    newsroom_.note_everything();
    if (reloaded) std::ranges::move(postroom_.look_again(), std::back_inserter(reloaded->warnings));
    return reloaded;
  }

  [[nodiscard]] Result<> admit(const Visitor& visitor) const {
    if (identity_.owner == 0 || visitor.uid == identity_.owner) return {};
    return fail(Errc::kDenied, "Access/permission denied: this is another user's personal cluster",
                "start your own with `muster up`");
  }

  void handle(Call call) {
    const bool query = is_query(call.request.body);
    auto* submit = std::get_if<Submit>(&call.request.body);
    const Result<> keyed = submit != nullptr ? tokens_.give_key(*submit) : Result<>();
    if (submit != nullptr && may_be_repeat(*submit)) commit();  // Keys are looked up in the store.
    if (has_resigned()) return;
    core().set_time(current_time());
    if (!keyed || (!query && store_failure_)) {
      clients_.answer(call.client, {.serial = call.request.serial, .body = keyed ? *store_failure_ : keyed.error()});
      return;
    }
    if (const auto* hello = std::get_if<AgentHello>(&call.request.body)) {
      greet_agent(call, *hello);
      return;
    }
    // Such a connection may own a job, whose host must be missed even while an answer is on its way.
    if (call.visitor.is_relayed() && is_one_of<Submit, AwaitJob>(call.request.body))
      network::limit_silence(clients_.socket_of(call.client));
    Outcome outcome = carry_out(call);
    if (const auto* await = std::get_if<Await>(&outcome)) {
      const ClientId client = call.client;
      if (await->job == Await::kHistory) watch_history();
      parked_.park(await->job, std::move(call));
      clients_.park(client);
      return;
    }
    answer(call, std::get<wire::ReplyBody>(std::move(outcome)), query);
  }

  void watch_history() {
    if (history_watch_.running()) return;
    history_watch_.start(kBetweenLooksAtHistory, [this] {
      if (!ledger_.history().take_news()) {
        watch_history();
        return;
      }
      for (Call& call : parked_.wake(Await::kHistory)) clients_.retry(std::move(call));
    });
  }

  void answer(const Call& call, wire::ReplyBody body, bool at_once) {
    // The database has gone away in a read. The next leader may be able to answer.
    if (const auto* error = std::get_if<Error>(&body);
        term_ != nullptr && error != nullptr && error->code == Errc::kUnreachable)
      resign(*error);
    if (has_resigned()) return;
    if (gateway() != nullptr) gateway()->add_routes(core(), call.visitor, body);
    wire::Reply reply{.serial = call.request.serial, .body = std::move(body)};
    if (at_once) {
      clients_.answer(call.client, reply);
    } else {
      held_.push_back({.client = call.client, .reply = std::move(reply)});
    }
  }

  [[nodiscard]] Outcome carry_out(Call& call) {
    const Visitor& visitor = call.visitor;
    const Result<cluster::Caller> caller = vouch(core(), config_.admins(), visitor, call.request.body);
    // The audit log names the owner, whom the core does not know once a job is retired.
    if (const auto* read = std::get_if<GetPayload>(&call.request.body)) (void)ledger_.recall(read->job);
    std::optional<std::string> action = admin_action(
        core(), caller.value_or(cluster::Caller{.uid = visitor.uid, .gid = visitor.gid}), call.request.body);
    RequestContext context{.ledger = ledger_,
                           .owners = owners_,
                           .agents = agents_,
                           .telemetry = telemetry_,
                           .gateway = gateway(),
                           .reload = [this] { return reload(); },
                           .identity = identity_,
                           .caller = caller.value_or(cluster::Caller{}),
                           .client = call.client,
                           .mark = call.mark};
    Outcome outcome = caller ? serve(context, call.request.body) : caller.error();
    if (auto* reply = std::get_if<wire::ReplyBody>(&outcome)) {
      mind_denials(visitor, caller && !caller->admin && config_.admins().contains(visitor.uid), *reply);
      if (action) record_action(core(), visitor, *std::move(action), *reply);
    }
    return outcome;
  }

  [[nodiscard]] Outcome serve(RequestContext& context, wire::RequestBody& request) {
    if (const auto* listener = std::get_if<AwaitNews>(&request)) {
      if (std::optional<News> news = newsroom_.since(listener->after)) return *std::move(news);
      return Await{Await::kNews};
    }
    if (std::holds_alternative<ListPilots>(request)) return pilots_.describe(core());
    if (std::optional<wire::ReplyBody> reply = postroom_.serve(context.caller, request)) return *std::move(reply);
    const auto* submit = std::get_if<Submit>(&request);
    std::vector<std::string> warnings;
    if (submit != nullptr) warnings = postroom_.warnings_for(submit->spec);
    if (submit != nullptr && submit->spec.kind != JobKind::kBatch) ledger_.pace().end_pause();
    Outcome outcome = perform(context, request);
    if (auto* submitted = std::get_if<Submitted>(std::get_if<wire::ReplyBody>(&outcome)))
      std::ranges::move(warnings, std::back_inserter(submitted->warnings));
    return outcome;
  }

  void greet_agent(const Call& call, const AgentHello& hello) {
    if (const Result<> greeted = reception_.greet(call, hello); !greeted) {
      clients_.answer(call.client, {.serial = call.request.serial, .body = greeted.error()});
      return;
    }
    std::erase_if(held_, [&](const HeldReply& held) { return held.host == hello.host; });
    held_.push_back({.host = hello.host, .reply = {.serial = call.request.serial, .body = Done{}}});
  }

  void take_report(const std::string& host, Report report) {
    ends_only_step(report) ? begin_unhurried_event() : begin_event();
    has_taken_report_ = true;
    reception_.take_report(host, std::move(report));
  }

  void client_gone(ClientId client, bool was_cut) {
    parked_.withdraw(client);
    orphans_.owner_gone(client, was_cut);
  }

  // A leader that has been frozen learns here that it must say no more, even before the database can tell it.
  [[nodiscard]] bool has_resigned() {
    if (term_ != nullptr && !resigned_ && !term_->is_current())
      resign({.code = Errc::kBusy, .cause = "its lease has ended"});
    return resigned_;
  }

  // The last batch may have been stored after all, so its callers get no answer, and ask the next leader.
  void resign(const Error& why) {
    resigned_ = true;
    store_failure_ = why;
    store_retry_.cancel();
    term_->resign(why);
  }

  void commit() {
    if (begin_commit()) end_commit();
  }

  // While the disk flushes, the loop can take in reports and read calls. But no query may see what is not stored.
  void commit_by_next_turn() {
    if (!begin_commit()) return;
    if (!clients_.has_queries() && ledger_.flush_meanwhile()) {
      request_turn();
    } else {
      end_commit();
    }
  }

  [[nodiscard]] bool begin_commit() {
    end_commit();
    if (has_resigned() || store_failure_) return false;
    core().set_time(current_time());
    ledger_.begin_commit();
    return true;
  }

  void end_commit() {
    if (!ledger_.is_committing()) return;
    Result<cluster::Output> output = ledger_.end_commit();
    if (!output) {
      recover_from(output.error());
      return;
    }
    if (has_resigned()) return;
    follow_credentials(output->changes);
    const std::vector<OwnerRemark> remarks = remarks_for_owners(core(), owners_, output->orders);
    if (is_large(core().inventory())) payloads_.use_second_thread();
    payloads_.remember(std::move(output->changes.payloads));
    // Orders go first, so that a job starts while its sbatch exits.
    send_orders(std::move(output->orders));
    for (HeldReply& held : std::exchange(held_, {})) release(std::move(held));
    for (const auto& [client, text] : remarks)
      clients_.answer(client, {.body = Error{.code = Errc::kBusy, .cause = text}});
    for (Call& call : parked_.wake(output->changes)) clients_.retry(std::move(call));
    spread_news(output->changes);
    if (telemetry_.follow(output->changes)) request_turn();
    orphans_.follow(output->changes);
    pilots_.follow(core(), output->changes);
    postroom_.follow(std::move(output->changes.notices));
    for (const Member& member : output->changes.members) {
      if (member.removed) cut_off(member.name);
    }
  }

  void send_orders(std::vector<cluster::AddressedOrder> orders) {
    for (auto& [host, order] : orders) {
      if (auto* expect = std::get_if<ExpectStep>(&order); expect != nullptr && gateway() != nullptr)
        expect->pass = gateway()->pass_for(expect->step);
      agents_.queue(host, std::move(order));
    }
    agents_.flush();
    payloads_.read_wanted();
  }

  void spread_news(const Changes& changes) {
    newsroom_.follow(changes);
    if (!newsroom_.take_fresh()) return;
    for (Call& call : parked_.wake(Await::kNews)) clients_.retry(std::move(call));
  }

  void follow_credentials(const Changes& changes) {
    const auto is_key = [](const CredentialName& name) { return name.kind == CredentialKind::kSshKey; };
    if (std::exchange(admins_reloaded_, false) || std::ranges::any_of(changes.forgotten_credentials, is_key) ||
        std::ranges::any_of(changes.credentials, is_key, &Credential::name)) {
      access_.update(core(), config_.admins());
    }
    if (changes.forgotten_credentials.empty()) return;
    for (Call& call : parked_.wake(Await::kRevocation)) clients_.retry(std::move(call));
  }

  void cut_off(const std::string& host) {
    if (agents_.has(host)) agents_.drop(host, "it has been removed");
    clients_.close_those_from(host, {.code = Errc::kDenied,
                                     .cause = "Access/permission denied: this host has been removed from the cluster"});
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
      if (gateway() != nullptr) gateway()->mind_certificate(held.host);
    }
  }

  // Nothing of the failed batch has been acknowledged or sent, so going back to the store loses nothing: callers
  // get the error, and agents report again when they reconnect. A database that refuses would refuse any leader.
  void recover_from(const Error& failure) {
    if (term_ != nullptr && failure.code != Errc::kSystem) {
      resign(failure);
      return;
    }
    store_failure_ = failure;
    log("{}", describe(failure));
    agents_.drop_all();
    if (const Result<> restored = ledger_.roll_back(); !restored) {
      if (term_ != nullptr) {
        resign(restored.error());
        return;
      }
      log("stopping, since the store cannot be read either: {}", describe(restored.error()));
      std::_Exit(EXIT_FAILURE);
    }
    for (const HeldReply& held : std::exchange(held_, {})) {
      clients_.answer(held.client, {.serial = held.reply.serial, .body = failure});
    }
    store_retry_.start(kStoreRetryWait, [this] {
      store_failure_.reset();
      // What they changed before they began to wait may have been in that batch.
      for (Call& call : parked_.wake_all()) clients_.retry(std::move(call));
      request_turn();
    });
    orphans_.await_all();
  }

  void set_alarm() {
    std::optional<TimePoint> next = store_failure_ ? std::nullopt : ledger_.next_alarm();
    if (ledger_.is_short_of_space()) next = earliest(next, core().now() + kStoreRetryWait);
    // Age and fading usage reorder the queue with no event.
    if (!core().state().queues().empty()) next = earliest(next, core().now() + kLongestSleep);
    if (!next || (alarm_.running() && *next >= alarm_time_)) return;
    // The timer does not follow steps of the wall clock, so it never sleeps long.
    alarm_time_ = std::min(*next, core().now() + kLongestSleep);
    alarm_.start(alarm_time_ - core().now(), [this] {
      (void)ledger_.check_space();
      if (!core().state().queues().empty()) core().needs_scheduling = true;
      request_turn();
    });
  }

  wire::EventLoop& loop_;
  const Term* term_;  // Null on SQLite.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Ledger ledger_;
  ControllerStatus identity_;
  Clients clients_;
  Agents agents_;
  PayloadReader payloads_{loop_, ledger_.store(), [this] { agents_.resume(); }};
  Telemetry telemetry_;
  AccessKeeper access_;
  LiveConfig config_;
  ParkedCalls parked_;
  Newsroom newsroom_;
  Owners owners_;
  Reception reception_{{.ledger = ledger_,
                        .clients = clients_,
                        .agents = agents_,
                        .access = access_,
                        .telemetry = telemetry_,
                        .newsroom = newsroom_,
                        .config = config_,
                        .identity = identity_,
                        .has_council = term_ != nullptr}};
  std::vector<HeldReply> held_;  // Until the commit.
  bool turn_requested_ = false;
  bool has_taken_report_ = false;  // Since a turn last began.
  TurnSlices slices_;
  bool admins_reloaded_ = false;
  bool resigned_ = false;
  wire::Timer late_turn_;
  wire::Timer history_watch_{loop_};
  wire::Timer alarm_;
  TimePoint alarm_time_;
  Orphans orphans_;
  Retention retention_;
  Postroom postroom_;
  SubmissionTokens tokens_;
  pilots::Fleet pilots_;
  wire::Timer store_retry_;
  std::optional<Error> store_failure_;  // For a moment after a failed commit, only queries are served.
};

}  // namespace

Result<std::unique_ptr<Leader>> Leader::start(wire::EventLoop& loop, const wire::Home& home, Ledger ledger, Fd listener,
                                              ConfigHandler on_reload, const Term* term) {
  auto service =
      std::make_unique<Service>(loop, home, std::move(ledger), std::move(listener), std::move(on_reload), term);
  MUSTER_TRY(service->begin());
  return service;
}

}  // namespace muster::controller
