#include "supervisor/step_tasks.h"

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "model/file_pattern.h"
#include "model/training_environment.h"
#include "supervisor/container.h"
#include "supervisor/terminal_ends.h"

namespace muster::supervisor {
namespace {

using Kind = wire::Route::Kind;
constexpr Seconds kEpilogPatience{10};

bool reaches_srun(const wire::Route& route, std::uint32_t rank) {
  return route.kind == Kind::kSrun && route.only_rank.value_or(rank) == rank;
}

}  // namespace

StepTasks::StepTasks(JobContext& context, Step step, wire::StartTasks request, Link link)
    : context_(context),
      step_(std::move(step)),
      request_(std::move(request)),
      link_(std::move(link)),
      reach_(context.assignment.allotment, *share_on(step_.allocation, context.assignment.host)),
      confined_(context.processes.repair()),
      processes_(context.processes, step_.id),
      common_(context.process_spec(request_.inheritance)),
      inputs_(context.loop, [this] { link_.send(wire::InputTaken{}); }),
      outputs_(context.loop, link_.has_room) {
  const auto node =
      static_cast<std::uint32_t>(share_on(step_.allocation, context.assignment.host) - step_.allocation.data());
  set_step_variables(common_.environment, context.job(), step_, context.assignment.launch.cluster, node,
                     request_.keep_job_shape);
  common_.environment.set("SLURM_UMASK", fmt::format("{:04o}", common_.umask));
  common_.work_dir = request_.work_dir;
  common_.append = request_.append;

  const auto ranks = assign_ranks(step_);
  for (std::uint32_t local = 0; const std::uint32_t rank : ranks[node]) {
    tasks_.emplace_back().place = {.node = node, .local = local++, .rank = rank};
  }
  context_.running_steps.insert(this);
  if (confined_ && context.assignment.allotment.limits) confined_ = processes_.confine(reach_.limits());
  if (!confined_) {
    fail_all({.code = 1}, launch::explain_unconfined(describe(confined_.error())));
  } else if (const Result<> bound = bind(); !bound) {
    fail_all({.code = 1}, describe(bound.error()));
  } else if (context_.gate.writer) {
    start_stand_in();
  } else {
    prepare();
  }
}

Result<> StepTasks::bind() {
  launch::Cpus taken;
  for (const StepTasks* other : context_.running_steps) {
    for (const Task& task : other->tasks_)
      taken.insert(taken.end(), task.binding.cpus.begin(), task.binding.cpus.end());
  }
  MUSTER_ASSIGN(std::vector<TaskBinding> bindings, bind_step(context_, step_, request_, std::move(taken)));
  for (Task& task : tasks_) {
    task.binding = std::move(bindings.at(task.place.local));
    write_error(describe_binding(request_, step_.allocation[task.place.node], task.place.rank, task.binding));
  }
  return {};
}

void StepTasks::prepare() {
  if (request_.mpi == wire::Mpi::kNone) {
    start_all();
    return;
  }
  wire::MpiWorld world{.name = fmt::format("muster.{}.{}.{:x}", context_.job().id, step_.id, request_.mpi_secret),
                       .hosts = host_names(step_.allocation),
                       .node = tasks_.front().place.node};
  for (auto& ranks : assign_ranks(step_)) world.ranks.push_back({std::move(ranks)});
  awaits_mpi_ = true;
  mpi_server_.emplace(
      context_, processes_, common_.environment, world,
      MpiServer::Handlers{.on_ready = [this](wire::MpiReady ready) { mpi_server_answered(std::move(ready)); },
                          .on_message = [this](wire::MpiMessage news) { link_.send(std::move(news)); }});
  for (const wire::MpiMessage& early : std::exchange(early_mpi_messages_, {})) mpi_server_->send(early);
}

void StepTasks::mpi_server_answered(wire::MpiReady ready) {
  awaits_mpi_ = false;
  if (killed_ || context_.stopping) {
    fail_all({.signal = killed_ ? SIGKILL : SIGTERM}, "");
  } else if (!ready.problem.empty() && request_.mpi == wire::Mpi::kRequired) {
    fail_all({.code = 1}, "there is no PMIx server: " + ready.problem);
  } else {
    ready.tasks.resize(tasks_.size());
    for (Task& task : tasks_) task.mpi_environment = std::move(ready.tasks[task.place.local].environment);
    start_all();
    for (const int early : std::exchange(early_signals_, {})) signal(early);
  }
  link_.on_started();
}

void StepTasks::tell_mpi_server(const wire::MpiMessage& message) {
  if (mpi_server_) {
    mpi_server_->send(message);
  } else {
    early_mpi_messages_.push_back(message);
  }
}

void StepTasks::signal(int signal) {
  if (awaits_mpi_ && signal != SIGKILL) {
    early_signals_.push_back(signal);
  } else {
    processes_.signal(signal);
  }
}

void StepTasks::start_all() {
  const bool truncates =
      !request_.append && (request_.output.kind == Kind::kHostFile || request_.error.kind == Kind::kHostFile);
  const launch::Pipe barrier =
      truncates ? launch::make_pipe(context_.job().uid).value_or(launch::Pipe{}) : launch::Pipe{};
  for (Task& task : tasks_) {
    if (const Result<> started = start(task, barrier.reader ? &barrier : nullptr); !started) {
      report_exit(task, {.code = 1}, describe(started.error()));
    }
  }
  if (early_input_) (void)inputs_.feed(*std::exchange(early_input_, std::nullopt));
}

void StepTasks::fail_all(ExitStatus exit, const std::string& problem) {
  for (const Task& task : tasks_) report_exit(task, exit, problem);
}

// One process waits at the gate in the tasks' place, so a step is signalled and stopped in the same way before they
// start.
void StepTasks::start_stand_in() {
  const Result<pid_t> pid = processes_.fork();
  if (!pid) {
    fail_all({.code = 1}, describe(pid.error()));
    return;
  }
  if (*pid == 0) {
    ::dup2(context_.gate.reader.get(), STDIN_FILENO);
    launch::close_all_except({});
    ::_exit(read_all(STDIN_FILENO, 0, "the gate") ? 0 : 1);
  }
  stand_in_ = *pid;
  ++living_;
}

void StepTasks::stand_in_exited(ExitStatus exit) {
  stand_in_ = 0;
  --living_;
  if (!context_.prolog_fault.empty()) {
    fail_all({.code = 1}, context_.prolog_fault);
  } else if (!exit.succeeded() || killed_ || context_.stopping) {
    fail_all(exit.succeeded() ? ExitStatus{.signal = SIGKILL} : exit, "");
  } else {
    prepare();
  }
}

launch::ProcessSpec StepTasks::spec_of(const Task& task) const {
  launch::ProcessSpec spec = common_;
  const std::vector<std::uint32_t>& gpus = task.binding.gpus;
  spec.cpus = task.binding.cpus;
  const std::size_t command = request_.commands.size() == 1 ? 0 : task.place.local;
  if (command < request_.commands.size()) spec.command = request_.commands[command].words;
  mind_standalone_torchrun(spec.environment, spec.command);
  set_task_variables(spec.environment, task.place, gpus);
  reach_.set_variables(spec.environment, reach_.hides_others(request_.container), gpus);
  set_training_variables(spec.environment, step_, task.place, gpus.size(), request_.meeting_port);
  if (request_.as_torch_workers) set_worker_variables(spec.environment, step_, task.place);
  for (const std::string& entry : task.mpi_environment) {
    if (const auto [name, value] = cut(entry, '='); value) spec.environment.set_for_now(name, *value);
  }
  return spec;
}

Result<> StepTasks::start(Task& task, const launch::Pipe* barrier) {
  launch::ProcessSpec spec = spec_of(task);
  spec.prolog = request_.prolog;
  spec.barrier = barrier;

  ChildEnds ends;
  if (!request_.terminal) {
    MUSTER_TRY(connect_input(task, spec, ends));
    MUSTER_TRY(connect_output(task, STDOUT_FILENO, spec, ends));
    MUSTER_TRY(connect_output(task, STDERR_FILENO, spec, ends));
  } else if (task.place.rank == 0) {
    MUSTER_TRY(connect_terminal(spec, ends));
  }
  wrap_in_container(spec, context_, request_.container, reach_.devices());
  MUSTER_ASSIGN(task.process, launch::Process::start(std::move(spec), context_.identity, processes_));
  task.running = task.process->pid();
  ++living_;
  return {};
}

Result<> StepTasks::connect_terminal(launch::ProcessSpec& spec, ChildEnds& ends) {
  MUSTER_ASSIGN(TerminalEnds terminal, give_terminal(spec, context_.job().uid, *request_.terminal));
  outputs_.add(std::move(terminal.reading), LineShaper("", false), sink_to_srun(STDOUT_FILENO),
               tap_for_audience(0, STDOUT_FILENO));
  inputs_.add(std::move(terminal.writing), 0);
  terminal_ = std::move(terminal.control);
  ends[0] = std::move(terminal.child);
  return {};
}

Result<> StepTasks::connect_input(const Task& task, launch::ProcessSpec& spec, ChildEnds& ends) {
  spec.streams[STDIN_FILENO].path = path_of(request_.input, task);
  if (!reaches_srun(request_.input, task.place.rank)) return {};
  MUSTER_ASSIGN(launch::Pipe pipe, launch::make_pipe(context_.job().uid));
  inputs_.add(std::move(pipe.writer), task.place.rank);
  spec.streams[STDIN_FILENO].fd = pipe.reader.get();
  ends[STDIN_FILENO] = std::move(pipe.reader);
  return {};
}

Result<> StepTasks::connect_output(Task& task, int stream, launch::ProcessSpec& spec, ChildEnds& ends) {
  const wire::Route& route = stream == STDOUT_FILENO ? request_.output : request_.error;
  spec.streams[stream].path = path_of(route, task);
  const bool labels_file = route.kind == Kind::kHostFile && request_.label;
  if (!labels_file && !reaches_srun(route, task.place.rank)) return {};

  launch::Pipe pipe;
  if (request_.unbuffered && stream == STDOUT_FILENO) {
    // Only a terminal stops the C library from buffering.
    if (Result<launch::Terminal> terminal = launch::make_terminal(context_.job().uid, true)) {
      pipe = {.reader = std::move(terminal->master), .writer = std::move(terminal->slave)};
    }
  }
  if (!pipe.reader) {
    MUSTER_ASSIGN(pipe, launch::make_pipe(context_.job().uid));
  }

  const std::uint32_t tasks = totals_of(step_.allocation).tasks;
  const bool whole_lines = !request_.unbuffered && (tasks > 1 || request_.label);
  LineShaper shaper(request_.label ? launch::task_label(task.place.rank, tasks) : "", whole_lines);
  const auto to_file = [&task, stream](const std::string& bytes) {
    write_to_user_file(task.process->file(stream), bytes);
  };
  outputs_.add(std::move(pipe.reader), std::move(shaper), labels_file ? to_file : sink_to_srun(stream),
               tap_for_audience(task.place.rank, stream));
  spec.streams[stream].fd = pipe.writer.get();
  ends[stream] = std::move(pipe.writer);
  return {};
}

std::string StepTasks::path_of(const wire::Route& route, const Task& task) const {
  if (route.kind != Kind::kHostFile) return "";
  const StreamOwner owner{.user = context_.identity.account.name,
                          .host = context_.assignment.host,
                          .step = step_.id,
                          .node = task.place.node,
                          .task = task.place.rank};
  return absolute_path(expand_file_pattern(route.pattern, context_.job(), owner), request_.work_dir);
}

TaskOutputs::Sink StepTasks::sink_to_srun(int stream) {
  return [this, stream](std::string bytes) {
    link_.send(wire::Output{.is_error = stream == STDERR_FILENO, .bytes = std::move(bytes)});
  };
}

TaskOutputs::Tap StepTasks::tap_for_audience(std::uint32_t rank, int stream) {
  return [this, rank, stream](std::string_view bytes) { audience_.show(rank, stream == STDERR_FILENO, bytes); };
}

bool StepTasks::feed_input(std::string_view bytes) {
  if (stand_in_ == 0 && !awaits_mpi_) return inputs_.feed(bytes);
  return !std::exchange(early_input_, std::string(bytes));
}

void StepTasks::resize(wire::WindowSize size) {
  if (request_.terminal) request_.terminal = size;
  if (terminal_) launch::resize_terminal(terminal_.get(), size.rows, size.columns);
}

void StepTasks::kill() {
  killed_ = true;
  signal(SIGKILL);
}

void StepTasks::announce(std::string notice) {
  if (!tasks_.empty() && tasks_.front().place.node == 0) write_error(std::move(notice));
}

void StepTasks::write_error(std::string notice) {
  if (notice.empty() || tasks_.empty()) return;
  std::optional<launch::Process>& first = tasks_.front().process;
  if (const int file = first ? first->file(STDERR_FILENO) : -1; file >= 0) {
    write_to_user_file(file, notice);
  } else if (request_.error.kind != Kind::kNowhere) {
    sink_to_srun(STDERR_FILENO)(std::move(notice));
  }
}

bool StepTasks::take_exit(const ChildExit& child) {
  if (child.pid == stand_in_) {
    stand_in_exited(child.status);
    return true;
  }
  const auto task = std::ranges::find(tasks_, child.pid, &Task::running);
  if (task == tasks_.end()) return false;
  task->running = 0;
  --living_;
  usage_.add(child.usage);
  if (task->epilog_limit) {
    task->epilog_limit->cancel();
  } else {
    report_exit(*task, child.status, task->process->problem(), blame_memory(child.status));
    if (!request_.epilog.empty() && !killed_) start_epilog(*task);
  }
  return true;
}

// The kernel counts its kills and does not name them, so each is laid to the next task that fails.
bool StepTasks::blame_memory(ExitStatus exit) {
  if (exit.succeeded() || processes_.memory_use().kills <= blamed_on_memory_) return false;
  ++blamed_on_memory_;
  return true;
}

bool StepTasks::sweep() {
  if (!std::exchange(measured_, true)) {
    context_.running_steps.erase(this);
    const launch::MemoryUse use = processes_.memory_use();
    usage_.peak_total_memory_kib = use.peak_kib;
    if (use.kills > 0) context_.steps_out_of_memory.insert(step_.id);
    write_error(context_.memory_notice(step_.id, use));
  }
  return processes_.sweep();
}

void StepTasks::report_exit(const Task& task, ExitStatus exit, std::string problem, bool out_of_memory) {
  exit_ = worse_of(exit_, exit);
  const wire::TaskExited news{.rank = task.place.rank,
                              .exit = exit,
                              .problem = std::move(problem),
                              .out_of_memory = out_of_memory,
                              .gpus = task.binding.gpus};
  link_.send(news);
  audience_.tell(news);
}

void StepTasks::start_epilog(Task& task) {
  launch::ProcessSpec spec = spec_of(task);
  spec.command = {request_.epilog};
  // Its errors go to srun, so that a mistyped name shows.
  launch::Pipe errors = launch::make_pipe(context_.job().uid).value_or(launch::Pipe{});
  if (errors.reader) outputs_.add(std::move(errors.reader), LineShaper("", true), sink_to_srun(STDERR_FILENO));
  spec.streams[STDERR_FILENO].fd = errors.writer.get();
  const Result<launch::Process> epilog = launch::Process::start(std::move(spec), context_.identity, processes_);
  if (!epilog) {
    sink_to_srun(STDERR_FILENO)(launch::job_message(context_.assignment.host, describe(epilog.error())));
    return;
  }
  task.running = epilog->pid();
  ++living_;
  task.epilog_limit.emplace(context_.loop).start(kEpilogPatience, [pid = task.running] { ::kill(pid, SIGKILL); });
}

}  // namespace muster::supervisor
