#include "supervisor/visit_program.h"

#include <fcntl.h>

#include <csignal>

#include <fmt/core.h>

#include "base/text.h"
#include "launch/user_programs.h"
#include "supervisor/batch_script.h"
#include "supervisor/terminal_ends.h"

namespace muster::supervisor {
namespace {

launch::ProcessSpec visit_spec(JobContext& context, const Inheritance& inheritance) {
  launch::ProcessSpec spec = context.process_spec(inheritance);
  set_visit_variables(spec.environment, context.job(), context.assignment.launch.cluster, context.assignment.host);
  const Reach reach = context.reach();
  reach.set_variables(spec.environment, reach.hides_others({}));
  if (const std::string folder = context.visit_sockets.path(context.job()); !folder.empty()) {
    for (const char* name : {"TMUX_TMPDIR", "SCREENDIR"}) spec.environment.set_for_now(name, folder);
  }
  return spec;
}

// Not a login shell, whose start-up files would put the system's PATH in place of the job's.
launch::ProcessSpec shell_spec(JobContext& context, const wire::StartVisit& request) {
  launch::ProcessSpec spec = visit_spec(context, request.inheritance);
  const Account& account = context.identity.account;
  Environment complete = launch::bare_login_environment(account);
  complete.merge(spec.environment.entries());
  if (!spec.load_login_environment) spec.environment = std::move(complete);
  spec.work_dir = context.job().spec->work_dir;
  spec.command = {account.shell.empty() ? "/bin/sh" : account.shell};
  if (!request.command.empty()) spec.command.insert(spec.command.end(), {"-c", request.command});
  if (!request.recipe.empty()) wrap_in_recipe(spec, context, request.recipe);
  return spec;
}

// See programs/ssh.cpp.
launch::ProcessSpec helper_spec(JobContext& context, const wire::StartVisit& request) {
  constexpr std::uint32_t kUsualUmask = 022;
  launch::ProcessSpec spec = visit_spec(context, {.umask = kUsualUmask});
  spec.work_dir = "/";
  const std::string helper = context.assignment.tools_folder + "/muster-ssh";
  if (request.kind == VisitKind::kConnection) {
    spec.command = {helper, "connect", request.command};
  } else {
    spec.command = {helper, "serve"};
    spec.environment.set("MUSTER_SSH_HOST_KEY", request.host_key);
    spec.environment.set("MUSTER_SSH_KEYS", join(request.keys, "\n"));
  }
  return spec;
}

}  // namespace

Environment login_variables(JobContext& context) { return visit_spec(context, {}).environment; }

VisitProgram::VisitProgram(JobContext& context, const wire::StartVisit& request, Line line)
    : context_(context),
      line_(std::move(line)),
      awaits_end_of_output_(request.kind == VisitKind::kShell && !request.terminal),
      has_person_(request.terminal || request.kind == VisitKind::kSshServer),
      is_interactive_shell_(request.kind == VisitKind::kShell && request.command.empty()),
      inputs_(context.loop, [this] { line_.send(wire::InputTaken{}); }),
      outputs_(context.loop, line_.has_room, [this] { finish_if_done(); }) {
  if (const Result<> started = start(request); !started) {
    end_ = {.exit = {.code = 1}, .problem = describe(started.error())};
    awaits_end_of_output_ = false;
    finish_if_done();
  }
}

// A terminal's closing would tell only a shell. Each of these leads a process group, once it has got that far.
VisitProgram::~VisitProgram() {
  if (process_ && !end_ && ::kill(-process_->pid(), SIGHUP) != 0) ::kill(process_->pid(), SIGHUP);
}

Result<> VisitProgram::start(const wire::StartVisit& request) {
  MUSTER_ASSIGN(launch::ProcessSet * set, context_.open_visit_processes());
  launch::ProcessSpec spec =
      request.kind == VisitKind::kShell ? shell_spec(context_, request) : helper_spec(context_, request);
  std::vector<Fd> child_ends;
  MUSTER_TRY(request.terminal ? connect_terminal(*request.terminal, spec, child_ends)
                              : connect_pipes(spec, child_ends));
  MUSTER_ASSIGN(process_, launch::Process::start(std::move(spec), context_.identity, *set));
  return {};
}

Result<> VisitProgram::connect_terminal(wire::WindowSize size, launch::ProcessSpec& spec, std::vector<Fd>& child_ends) {
  MUSTER_ASSIGN(TerminalEnds ends, give_terminal(spec, context_.job().uid, size));
  pass_on(std::move(ends.reading), false);
  inputs_.add(std::move(ends.writing), 0);
  terminal_ = std::move(ends.control);
  child_ends.push_back(std::move(ends.child));
  return {};
}

Result<> VisitProgram::connect_pipes(launch::ProcessSpec& spec, std::vector<Fd>& child_ends) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    MUSTER_ASSIGN(launch::Pipe pipe, launch::make_pipe(context_.job().uid));
    if (stream == STDIN_FILENO) {
      inputs_.add(std::move(pipe.writer), 0);
    } else {
      pass_on(std::move(pipe.reader), stream == STDERR_FILENO);
    }
    spec.streams.at(stream).fd =
        child_ends.emplace_back(std::move(stream == STDIN_FILENO ? pipe.reader : pipe.writer)).get();
  }
  return {};
}

void VisitProgram::pass_on(Fd source, bool is_error) {
  outputs_.add(std::move(source), LineShaper("", false), [this, is_error](std::string bytes) {
    line_.send(wire::Output{.is_error = is_error, .bytes = std::move(bytes)});
  });
}

void VisitProgram::receive(const wire::FromSrun& message) {
  if (const auto* input = std::get_if<wire::Input>(&message)) (void)inputs_.feed(input->bytes);
  if (const auto* size = std::get_if<wire::WindowSize>(&message); size != nullptr && terminal_)
    launch::resize_terminal(terminal_.get(), size->rows, size->columns);
}

void VisitProgram::resume() {
  outputs_.resume();
  finish_if_done();
}

// The person's terminal is raw, and may be in the middle of a line.
void VisitProgram::announce(std::string_view lines) {
  if (!has_person_ || finished_ || lines.empty()) return;
  std::string text = "\r\n";
  for (const std::string_view line : split(trim(lines), '\n')) text.append(line).append("\r\n");
  line_.send(wire::Output{.is_error = true, .bytes = std::move(text)});
}

std::optional<pid_t> VisitProgram::shell() const {
  return is_interactive_shell_ && process_ && !end_ ? std::optional(process_->pid()) : std::nullopt;
}

void VisitProgram::take_exit(const ChildExit& child) {
  if (!process_ || end_ || child.pid != process_->pid()) return;
  end_ = {.exit = child.status, .problem = process_->problem()};
  if (child.status.signal != 0 && (context_.stopping || context_.killing)) end_->problem = kJobHasEnded;
  finish_if_done();
}

void VisitProgram::finish_if_done() {
  if (!end_ || finished_ || !(awaits_end_of_output_ ? outputs_.empty() : outputs_.drain())) return;
  finished_ = true;
  line_.send(*end_);
  line_.send(wire::TasksFinished{});
}

}  // namespace muster::supervisor
