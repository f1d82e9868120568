#include "controller/candidate.h"

#include "base/files.h"
#include "base/limits.h"
#include "base/log.h"
#include "controller/lease_keeper.h"
#include "controller/lobby.h"
#include "controller/own_files.h"
#include "controller/switchboard.h"
#include "controller/term.h"
#include "model/seat_file.h"
#include "network/leader_finder.h"
#include "network/tcp.h"
#include "wire/socket.h"

namespace muster::controller {
namespace {

// After a start or a failure, a standby that has been waiting goes first.
constexpr Milliseconds kRestForOthers{1000};
constexpr Milliseconds kRestAlone{200};
constexpr std::chrono::hours kLongestUpgrade{2};

class Candidate final : public Controller {
 public:
  Candidate(wire::EventLoop& loop, wire::Home home, Config config, Seat seat, ConfigHandler on_reload,
            Provisions provisions)
      : loop_(loop),
        home_(std::move(home)),
        config_(std::move(config)),
        on_reload_(std::move(on_reload)),
        provisions_(std::move(provisions)),
        council_(loop, std::move(seat), network::load_leadership(home_.leadership()), [this] { spread_news(); }),
        rereading_(loop),
        leaving_(loop) {
    council_.set_configuration(checksum_of(config_));
  }

  // A database that is away is waited for. Anything else that stops it from leading now needs an admin.
  [[nodiscard]] Result<> begin() {
    MUSTER_TRY(council_.own().seat.addresses.empty() ? open_lobby() : open_switchboard());
    const Seat& seat = council_.own().seat;
    keeper_.emplace(loop_,
                    LeaseKeeper::Settings{.open = [open = provisions_.open_lease, config = config_,
                                                   folder = home_.state()] { return open(config, folder); },
                                          .self = {.name = seat.name, .addresses = seat.addresses, .port = seat.port},
                                          .simulated_clock = provisions_.simulated_clock,
                                          .on_finding = [this] { mind_lease(); }},
                    switchboard_ && council_.has_others() ? kRestForOthers : Milliseconds{0});
    mind_lease();
    if (problem_ && problem_->code != Errc::kUnreachable) return std::unexpected(*problem_);
    if (switchboard_) reread_regularly();
    return {};
  }

  void reload_on_signal() override { is_leading() ? leader_->reload_on_signal() : reread(); }

  void adopt(Visitor visitor, wire::FrameStream stream) override {
    if (is_leading()) leader_->adopt(std::move(visitor), std::move(stream));
  }

 private:
  [[nodiscard]] bool is_leading() const { return leader_ && !leaving_.running() && keeper_->holds(term_->epoch); }

  [[nodiscard]] Result<> open_lobby() {
    MUSTER_ASSIGN(Fd listener, wire::listen_for_users(home_.socket()));
    lobby_.emplace(loop_, std::move(listener),
                   Lobby::Handlers{.is_open = [this] { return is_leading(); },
                                   .on_visitor = std::bind_front(&Candidate::adopt, this),
                                   .excuse = [this] { return excuse(); }});
    // That the file is there tells commands to ask again. With standbys, the relay keeps it.
    return path_exists(home_.leadership()) ? Result<>() : network::save_leadership(home_.leadership(), {});
  }

  [[nodiscard]] Result<> open_switchboard() {
    MUSTER_ASSIGN(trust::TlsContext context, load_controller_context(home_));
    MUSTER_ASSIGN(Fd socket, network::listen_on(council_.own().seat.port));
    switchboard_.emplace(loop_, home_, std::move(context), std::move(socket), council_, [this](network::Caller caller) {
      if (is_leading()) {
        leader_->receive(std::move(caller));
      } else {
        caller.answer(network::NotLeading{.known = council_.known(), .why = excuse(caller.certificate.has_value())});
      }
    });
    return {};
  }

  [[nodiscard]] Error excuse(bool in_full = true) const {
    const std::string& name = council_.own().seat.name;
    if (!problem_ || !in_full) {
      return {.code = Errc::kUnreachable,
              .cause = fmt::format("the controller {} is a standby, and the leader does not answer", name),
              .remedy = "check that the leader is up, and that the network lets this host reach its port"};
    }
    return {.code = Errc::kUnreachable,
            .cause = fmt::format("the controller {} cannot use its database: {}", name, problem_->cause),
            .remedy = "running jobs go on, and service resumes by itself once it can"};
  }

  void spread_news() {
    if (switchboard_) switchboard_->spread_news();
    if (leader_) leader_->announce_council();
  }

