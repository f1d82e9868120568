#include "modules/interpreters/tcl/run.h"

#include <tcl.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "modules/interpreters/tcl/commands.h"
#include "modules/interpreters/tcl/prelude.h"
#include "modules/interpreters/watchdog.h"

namespace muster::modules::tcl {
namespace {

// NOLINTNEXTLINE(cert-dcl50-cpp): Tcl gives the signature.
[[noreturn]] void on_panic(const char*, ...) { Watchdog::give_up("Tcl ran out of memory"); }

void start_tcl() {
  [[maybe_unused]] static const int started = [] {
    Tcl_SetPanicProc(on_panic);
    Tcl_FindExecutable(nullptr);
    return Tcl_SetSystemEncoding(nullptr, "utf-8");
  }();
}

// Making one costs as much as running twenty modulefiles, so each is used again unless a file has altered it.
class Interpreter final : public Interruptible {
 public:
  Interpreter() : tcl_(Tcl_CreateInterp()) {
    define_commands(tcl_, &running_);
    Tcl_CreateObjCommand(tcl_, "::muster::run", on_run, this, nullptr);
    Tcl_SetVar2(tcl_, "ModuleTool", nullptr, "Lmod", TCL_GLOBAL_ONLY);
    Tcl_SetVar2(tcl_, "ModuleToolVersion", nullptr, kLmodVersion, TCL_GLOBAL_ONLY);
    (void)evaluate(kPrelude);
    (void)evaluate("::muster::remember");
    watch_commands();
    Tcl_LimitAddHandler(tcl_, TCL_LIMIT_TIME, on_limit, this, nullptr);
  }
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() { Tcl_DeleteInterp(tcl_); }

  void interrupt() override {}  // Tcl has no call that is safe in a signal handler; on_limit() asks instead.
  int line() const override { return running_ ? running_->command_line : 0; }

  Result<Ending> run(Running& running, const std::string& file, std::string_view text) {
    running_ = &running;
    text_ = text;
    outcome_ = Ending::kFinished;
    link_env_array(tcl_, running);
    Tcl_SetVar2Ex(tcl_, "ModulesCurrentModulefile", nullptr, object_for(file), TCL_GLOBAL_ONLY);
    extend_limit();
    Tcl_LimitTypeSet(tcl_, TCL_LIMIT_TIME);
    (void)evaluate("info script $ModulesCurrentModulefile; ::muster::run");
    if (outcome_) finish(running);
    if (std::optional<Error> verdict = running.watchdog->verdict()) outcome_ = std::unexpected(*std::move(verdict));
    Tcl_LimitTypeReset(tcl_, TCL_LIMIT_TIME);
    is_altered_ = evaluate("::muster::tidy") != TCL_OK || result() != "1" || is_altered_ || !outcome_;
    Tcl_UnsetVar2(tcl_, "env", nullptr, TCL_GLOBAL_ONLY);
    running_ = nullptr;
    return outcome_;
  }

  bool is_altered() const { return is_altered_; }

 private:
  int evaluate(std::string_view script) {
    return Tcl_EvalEx(tcl_, script.data(), static_cast<int>(script.size()), TCL_EVAL_GLOBAL);
  }

  std::string result() const { return text_of(Tcl_GetObjResult(tcl_)); }

  void watch_commands() {
    (void)evaluate("info commands");
    const std::string names = result();
    const auto on_change = [](void* self, Tcl_Interp*, const char*, const char*, int) {
      static_cast<Interpreter*>(self)->is_altered_ = true;
    };
    for (const std::string_view name : split(names, ' ')) {
      Tcl_TraceCommand(tcl_, std::string(name).c_str(), TCL_TRACE_RENAME | TCL_TRACE_DELETE, on_change, this);
    }
  }

  void extend_limit() {
    constexpr long kStep = 50'000;
    constexpr long kSecond = 1'000'000;
    Tcl_Time now{};
    Tcl_GetTime(&now);
    Tcl_Time next{.sec = now.sec + ((now.usec + kStep) / kSecond), .usec = (now.usec + kStep) % kSecond};
    Tcl_LimitSetTime(tcl_, &next);
  }

  static void on_limit(void* data, Tcl_Interp*) {
    auto* self = static_cast<Interpreter*>(data);
    if (!self->running_ || !self->running_->watchdog->verdict()) self->extend_limit();
  }

  // Only inside a command does Tcl hand on break, continue and return as they are.
  static int on_run(void* data, Tcl_Interp*, int, Tcl_Obj* const*) {
    auto* self = static_cast<Interpreter*>(data);
    const int code = self->run_commands();
    if (code == TCL_BREAK || (code == TCL_ERROR && self->return_option(code, "-errorcode") == "MUSTER EXIT")) {
      self->outcome_ = Ending::kDeclined;
    } else if (code == TCL_ERROR) {
      self->outcome_ = self->failure();
    }
    return TCL_OK;
  }

