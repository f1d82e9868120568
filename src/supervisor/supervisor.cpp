#include "supervisor/supervisor.h"

#include <algorithm>
#include <csignal>
#include <map>

#include <fmt/core.h>

#include "base/overloaded.h"
#include "supervisor/batch_script.h"
#include "supervisor/site_setup.h"
#include "supervisor/step_run.h"
#include "supervisor/stop_file.h"
#include "supervisor/visits.h"
#include "wire/socket.h"

namespace muster::supervisor {
namespace {

// A frozen process cannot act on its STOP, so the freeze comes this much later.
constexpr Milliseconds kFreezeDelay{500};

class Supervisor {
 public:
  Supervisor(wire::EventLoop& loop, launch::Record record, launch::Assignment assignment, int listener);

 private:
  enum class Stage : std::uint8_t {
    kUnrecorded,
    kPreparing,  // The scratch folder and the prolog. Nothing interrupts these but their time limit.
    kPrepared,   // The job is yet to start, and never will if it is being stopped.
    kRunning,
    kCleaning,
  };

  void begin();
  void inherit();
  void prepared(const std::string& fault);
  void start_job();
  void start_script();
  [[nodiscard]] Result<BatchScript> try_script();
  void answer_agent(int listener);
  void receive(std::string_view bytes);
  void attach(const wire::AttachStep& call, Fd connection);
  void expect(ExpectStep order);
  void foretell(const ForetellStop& order);
  void stop(const Stop& order);
  void send_signal(const SendSignal& order);
  void set_suspended(bool suspended);
  void tell_script_and_steps(const std::string& lines);
  void tell_once(const std::string& lines);
  [[nodiscard]] Result<> repair_limits();
  void reap();
  void kill_everything();
  [[nodiscard]] bool may_linger() const;
  void advance();
  void clean_up();
  void finish();
  [[nodiscard]] bool has_result() const {
    return context_.assignment.launch.payload && end_.fate != AttemptFate::kLost;
  }
  void report_result();
  void note_fault(const std::string& fault);
  void signal_job(int signal);

  [[nodiscard]] StepRun* open_step(StepId id);
  void report(const launch::News& news);

  launch::Record record_;
  JobContext context_;
  AttemptEnded end_;
  Stage stage_ = Stage::kUnrecorded;
  SiteSetup setup_;
  std::optional<BatchScript> script_;
  std::map<StepId, StepRun> steps_;
  Visits visits_;
  bool preempted_ = false;    // The job has been told so. The order comes again with each new connection.
  bool resizing_ = false;     // The same.
  bool saving_work_ = false;  // What the script has started keeps its time until KILL, even once the script has gone.

