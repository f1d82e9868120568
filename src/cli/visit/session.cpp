#include "cli/visit/session.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/step/attach.h"
#include "cli/step/end_watch.h"
#include "cli/visit/escape_keys.h"

namespace muster::cli {
namespace {

constexpr Milliseconds kVisitGlance{100};
constexpr Seconds kUnremarkedAbsence{3};
constexpr int kInputBytes = 262'144;

bool ends_visit(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT; }

class VisitSession {
 public:
  VisitSession(const Entrance& entrance, const VisitPlan& plan, const SignalInbox& signals,
               std::vector<HostLink> links);
  [[nodiscard]] Result<ExitStatus> run();

 private:
  using Clock = std::chrono::steady_clock;

  struct Host {
    HostLink link;
    bool finished = false;
    bool taking_input = false;
    std::optional<Clock::time_point> away_since;
    bool missed = false;  // The user has been told.
  };

  void wait_for_events();
  void receive(Host& host, wire::ToSrun message);
  void mind_absence(Host& host);
  void lose(Host& host, Error why);
  void read_input();
  void send_input();
  void heed(int signal);
  void broadcast(const wire::FromSrun& message);

  const Entrance& entrance_;
  const VisitPlan& plan_;
  const SignalInbox& signals_;
  std::vector<Host> hosts_;
  EndWatch end_;
  OutputQueue output_;
  std::vector<char> block_;
  std::optional<std::string> unsent_input_;  // Empty for its end.
  std::optional<EscapeKeys> escape_;
  ExitStatus worst_;
  std::optional<Error> error_;
  std::optional<int> ended_by_;
  bool input_open_ = true;
};

VisitSession::VisitSession(const Entrance& entrance, const VisitPlan& plan, const SignalInbox& signals,
                           std::vector<HostLink> links)
    : entrance_(entrance), plan_(plan), signals_(signals), end_(entrance.job) {
  for (HostLink& link : links) hosts_.push_back({.link = std::move(link)});
  if (plan.raw && window_size()) escape_.emplace();
  broadcast(plan.request);
}

Result<ExitStatus> VisitSession::run() {
  std::optional<RawMode> raw_mode;
  if (plan_.raw) raw_mode.emplace();
  bool shaped_last = !plan_.shape;
  while (!ended_by_) {
    if (std::ranges::all_of(hosts_, &Host::finished)) {
      if (!std::exchange(shaped_last, true)) plan_.shape({}, output_);
      if (output_.empty()) break;
    }
    wait_for_events();
    if (const Result<> written = output_.write_some(); !written) {
      if (written.error().code != Errc::kEnded) return std::unexpected(written.error());
      ended_by_ = SIGPIPE;
    }
  }
  if (ended_by_) return ExitStatus{.signal = *ended_by_};
  if (error_) return std::unexpected(*error_);
  return worst_;
}

void VisitSession::wait_for_events() {
  enum Slot : std::uint8_t { kSignals, kInput, kOutput, kFirstHost };
  // Keys are read even while the job takes none, for the sake of the escape.
  const bool wants_input = input_open_ && (!unsent_input_ || (escape_ && unsent_input_->size() < kInputBytes));
  const bool barred = wants_input && in_background_of(STDIN_FILENO);
  std::vector<pollfd> wanted{{.fd = signals_.fd(), .events = POLLIN},
                             {.fd = wants_input && !barred ? STDIN_FILENO : -1, .events = POLLIN},
                             {.fd = output_.blocked_on(), .events = POLLOUT}};
  for (const Host& host : hosts_) wanted.push_back(host.link.wanted(!output_.full()));
  const bool timed =
      barred || std::ranges::any_of(hosts_, [&](const Host& host) { return host.link.needs_glances(!output_.full()); });
  if (::poll(wanted.data(), wanted.size(), timed ? static_cast<int>(kVisitGlance.count()) : -1) < 0) return;

  for (std::size_t slot = kFirstHost; Host & host : hosts_) {
    host.link.exchange(wanted[slot++], [&](wire::ToSrun message) {
      if (!host.finished) receive(host, std::move(message));
    });
    mind_absence(host);
    if (host.finished) host.link.close();
  }
  if (wanted[kInput].revents != 0) read_input();
  send_input();
  if (wanted[kSignals].revents == 0) return;
  while (const std::optional<int> signal = signals_.take()) heed(*signal);
}

void VisitSession::receive(Host& host, wire::ToSrun message) {
  const auto show = [&](wire::Output& output) {
    plan_.shape ? plan_.shape(output, output_)
                : output_.push(output.is_error ? STDERR_FILENO : STDOUT_FILENO, std::move(output.bytes));
  };
  const auto note_exit = [&](wire::TaskExited& task) {
    worst_ = worse_of(worst_, task.exit);
    if (!task.problem.empty() && !error_) error_ = Error{.code = Errc::kEnded, .cause = std::move(task.problem)};
  };
  std::visit(Overloaded{show, note_exit, [&](wire::InputTaken&) { host.taking_input = false; },
                        [&](wire::TasksFinished&) { host.finished = true; },
                        [&](Error& error) { lose(host, std::move(error)); }, [](auto&) {}},
             message);
}

// While a daemon on the way restarts, the visit only pauses.
void VisitSession::mind_absence(Host& host) {
  if (!host.link.is_away() || host.finished) {
    host.away_since.reset();
    host.missed = false;
    return;
  }
  if (!host.away_since) host.away_since = Clock::now();
  const auto absence = Clock::now() - *host.away_since;
  if (absence >= kUnremarkedAbsence && end_.has_ended()) {
    lose(host, {.code = Errc::kEnded, .cause = "the job has ended"});
  } else if (absence >= entrance_.patience) {
    lose(host, {.code = Errc::kUnreachable,
                .cause = fmt::format("{} cannot be reached: {}", host.link.host(), host.link.why_away()),
                .remedy = "`muster hosts` shows its state"});
  } else if (absence >= kUnremarkedAbsence && escape_ && !std::exchange(host.missed, true)) {
    output_.push(STDERR_FILENO, fmt::format("\r\n{}: waiting for {}, which cannot be reached; Enter ~ . hangs up\r\n",
                                            command_name(), host.link.host()));
  }
}

void VisitSession::lose(Host& host, Error why) {
  host.finished = true;
  if (!error_) error_ = std::move(why);
}

void VisitSession::read_input() {
  block_.resize(std::max<std::size_t>(block_.size(), 65'536));
  const ssize_t count = ::read(STDIN_FILENO, block_.data(), block_.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR || in_background_of(STDIN_FILENO))) return;
  input_open_ = count > 0;
  // A terminal has no other way to say that its input has ended.
  const std::string_view end = plan_.request.terminal ? "\x04" : "";
  const std::string_view bytes = input_open_ ? std::string_view(block_.data(), count) : end;
  if (!escape_) {
    unsent_input_ = bytes;
  } else if (const std::string keys = escape_->filter(bytes); !keys.empty()) {
    unsent_input_ = unsent_input_.value_or("") + keys;
  }
  if (escape_ && escape_->hung_up()) ended_by_ = SIGHUP;
  // Each piece waits for an answer, so a stream that fills its pipe goes on in larger ones.
  if (std::cmp_equal(count, block_.size()) && block_.size() < kInputBytes) {
    block_.resize(kInputBytes);
    ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 2 * kInputBytes);
  }
}

void VisitSession::send_input() {
  if (!unsent_input_ ||
      std::ranges::any_of(hosts_, [](const Host& host) { return host.taking_input && !host.finished; }))
    return;
  for (Host& host : hosts_) host.taking_input = true;
  broadcast(wire::Input{*std::exchange(unsent_input_, std::nullopt)});
}

void VisitSession::heed(int signal) {
  if (ends_visit(signal)) ended_by_ = signal;
  if (const auto size = window_size(); signal == SIGWINCH && size && plan_.request.terminal) broadcast(*size);
}

void VisitSession::broadcast(const wire::FromSrun& message) {
  const std::string bytes = wire::encode(message);
  for (Host& host : hosts_) {
    if (!host.finished) host.link.send(bytes);
  }
}

}  // namespace

Result<ExitStatus> run_visit(const Entrance& entrance, const VisitPlan& plan) {
  const SignalInbox signals;
  const wire::AttachStep call{.attempt = entrance.job.key(), .pass = entrance.pass, .visit_id = entrance.visit_id};
  std::vector<HostLink> links;
  links.reserve(entrance.doorways.size());
  for (const Doorway& doorway : entrance.doorways) links.emplace_back(doorway, call);
  std::optional<int> ended_by;
  const Result<> attached = attach_links(links, fmt::format("Entering {}", job_in_words(entrance.job)), [&] {
    while (const std::optional<int> signal = signals.take()) {
      if (ends_visit(*signal)) ended_by = signal;
    }
    return ended_by.has_value();
  });
  if (ended_by) return ExitStatus{.signal = *ended_by};
  MUSTER_TRY(attached);
  Result<ExitStatus> exit = VisitSession(entrance, plan, signals, std::move(links)).run();
  if (!exit) return fail_within(job_in_words(entrance.job), std::move(exit).error());
  return exit;
}

Result<Entrance> ask_to_enter(const EnterJob& request) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  return client.call(request);
}

std::string job_in_words(const Job& job) {
  return fmt::format("job {} ({})", display_id(job), printable(job.spec->name));
}

}  // namespace muster::cli
