#include "cli/step/run_step.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/overloaded.h"
#include "cli/common/command.h"
#include "cli/step/attach.h"
#include "cli/step/end_watch.h"
#include "cli/step/local_streams.h"
#include "cli/step/mpi_hub.h"
#include "cli/step/step_plan.h"
#include "cli/step/task_ledger.h"

namespace muster::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

constexpr Milliseconds kGlance{100};  // For the deadlines below, and for a return to the foreground.
constexpr Seconds kSecondInterrupt{1};
constexpr Seconds kLastOutputPatience{2};
constexpr Seconds kQuietAbsence{5};  // Of a host on another machine, as while a daemon restarts.
constexpr Seconds kFarewellPatience{15};
constexpr Seconds kFinalizeInFlight{2};  // Word of a rank's exit may overtake that of its MPI_Finalize.

bool passed(Deadline deadline) { return deadline && Clock::now() >= *deadline; }
bool ends_srun(int signal) { return signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT; }

class StepSession {
 public:
  StepSession(const StepCreated& created, const StepOptions& options, StepPlan plan, const SignalInbox& signals,
              std::vector<HostLink> links);
  [[nodiscard]] Result<ExitStatus> run();

 private:
  struct Host {
    HostLink link;
    bool finished = false;
    bool taking_input = false;
    Deadline missed_from;
    bool missed = false;  // The user has been told.
  };

  void wait_for_events();
  void mind_absence(Host& host);
  void receive(Host& host, wire::ToSrun message);
  void task_exited(const Host& host, const wire::TaskExited& task);
  void take_from_mpi(const Host& host, wire::MpiMessage message);
  void mind_deserters();
  void terminate();
  void lose(Host& host, const Error& error);
  [[nodiscard]] bool wants_input() const;
  void read_input();
  void write_output();
  void heed(int signal);
  void interrupt();
  void abort();
  void check_deadlines();
  void broadcast(const wire::FromSrun& message);
  void tell_failures();
  void tell_states();
  void tell(std::string_view text) const;

  const StepOptions& options_;
  std::string name_;
  StepPlan plan_;
  const SignalInbox& signals_;
  std::vector<Host> hosts_;
  EndWatch end_;
  TaskLedger tasks_;
  MpiHub mpi_;
  OutputQueue output_;
  std::optional<RawMode> raw_mode_;
  std::optional<Error> error_;
  bool input_open_;
  bool stopping_ = false;
  bool interrupted_ = false;
  bool uses_mpi_ = false;
  bool saving_ = false;
  Deadline tell_at_;
  Deadline stragglers_until_;
  Deadline deserters_until_;
  Deadline interrupt_until_;
  Deadline output_until_;
  Deadline farewell_until_;
};

StepSession::StepSession(const StepCreated& created, const StepOptions& options, StepPlan plan,
                         const SignalInbox& signals, std::vector<HostLink> links)
    : options_(options),
      name_(fmt::format("StepId={}.{}", created.job.id, created.step.id)),
      plan_(std::move(plan)),
      signals_(signals),
      end_(created.step),
      tasks_(created.step, options.torch),
      mpi_(created.step),
      input_open_(plan_.request.input.kind == wire::Route::Kind::kSrun) {
  if (plan_.request.terminal) raw_mode_.emplace();
  plan_.request.meeting_port = links.front().meeting_port();
  for (std::size_t i = 0; i < links.size(); ++i) {
    plan_.request.commands = std::move(plan_.commands[i]);
    links[i].send(wire::encode(wire::FromSrun(plan_.request)));
    hosts_.push_back({.link = std::move(links[i])});
  }
}

Result<ExitStatus> StepSession::run() {
  while (true) {
    if (output_.empty()) {
      for (Host& host : hosts_) {
        if (host.finished) host.link.hang_up();
      }
      if (std::ranges::all_of(hosts_, &HostLink::closed, &Host::link) || passed(farewell_until_)) break;
      if (!farewell_until_ && std::ranges::all_of(hosts_, &Host::finished))
        farewell_until_ = Clock::now() + kFarewellPatience;
    }
    wait_for_events();
    write_output();
    check_deadlines();
  }
  raw_mode_.reset();
  tell_failures();
  if (const std::optional<std::string> first = tasks_.first_failure()) report({.cause = *first});
  if (error_) return std::unexpected(*error_);
  return tasks_.worst();
}