  // One at a time, so that the line is known whatever stops the file.
  int run_commands() {
    int line = 1;
    for (std::string_view rest = text_; !rest.empty();) {
      Tcl_Parse parse{};
      const int parsed = Tcl_ParseCommand(tcl_, rest.data(), static_cast<int>(rest.size()), 0, &parse);
      const char* start = parse.commandStart ? parse.commandStart : rest.data();
      line += static_cast<int>(std::count(rest.begin(), start, '\n'));
      running_->command_line = line;
      running_->command = {start, parsed == TCL_OK ? static_cast<std::size_t>(parse.commandSize) : 0};
      if (parsed != TCL_OK) return TCL_ERROR;
      Tcl_FreeParse(&parse);
      if (const int code = evaluate(running_->command); code != TCL_OK)
        return is_returned_error(code) ? TCL_ERROR : code;
      line += static_cast<int>(std::ranges::count(running_->command, '\n'));
      rest.remove_prefix(running_->command.end() - rest.data());
    }
    return TCL_OK;
  }

  std::string return_option(int code, std::string_view name) {
    Tcl_Obj* options = Tcl_GetReturnOptions(tcl_, code);
    Tcl_Obj* key = object_for(name);
    Tcl_IncrRefCount(options);
    Tcl_IncrRefCount(key);
    Tcl_Obj* value = nullptr;
    Tcl_DictObjGet(nullptr, options, key, &value);
    std::string text = value ? text_of(value) : "";
    Tcl_DecrRefCount(key);
    Tcl_DecrRefCount(options);
    return text;
  }

  bool is_returned_error(int code) { return code == TCL_RETURN && return_option(code, "-code") == "1"; }

  // Tcl's trace quotes the commands that were running, innermost first, which narrows the line down.
  std::unexpected<Error> failure() {
    std::unexpected<Error> error = fail(Errc::kBadValue, printable(result()));
    const std::string trace = return_option(TCL_ERROR, "-errorinfo");
    for (std::string_view quoted : split(trace, '\n')) {
      if (!quoted.starts_with('"')) continue;
      quoted = quoted.substr(1, quoted.size() - (quoted.size() > 1 && quoted.ends_with('"') ? 2 : 1));
      if (!running_->command.contains(quoted)) continue;
      running_->command_line = running_->line_with(quoted, "");
      break;
    }
    return error;
  }

  // Turns what the file has defined, rather than called, into actions.
  void finish(Running& running) {
    const Subject& subject = running.evaluation.subject();
    for (const bool is_first : {true, false}) {
      Tcl_Obj* code = Tcl_GetVar2Ex(tcl_, "::muster::code", is_first ? "prestdout" : "stdout", TCL_GLOBAL_ONLY);
      if (!code) continue;
      running.actions.push_back({.act = Act::kExecute, .named = {{"cmd", {text_of(code)}}, {"modeA", {"all"}}}});
      if (is_first) running.actions.back().named["first"] = {"true"};
    }
    if (subject.mode == Mode::kRc) {
      const char* version = Tcl_GetVar2(tcl_, "ModulesVersion", nullptr, TCL_GLOBAL_ONLY);
      if (version) running.actions.push_back({.act = Act::kDefaultVersion, .words = {version}});
    } else if (!subject.has_effects || subject.mode == Mode::kHelp || subject.mode == Mode::kShow) {
      const std::size_t before = running.actions.size();
      (void)evaluate("::muster::help");
      std::string help;
      for (const Action& action : std::span(running.actions).subspan(before)) {
        if (action.act == Act::kWrite) help += join(action.words, "");
      }
      running.actions.resize(before);
      if (!help.empty()) running.actions.push_back({.act = Act::kHelp, .words = {std::move(help)}});
    }
  }

  Tcl_Interp* tcl_;
  Running* running_ = nullptr;
  std::string_view text_;
  Result<Ending> outcome_;
  bool is_altered_ = false;
};

// Several are in use when a modulefile's question makes the catalogue read an rc file.
Result<Ending> collect_actions(Running& running, const std::string& file, const std::string& text) {
  static auto& idle = *new std::vector<std::unique_ptr<Interpreter>>;  // Ending the process is quicker than Tcl's way.
  start_tcl();
  if (idle.empty()) idle.push_back(std::make_unique<Interpreter>());
  std::unique_ptr<Interpreter> interpreter = std::move(idle.back());
  idle.pop_back();
  Watchdog watchdog(file, running.evaluation, *interpreter);
  running.watchdog = &watchdog;
  Result<Ending> ending = interpreter->run(running, file, text);
  running.watchdog = nullptr;
  if (!interpreter->is_altered()) idle.push_back(std::move(interpreter));
  return ending;
}

}  // namespace

Result<Ending> run(Evaluation& evaluation, const std::string& file, const std::string& text) {
  Running running{.evaluation = evaluation};
  Result<Ending> ending = collect_actions(running, file, text);
  // Only a load can be declined, and a file that stops still gets to say why.
  if (ending && evaluation.subject().mode != Mode::kLoad) ending = Ending::kFinished;
  const bool is_loading = evaluation.subject().mode == Mode::kLoad && evaluation.subject().has_effects;
  const bool goes_ahead = ending ? *ending == Ending::kFinished : !is_loading;
  for (const Action& action : running.actions) {
    if (!goes_ahead && action.act != Act::kWrite) continue;
    if (Result<> done = evaluation.perform(action); !done) return fail_at(file, action.line, std::move(done).error());
  }
  return ending ? ending : fail_at(file, running.command_line, ending.error());
}

}  // namespace muster::modules::tcl