  wire::SignalWatch signals_;
  wire::Watch listener_;
  std::optional<wire::Channel> agent_;
  wire::Backoff retries_;
  wire::Timer kill_timer_;
  wire::Timer freeze_timer_;
};

Supervisor::Supervisor(wire::EventLoop& loop, launch::Record record, launch::Assignment assignment, int listener)
    : record_(std::move(record)),
      context_(loop, std::move(assignment)),
      end_{.attempt = context_.job().key()},
      setup_(context_),
      visits_(context_, [this] { advance(); }),
      // The other two are only kept from ending this process: a failed write says as much.
      signals_(loop, {SIGCHLD, SIGPIPE, SIGXFSZ}, [this](int) { reap(); }),
      listener_(loop, listener),
      retries_(loop, Milliseconds(1), Seconds(1)),
      kill_timer_(loop),
      freeze_timer_(loop) {
  if (record_.progress() == launch::Progress::kAssigned) {
    begin();
  } else {
    inherit();
  }
  listener_.on_readable([this, listener] { answer_agent(listener); });
}

void Supervisor::begin() {
  const JobSetup& setup = context_.assignment.launch.setup;
  const bool gated = !setup.prolog.empty() || !setup.scratch.empty();
  if (gated && !context_.gate.writer) context_.gate = launch::make_pipe(::geteuid()).value_or(launch::Pipe{});
  if ((gated && !context_.gate.writer) || !record_.mark_started()) {
    retries_.retry([this] { begin(); });
    return;
  }
  stage_ = Stage::kPreparing;
  if (const Result<> confined = context_.confine(); !confined) {
    prepared(launch::explain_unconfined(describe(confined.error())));
  } else {
    setup_.prepare([this](const std::string& fault) { prepared(fault); });
  }
}

// The attempt's first supervisor has died, and the agent has killed what it left. Only the clean-up is owed.
void Supervisor::inherit() {
  end_.fate = AttemptFate::kLost;
  end_.problem = launch::kSupervisorLost;
  if (record_.progress() == launch::Progress::kCleaning) end_ = record_.end().value_or(end_);
  kill_everything();
  advance();
}

void Supervisor::prepared(const std::string& fault) {
  stage_ = Stage::kPrepared;
  if (!fault.empty()) {
    note_fault(fault);
    end_.fate = AttemptFate::kLost;
    end_.problem = context_.prolog_fault = fault;
    kill_everything();
  }
  if (!context_.suspended) start_job();
  advance();
}

void Supervisor::start_job() {
  if (context_.stopping || context_.killing) return;
  stage_ = Stage::kRunning;
  context_.gate = {};
  visits_.open();
  start_script();
}

void Supervisor::start_script() {
  if (context_.assignment.launch.payload) {
    Result<BatchScript> script = try_script();
    if (!script && script.error().code == Errc::kBusy) {
      retries_.retry([this] { start_script(); });
      return;
    }
    if (script) {
      script_.emplace(*std::move(script));
    } else {
      end_.fate = AttemptFate::kLost;  // The fault is this host's, so the job may do better elsewhere.
      end_.problem = describe(script.error());
      kill_everything();
    }
  }
  advance();
}

// The daemon may have stopped during the prolog, and only the next one can bring cgroup2's controllers back.
Result<BatchScript> Supervisor::try_script() {
  if (const Result<> limited = repair_limits(); !limited) {
    return fail(agent_ ? Errc::kSystem : Errc::kBusy, launch::explain_unconfined(describe(limited.error())));
  }
  return BatchScript::start(context_);
}

void Supervisor::answer_agent(int listener) {
  Fd connection = wire::accept_from(listener);
  if (!connection) return;
  wire::FrameStream stream(std::move(connection));
  stream.accept_descriptors();
  agent_.emplace(context_.loop, std::move(stream),
                 wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                                         .on_close = [this](const Error&) { agent_.reset(); }});
  (void)repair_limits();  // Whatever starts later tries again, and fails if this does.
  for (const StepEnded& step : end_.steps) report(step);
  report_result();
  // Only to the first agent: for a later one it would be out of date.
  if (!std::exchange(context_.assignment.identity, context_.identity)) report(context_.identity);
}

void Supervisor::receive(std::string_view bytes) {
  launch::Instruction instruction = launch::decode_instruction(bytes).value_or(std::monostate());
  std::visit(Overloaded{[&](ExpectStep& order) { expect(std::move(order)); },
                        [&](wire::AttachStep& call) { attach(call, agent_->stream().take_descriptor()); },
                        [&](ExpectVisit& order) { visits_.expect(order); },
                        [&](wire::AdoptLogin& request) { visits_.adopt(request, agent_->stream().take_descriptor()); },
                        [&](Stop& order) { stop(order); }, [&](SendSignal& order) { send_signal(order); },
                        [&](SetSuspended& order) {
                          if (order.suspended != context_.suspended) set_suspended(order.suspended);
                        },
                        [&](Notify& order) { tell_script_and_steps(context_.remark(order.text)); },
                        [&](ForetellStop& order) { foretell(order); }, [](const auto&) {}},
             instruction);
  advance();
}

// Null for a step that has ended.
StepRun* Supervisor::open_step(StepId id) {
  if (std::ranges::find(end_.steps, id, &StepEnded::step) != end_.steps.end()) return nullptr;
  const auto on_over = [this] { context_.loop.post([this] { advance(); }); };
  return &steps_.try_emplace(id, context_, id, on_over).first->second;
}

void Supervisor::attach(const wire::AttachStep& call, Fd connection) {
  if (!connection) return;
  if (call.visit_id != 0) {
    visits_.attach(call, std::move(connection));
    return;
  }
  // A job that is ending starts no step, but the srun of one that runs may come back for the last of its output.
  const bool too_late = (context_.stopping || context_.killing) && !steps_.contains(call.step);
  StepRun* step = too_late ? nullptr : open_step(call.step);
  if (step) {
    step->attach(call, std::move(connection));
  } else {
    const Error fault{.code = Errc::kEnded, .cause = context_.prolog_fault};
    wire::turn_away(std::move(connection), fault.cause.empty() ? wire::step_has_ended() : fault);
  }
}

void Supervisor::expect(ExpectStep order) {
  StepRun* run = open_step(order.step.id);
  if (!run) return;
  run->expect(std::move(order));
  if (context_.stopping || context_.killing) run->announce_stop(StopCause::kFinished);
}

void Supervisor::foretell(const ForetellStop& order) {
  if (context_.stopping || context_.killing || preempted_) return;
  preempted_ = order.cause == StopCause::kPreempted;
  write_stop_file(context_.assignment.stop_path,
                  {.cause = order.cause, .foretold = true, .left = order.left, .detail = order.detail});
  for (auto& [id, step] : steps_) {
    if (order.cause != StopCause::kTimeLimit) step.announce_saving();
  }
  if (order.cause == StopCause::kResized && !std::exchange(resizing_, true))
    tell_once(context_.remark(fmt::format("{}; KILL follows in {} s", order.detail, order.left.count())));
  if (!preempted_) return;
  tell_once(context_.preemption_warning(order.left) +
            context_.remark(fmt::format("{}; TERM follows in {} s", order.detail, order.left.count())));
}

void Supervisor::stop(const Stop& order) {
  if (order.step && order.step != StepId::kBatch) {
    if (const auto found = steps_.find(*order.step); found != steps_.end()) {
      found->second.announce_stop(order.cause);
      found->second.kill();
    }
    return;
  }
  if (order.cause == StopCause::kStale) kill_everything();
  if (context_.killing || std::exchange(context_.stopping, true)) return;
  retries_.reset();  // A script that has not started never will.
  const Seconds wait = order.wait.value_or(context_.assignment.launch.kill_wait);
  write_stop_file(context_.assignment.stop_path, {.cause = order.cause, .left = wait, .detail = order.detail});
  if (script_) script_->announce(context_.stop_notice(std::nullopt, order.cause));
  visits_.announce(context_.stop_notice(std::nullopt, order.cause));
  for (auto& [id, step] : steps_) step.announce_stop(order.cause);
  if (!order.detail.empty() && !(resizing_ && order.cause == StopCause::kResized))
    tell_once(context_.remark(fmt::format("{}; KILL follows in {} s", order.detail, wait.count())));
  if (!script_ && steps_.empty() && !visits_.has_work()) return;
  saving_work_ = order.cause == StopCause::kPreempted || order.cause == StopCause::kResized ||
                 (order.cause == StopCause::kTimeLimit && context_.job().spec->timeout_requeues > 0);
  set_suspended(false);
  signal_job(SIGTERM);
  kill_timer_.start(wait, [this] {
    kill_everything();
    advance();
  });
}

void Supervisor::send_signal(const SendSignal& order) {
  if (order.step ? order.step == StepId::kBatch : order.target == SignalTarget::kBatchShell) {
    if (script_) script_->signal(order.signal);
  } else if (!order.step && order.target == SignalTarget::kEverything) {
    signal_job(order.signal);
  } else {
    for (auto& [id, step] : steps_) {
      if (order.step.value_or(id) == id) step.signal(order.signal);
    }
  }
}

// Without a cgroup, the job's set takes in every descendant, and so a prolog or epilog too.
void Supervisor::signal_job(int signal) {
  if (stage_ == Stage::kRunning) {
    context_.processes.signal(signal);
  } else {
    for (auto& [id, step] : steps_) step.signal(signal);
  }
}

void Supervisor::set_suspended(bool suspended) {
  if (suspended && context_.stopping) return;
  context_.suspended = suspended;
  if (stage_ != Stage::kRunning) {
    if (stage_ == Stage::kPrepared && !suspended) start_job();
    return;
  }
  if (suspended) {
    freeze_timer_.start(kFreezeDelay, [this] { context_.processes.freeze(true); });
  } else {
    freeze_timer_.cancel();
    context_.processes.freeze(false);
  }
  context_.processes.signal(suspended ? SIGSTOP : SIGCONT);
}

void Supervisor::tell_script_and_steps(const std::string& lines) {
  if (script_ && script_->running()) script_->announce(lines);
  for (StepTasks* step : context_.running_steps) step->announce(lines);
  visits_.announce(lines);
}

// The steps of a batch job mostly write to the same file as its script.
void Supervisor::tell_once(const std::string& lines) {
  if (context_.job().spec->kind != JobKind::kBatch) {
    tell_script_and_steps(lines);
    return;
  }
  if (script_) script_->announce(lines);
  visits_.announce(lines);
}

Result<> Supervisor::repair_limits() {
  if (!context_.assignment.allotment.limits || context_.killing) return {};
  MUSTER_TRY(context_.processes.repair());
  if (context_.script_processes) MUSTER_TRY(context_.script_processes->repair());
  if (context_.visit_processes) MUSTER_TRY(context_.visit_processes->repair());
  for (StepTasks* step : context_.running_steps) MUSTER_TRY(step->repair());
  return {};
}

void Supervisor::reap() {
  while (const std::optional<ChildExit> child = reap_child()) {
    if (setup_.take_exit(*child)) continue;
    if (script_ && script_->take_exit(*child, end_)) {
      end_.time = current_time();
      if (script_->host_at_fault()) note_fault(end_.problem);
    }
    visits_.take_exit(*child);
    const bool of_step = std::ranges::any_of(steps_, [&](auto& entry) { return entry.second.take_exit(*child); });
    if (!of_step) end_.usage.add(child->usage);
  }
  advance();
}

void Supervisor::kill_everything() {
  if (std::exchange(context_.killing, true)) return;
  retries_.reset();
  for (auto& [id, step] : steps_) step.kill();
  visits_.dismiss();
}

bool Supervisor::may_linger() const {
  return stage_ == Stage::kRunning && (visits_.has_work() || (saving_work_ && has_programs_left(visits_.shells())));
}

void Supervisor::advance() {
  // The tasks of a job that is being stopped keep their time until KILL, even if the script has gone already.
  const bool script_over = script_ && !script_->running();
  if (script_over && !context_.stopping) kill_everything();
  std::erase_if(steps_, [&](const auto& entry) {
    if (!entry.second.over()) return false;
    if (std::optional<StepEnded> ended = entry.second.report()) {
      ended->out_of_memory = context_.steps_out_of_memory.erase(ended->step) > 0;
      report(end_.steps.emplace_back(*ended));
    }
    return true;
  });
  if (context_.stopping && !context_.killing && (script_over || !script_) && steps_.empty()) {
    // Not every process that is waited for is this one's child, so its end may bring no signal.
    may_linger() ? retries_.retry([this] { advance(); }) : kill_everything();
  }

  if (!context_.killing || stage_ == Stage::kPreparing || stage_ == Stage::kCleaning) return;
  // If the job never ran, a child that is left is a prolog that cannot be killed.
  if ((context_.processes.sweep() || stage_ != Stage::kRunning) && steps_.empty() && visits_.empty()) {
    clean_up();
  } else {
    retries_.retry([this] { advance(); });
  }
}

void Supervisor::clean_up() {
  stage_ = Stage::kCleaning;
  retries_.reset();
  context_.visit_sockets.remove();
  if (!end_.time) end_.time = current_time();
  // So that the job's result outlives a crash in its epilog.
  if (launch::needs_cleaning(context_.assignment.launch.setup)) (void)record_.mark_cleaning(end_);
  report_result();
  setup_.clean_up(end_, has_result() ? std::optional(end_.exit) : std::nullopt, [this](const std::string& fault) {
    note_fault(fault);
    finish();
  });
}

// Without waiting for the epilog, so that the job shows as completing and its other hosts begin theirs.
void Supervisor::report_result() {
  const bool cleans = launch::needs_cleaning(context_.assignment.launch.setup);
  if (stage_ == Stage::kCleaning && cleans && has_result()) report(ScriptEnded{end_});
}

void Supervisor::note_fault(const std::string& fault) {
  if (fault.empty()) return;
  end_.host_fault += end_.host_fault.empty() ? fmt::format("job {}: {}", context_.job().id, fault) : "; " + fault;
}

void Supervisor::finish() {
  if (!record_.mark_ended(end_)) {
    retries_.retry([this] { finish(); });
    return;
  }
  agent_.reset();  // The agent's cue to read the record.
  context_.loop.stop();
}

void Supervisor::report(const launch::News& news) {
  if (agent_) agent_->send(launch::encode(news));
}

}  // namespace

Result<> supervise(launch::Handover attempt) {
  launch::Record record(std::move(attempt.record));
  MUSTER_ASSIGN(launch::Assignment assignment, record.assignment());
  wire::EventLoop loop;
  Supervisor supervisor(loop, std::move(record), std::move(assignment), attempt.listener.get());
  loop.run();
  return {};
}

}  // namespace muster::supervisor