void StepSession::wait_for_events() {
  enum Slot { kSignals, kInput, kOutput, kFirstHost };
  const int input = plan_.streams[STDIN_FILENO];
  const bool barred = wants_input() && in_background_of(input);
  std::vector<pollfd> wanted{{.fd = signals_.fd(), .events = POLLIN},
                             {.fd = wants_input() && !barred ? input : -1, .events = POLLIN},
                             {.fd = output_.blocked_on(), .events = POLLOUT}};
  for (const Host& host : hosts_) wanted.push_back(host.link.wanted(!output_.full()));
  const bool timed =
      barred || tell_at_ || stragglers_until_ || deserters_until_ || output_until_ || farewell_until_ ||
      std::ranges::any_of(hosts_, [&](const Host& host) { return host.link.needs_glances(!output_.full()); });
  if (::poll(wanted.data(), wanted.size(), timed ? static_cast<int>(kGlance.count()) : -1) < 0) return;

  // Hosts first: word that the job is being stopped changes what a TERM means.
  for (std::size_t slot = kFirstHost; Host & host : hosts_) {
    host.link.exchange(wanted[slot++], [&](wire::ToSrun message) {
      if (!host.finished) receive(host, std::move(message));
    });
    mind_absence(host);
  }
  if (wanted[kInput].revents != 0) read_input();
  if (wanted[kSignals].revents == 0) return;
  while (const std::optional<int> signal = signals_.take()) heed(*signal);
}

// A host is waited for until the controller gives it up.
void StepSession::mind_absence(Host& host) {
  if (!host.link.is_away() || host.finished) {
    host.missed_from.reset();
    if (!host.link.is_away() && std::exchange(host.missed, false)) tell(fmt::format("{} is back", host.link.host()));
    return;
  }
  if (!host.missed_from) host.missed_from = Clock::now() + kQuietAbsence;
  if (passed(output_until_) || (passed(host.missed_from) && end_.has_ended())) {
    lose(host, {.cause = host.link.why_away()});
  } else if (passed(host.missed_from) && !std::exchange(host.missed, true)) {
    tell(fmt::format("waiting for {}, which cannot be reached: {}", host.link.host(), host.link.why_away()));
  }
}

void StepSession::receive(Host& host, wire::ToSrun message) {
  std::visit(
      Overloaded{[&](wire::Output& output) {
                   output_.push(plan_.streams[output.is_error ? STDERR_FILENO : STDOUT_FILENO],
                                std::move(output.bytes));
                 },
                 [&](wire::TaskExited& task) { task_exited(host, task); },
                 [&](wire::MpiMessage& news) { take_from_mpi(host, std::move(news)); },
                 [&](wire::InputTaken&) { host.taking_input = false; },
                 [&](wire::TasksStopping&) {
                   if (!std::exchange(stopping_, true)) tell("Job step aborted: waiting for its tasks to end");
                 },
                 [&](wire::TasksSaving&) { saving_ = true; }, [&](wire::TasksFinished&) { host.finished = true; },
                 [&](Error& error) { lose(host, error); }, [](auto&) {}},
      message);
}

void StepSession::task_exited(const Host& host, const wire::TaskExited& task) {
  if (!stopping_ && !saving_ && !interrupted_ && !output_until_) tasks_.note_if_first_failure(task);
  tasks_.note_exit(host.link.host(), task);
  // Tasks that fail together get one line.
  if (tasks_.has_untold_failures() && !tell_at_) tell_at_ = Clock::now() + kGlance;
  if (stopping_ || saving_ || tasks_.all_exited()) return;
  mind_deserters();
  if (plan_.request.terminal && task.rank == 0) input_open_ = false;
  if (options_.wait > Seconds(0) && !stragglers_until_) stragglers_until_ = Clock::now() + *options_.wait;
  // The others would wait for ever for a task that never started, or for a rank of theirs.
  if (!task.problem.empty() || ((options_.kill_on_bad_exit || uses_mpi_) && !task.exit.succeeded())) terminate();
}

void StepSession::take_from_mpi(const Host& host, wire::MpiMessage message) {
  uses_mpi_ = true;
  const bool aborted = message.kind == wire::MpiMessage::Kind::kAborted && !message.ranks.empty();
  if (aborted && !stopping_) tasks_.note_abort(message.ranks.front(), message.status);
  if (aborted || (!saving_ && !tasks_.worst().succeeded())) terminate();
  if (message.kind == wire::MpiMessage::Kind::kLeft && !message.ranks.empty())
    tasks_.note_finalize(message.ranks.front());
  if (message.kind == wire::MpiMessage::Kind::kJoined) mind_deserters();
  const MpiHub::Delivery delivery = mpi_.route(static_cast<std::uint32_t>(&host - hosts_.data()), std::move(message));
  const std::string bytes = wire::encode(wire::FromSrun(delivery.message));
  for (const std::uint32_t node : delivery.nodes) {
    if (!hosts_[node].finished) hosts_[node].link.send(bytes);
  }
}

void StepSession::mind_deserters() {
  if (uses_mpi_ && !deserters_until_ && tasks_.has_deserter()) deserters_until_ = Clock::now() + kFinalizeInFlight;
}