  void mind_lease() {
    const LeaseKeeper::Finding found = keeper_->finding();
    if (leader_ && !keeper_->holds(term_->epoch)) resign(found.problem.value_or(Error{.cause = "its lease has ended"}));
    if (leader_) return;
    if (found.held != 0 && keeper_->holds(found.held)) {
      const Result<> led = lead(found.held);
      note_problem(led ? std::nullopt : std::optional(led.error()));
      if (!led) leave_office();
    } else if (found.problem || found.other) {
      note_problem(found.problem);
      if (found.other) council_.follow(*found.other);
    }
  }

  void note_problem(std::optional<Error> problem) {
    if (problem && (!problem_ || problem_->cause != problem->cause)) log("cannot lead: {}", describe(*problem));
    council_.set_ready(!problem);
    problem_ = std::move(problem);
  }

  // Machines are told before the load, so that they leave the old leader and are waiting when that is done.
  [[nodiscard]] Result<> lead(store::Epoch epoch) {
    if (switchboard_) reread();
    council_.take_office(epoch);
    term_.emplace(Term{.epoch = epoch,
                       .council = council_,
                       .switchboard = switchboard_ ? &*switchboard_ : nullptr,
                       .is_current = [this, epoch] { return keeper_->holds(epoch); },
                       .resign = [this](const Error& why) { resign(why); }});
    keeper_->expect_work(kLongestUpgrade);  // Or the controllers would take turns to begin it anew.
    MUSTER_ASSIGN(auto store, provisions_.open_store(config_, home_.state(), epoch));
    keeper_->expect_work(Milliseconds{0});
    MUSTER_ASSIGN(Ledger ledger, Ledger::open(std::move(store), home_.state(), config_));
    const auto follow_reload = [this](const Config& latest) {
      put_in_force(latest);
      return on_reload_(latest);
    };
    MUSTER_ASSIGN(leader_, Leader::start(loop_, home_, std::move(ledger), Fd(), follow_reload, &*term_));
    log("leading, in epoch {}", epoch);
    if (lobby_) lobby_->let_in();
    return {};
  }

  // Nothing that the store lacks has been acknowledged or sent, so nothing is lost with the leader's memory. Its
  // connections close, and commands and agents go to whoever leads next.
  void resign(const Error& why) {
    if (leaving_.running()) return;
    log("no longer leading: {}", why.cause);
    if (why.code == Errc::kUnreachable) problem_ = why;
    leaving_.start(Milliseconds{0}, [this] { leave_office(); });
  }

  void leave_office() {
    leader_.reset();
    council_.leave_office();
    keeper_->resign(council_.has_others() ? kRestForOthers : kRestAlone);
  }

  void put_in_force(Config config) {
    config_ = std::move(config);
    council_.set_configuration(checksum_of(config_));
  }

  void reread_regularly() {
    if (!leader_) reread();
    rereading_.start(Council::kReportInterval, [this] { reread_regularly(); });
  }

  // A standby would lead with its file as that is now, or else with the last that it could use.
  void reread() {
    std::string text = read_file(home_.config(), limits::kConfigBytes).value_or("");
    if (std::exchange(text_checksum_, std::hash<std::string>()(text)) == std::hash<std::string>()(text)) return;
    Result<Config> fresh = load_own_config(home_);
    if (!fresh) {
      log("the old configuration is kept: {}", describe(fresh.error()));
    } else if (fresh->postgresql != config_.postgresql || fresh->network.has_value() != config_.network.has_value()) {
      log("the old configuration is kept: a change to [store] or [network] needs a restart");
    } else {
      put_in_force(*std::move(fresh));
    }
  }

  wire::EventLoop& loop_;
  wire::Home home_;
  Config config_;
  std::size_t text_checksum_ = 0;  // Of the file, when it was last looked at.
  ConfigHandler on_reload_;
  Provisions provisions_;
  Council council_;
  std::optional<Error> problem_;  // Why it cannot lead.
  std::optional<Lobby> lobby_;
  std::optional<Switchboard> switchboard_;
  std::optional<LeaseKeeper> keeper_;
  std::optional<Term> term_;
  std::unique_ptr<Leader> leader_;
  wire::Timer rereading_;
  wire::Timer leaving_;
};

}  // namespace

Result<std::unique_ptr<Controller>> start_candidate(wire::EventLoop& loop, const wire::Home& home, Config config,
                                                    Controller::ConfigHandler on_reload, Provisions provisions) {
  MUSTER_ASSIGN(Seat seat, load_own_seat(home, config));
  auto candidate = std::make_unique<Candidate>(loop, home, std::move(config), std::move(seat), std::move(on_reload),
                                               std::move(provisions));
  MUSTER_TRY(candidate->begin());
  return candidate;
}

}  // namespace muster::controller