void StepSession::terminate() {
  if (std::exchange(stopping_, true)) return;
  tell_failures();
  tell(fmt::format("Terminating {}", name_));
  broadcast(wire::EndTasks{.gently = true});
}

void StepSession::lose(Host& host, const Error& error) {
  host.finished = true;
  host.missed = false;
  host.link.close();
  if (error_) return;
  error_ = Error{.code = Errc::kSystem,
                 .cause = fmt::format("{} was lost on {}: {}", name_, host.link.host(), error.cause),
                 .remedy = "`sacct` shows what became of the job"};
  abort();
}

bool StepSession::wants_input() const {
  return input_open_ &&
         std::ranges::none_of(hosts_, [](const Host& host) { return host.taking_input && !host.finished; });
}

void StepSession::read_input() {
  const int input = plan_.streams[STDIN_FILENO];
  std::string bytes(65'536, '\0');
  const ssize_t count = ::read(input, bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR || in_background_of(input))) return;
  bytes.resize(std::max<ssize_t>(count, 0));
  input_open_ = !bytes.empty();
  for (Host& host : hosts_) host.taking_input = true;
  broadcast(wire::Input{std::move(bytes)});
}

void StepSession::write_output() {
  if (const Result<> written = output_.write_some(); !written) {
    if (written.error().code != Errc::kEnded && !error_) error_ = written.error();
    abort();
  }
}

void StepSession::heed(int signal) {
  if (signal == SIGINT) {
    interrupt();
  } else if (ends_srun(signal)) {
    if (!stopping_) tell("forcing job termination");
    abort();
  } else if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM) {
    broadcast(wire::SignalTasks{signal});
  } else if (const auto size = window_size(); signal == SIGWINCH && size && plan_.request.terminal) {
    broadcast(*size);
  }
}

// The first only shows how the tasks are doing; another soon after reaches them, and a third kills them.
void StepSession::interrupt() {
  const bool again = interrupt_until_ && !passed(interrupt_until_);
  interrupt_until_ = Clock::now() + kSecondInterrupt;
  if (options_.quit_on_interrupt || (again && interrupted_)) {
    tell("forcing job termination");
    abort();
  } else if (again || options_.disable_status) {
    interrupted_ = true;
    tell(fmt::format("sending Ctrl-C to {}", name_));
    broadcast(wire::SignalTasks{SIGINT});
  } else {
    tell("interrupt (one more within 1 sec to abort)");
    tell_states();
  }
}

void StepSession::abort() {
  if (output_until_) return;
  output_until_ = Clock::now() + kLastOutputPatience;
  broadcast(wire::EndTasks{});
}

void StepSession::check_deadlines() {
  if (passed(output_until_)) output_.discard();
  if (passed(tell_at_) && output_.empty()) tell_failures();
  if (passed(deserters_until_) && !output_.full()) {
    deserters_until_.reset();
    if (!stopping_ && !saving_ && !tasks_.all_exited() && tasks_.blame_deserter()) terminate();
  }
  if (passed(stragglers_until_)) {
    stragglers_until_.reset();
    if (tasks_.all_exited() || std::exchange(stopping_, true)) return;
    tell(fmt::format("First task exited {}s ago", options_.wait->count()));
    tell_states();
    broadcast(wire::EndTasks{});
  }
}

void StepSession::broadcast(const wire::FromSrun& message) {
  const std::string bytes = wire::encode(message);
  for (Host& host : hosts_) {
    if (!host.finished) host.link.send(bytes);
  }
}

void StepSession::tell_failures() {
  tell_at_.reset();
  if (raw_mode_) return;
  for (const std::string& line : tasks_.tell_failures()) report({.cause = line});
}

void StepSession::tell_states() {
  for (const std::string& line : tasks_.describe_states()) tell(fmt::format("{} {}", name_, line));
}

void StepSession::tell(std::string_view text) const {
  if (!options_.quiet && !raw_mode_) note(text);
}

}  // namespace

Result<ExitStatus> run_step(const StepCreated& created, const StepOptions& options) {
  const SignalInbox signals;
  std::optional<int> ended_by;
  Result<std::vector<HostLink>> links = attach_to_hosts(created, [&] {
    while (const std::optional<int> signal = signals.take()) {
      if (signal == SIGINT || ends_srun(*signal)) ended_by = signal;
    }
    return ended_by.has_value();
  });
  if (ended_by) return ExitStatus{.signal = *ended_by};
  if (!links) return std::unexpected(links.error());
  // After attaching, so that the hosts learn at once if this fails.
  MUSTER_ASSIGN(StepPlan plan, plan_step(created, options));
  return StepSession(created, options, std::move(plan), signals, *std::move(links)).run();
}

}  // namespace muster::cli
