#include "modules/loading/application.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/loading/sourced_script.h"

namespace muster::modules {
namespace {

bool is_definition(Act act) { return act >= Act::kSetAlias && act <= Act::kUncomplete; }

// With a space between neighbours that bring none.
std::string spaced(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) {
    const bool needs_space = !text.empty() && !word.empty() && text.back() > ' ' && word.front() > ' ';
    text.append(needs_space ? " " : "").append(word);
  }
  return text;
}

PathEdit edit_for(Act act, bool undo) {
  if (act == Act::kPrependPath) return undo ? PathEdit::kReleaseFirst : PathEdit::kPrepend;
  if (act == Act::kAppendPath) return undo ? PathEdit::kReleaseLast : PathEdit::kAppend;
  return PathEdit::kRelease;
}

}  // namespace

Application::Application(Loader& loader, const Loaded& loaded, Mode mode, bool alone)
    : Evaluation({.module = loaded.module, .asked = loaded.asked, .mode = mode, .shell = loader.session().shell()}),
      loader_(loader),
      session_(loader.session()),
      alone_(alone) {
  if (mode == Mode::kUnload) earlier_ = session_.environment();
}

Loaded& Application::own() {
  Loaded* loaded = loader_.entry(subject().module.name);
  return loaded ? *loaded : spare_;
}

// A file that is being unloaded still sees the variables that it, and the modules it loaded, had set.
std::optional<std::string_view> Application::variable(std::string_view name) {
  if (name == "LOADEDMODULES" || name == "_LMFILES_") {
    write_lists(session_.state(), lists_);
    return lists_.get(name);
  }
  const std::optional<std::string_view> value = (earlier_ ? *earlier_ : environment()).get(name);
  return !value && loader_.recalls_variables() ? environment().inherited(name) : value;
}

Result<> Application::perform(const Action& action) {
  const Mode mode = subject().mode;
  if (belongs_in_rc(action.act)) return fail(Errc::kBadValue, "this command belongs in a .modulerc file");
  if (mode == Mode::kRefresh && !is_definition(action.act) && action.act != Act::kInherit &&
      action.act != Act::kSourceScript) {
    return {};
  }
  if (!action.applies_in(mode_name(mode))) return {};
  const bool undo = mode == Mode::kUnload && !action.has_modes();
  if (changes_variable(action.act)) return change_variable(action, undo);
  if (is_definition(action.act)) return define(action, undo);
  if (takes_modules(action.act)) return undo ? unrelate(action) : relate(action);
  switch (action.act) {
    case Act::kExecute:
      (action.option("first") ? session_.effects().first_commands : session_.effects().commands)
          .emplace_back(*action.option("cmd"));
      return {};
    case Act::kSourceScript: return source_script(action);
    case Act::kFamily: return undo ? set_family_variables(action.words[0], true) : join_family(action.words[0]);
    case Act::kAddProperty:
    case Act::kRemoveProperty: change_properties(own().properties, action); return {};
    case Act::kInherit: return inherit();
    case Act::kPurge: return undo || alone_ ? Result<>() : loader_.purge();
    case Act::kRequireFullName:
      if (undo || alone_ || subject().asked == subject().module.full_name()) return {};
      return fail(Errc::kBadValue, fmt::format("{} must be loaded with its version", subject().module.name),
                  fmt::format("for example, `module load {}`", subject().module.full_name()));
    default: return speak(action);
  }
}

Result<> Application::change_variable(const Action& action, bool undo) {
  const std::string& name = action.words[0];
  MUSTER_TRY(check_variable_name(name));
  if (earlier_ && (action.act == Act::kSetenv || action.act == Act::kPushenv)) earlier_->set(name, action.word(1));
  switch (action.act) {
    case Act::kSetenv: return session_.set_variable(name, undo ? std::nullopt : action.word(1));
    case Act::kUnsetenv: return undo ? Result<>() : session_.set_variable(name, std::nullopt);
    case Act::kPushenv: return undo ? pop_variable(name) : push_variable(name, action.word(1));
    default: return change_path(action, undo);
  }
}

Result<> Application::change_path(const Action& action, bool undo) {
  const std::string delimiter = action.delimiter();
  const std::string priority(action.option("priority").value_or(action.word(3).value_or("")));
  const std::string entries =
      delimiter == ":" ? with_home(action.words[1], environment().value("HOME")) : action.words[1];
  if (action.words[0] == "MODULEPATH" && !undo && action.act != Act::kRemovePath) {
    for (const std::string_view folder : split(entries, ':')) own().module_paths.push_back(tidy_entry(folder));
  }
  return session_.change_path(action.words[0],
                              {.edit = edit_for(action.act, undo),
                               .entries = entries,
                               .delimiter = delimiter,
                               .priority = static_cast<int>(parse_unsigned(priority, 1'000'000'000).value_or(0))});
}

Result<> Application::push_variable(const std::string& name, std::optional<std::string> value) {
  auto& stack = session_.state().pushed[name];
  if (stack.empty()) stack.emplace_back(environment().get(name));
  stack.push_back(value);
  return session_.set_variable(name, std::move(value));
}

Result<> Application::pop_variable(const std::string& name) {
  auto& stack = session_.state().pushed[name];
  if (!stack.empty()) stack.pop_back();
  std::optional<std::string> value = stack.empty() ? std::nullopt : stack.back();
  if (stack.size() < 2) session_.state().pushed.erase(name);
  return session_.set_variable(name, std::move(value));
}

Result<> Application::define(const Action& action, bool undo) {
  const bool is_completion = action.act == Act::kComplete || action.act == Act::kUncomplete;
  const bool removes =
      action.act == Act::kUnsetAlias || action.act == Act::kUnsetFunction || action.act == Act::kUncomplete;
  const std::string& name = action.words[is_completion ? 1 : 0];
  MUSTER_TRY(check_command_name(name));
  if ((removes && undo) || (is_completion && action.words[0] != session_.shell().name)) return {};

  const bool is_csh_function = action.act == Act::kSetFunction && session_.shell().dialect == Dialect::kCsh;
  std::optional<std::string> body = action.word(is_completion || is_csh_function ? 2 : 1);
  if (body && body->contains('\0')) return fail(Errc::kBadValue, fmt::format("the body of {} holds a zero byte", name));
  if (removes || undo || (is_csh_function && body == "")) body.reset();
  ShellEffects& effects = session_.effects();
  auto& definitions = action.act <= Act::kUnsetAlias ? effects.aliases : effects.functions;
  (is_completion ? effects.completions : definitions)[name] = std::move(body);
  return {};
}

// A second run of the script would find its work done and change nothing, so what it did is remembered.
Result<> Application::source_script(const Action& action) {
  if (subject().mode != Mode::kLoad) {
    const std::vector<std::string> sourced = own().sourced;
    if (subject().mode == Mode::kUnload) own().sourced.clear();
    for (const std::string& text : sourced) {
      if (const std::optional<Action> done = recall_action(text)) MUSTER_TRY(perform(*done));
    }
    return {};
  }
  MUSTER_ASSIGN(const std::vector<Action> actions, actions_of_script(action.words[0], action.words[1], environment()));
  for (const Action& each : actions) {
    if (each.act == Act::kSetFunction && session_.shell().dialect != Dialect::kSh) continue;
    MUSTER_TRY(perform(each));
    own().sourced.push_back(remember_action(each));
  }
  return {};
}

Result<> Application::join_family(const std::string& family) {
  for (const Loaded& other : session_.modules()) {
    if (!other.is_active() || other.module.name == subject().module.name) continue;
    if (std::ranges::count(other.families, family) == 0 || environment().is_on("LMOD_EXPERT")) continue;
    if (!environment().is_on("LMOD_AUTO_SWAP", true)) {
      return fail(Errc::kWrongState,
                  fmt::format("{} is loaded, and only one module of the family {} may be", other.module.full_name(),
                              in_quotes(family)),
                  fmt::format("use `module swap {} {}`", other.module.name, subject().module.full_name()));
    }
    rivals_.push_back(other.module.name);
  }
  own().families.push_back(family);
  return set_family_variables(family, false);
}

Result<> Application::set_family_variables(const std::string& family, bool undo) {
  const Module& module = subject().module;
  const auto unless_undone = [&](const std::string& value) {
    return undo || value.empty() ? std::nullopt : std::optional(value);
  };
  for (const std::string& site : {std::string("LMOD"), environment().value("LMOD_SITE_NAME")}) {
    if (site.empty()) continue;
    std::string name = fmt::format("{}_FAMILY_{}", site, to_upper(family));
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    MUSTER_TRY(session_.set_variable(name, unless_undone(module.name)));
    MUSTER_TRY(session_.set_variable(name + "_VERSION", unless_undone(module.version)));
  }
  return {};
}

Result<> Application::speak(const Action& action) {
  if (action.act < Act::kMessage || action.act > Act::kError) return {};
  const std::string text = action.act == Act::kWrite ? join(action.words, "") : spaced(action.words);
  // A check that has come to fail, for a licence say, must not keep a module loaded.
  if (action.act == Act::kError && subject().mode == Mode::kLoad) return fail(Errc::kDenied, std::string(trim(text)));
  if (action.act == Act::kWrite) {
    session_.messages() += text;
  } else if (action.act == Act::kMessage) {
    if (!session_.is_quiet()) session_.messages() += text + '\n';
  } else {
    session_.tell(fmt::format("warning: {}:{}: {}", subject().module.file, action.line, trim(text)));
    if (action.act == Act::kWarning && !session_.is_quiet()) session_.note_warning();
  }
  return {};
}

Result<> Application::inherit() {
  const std::optional<Module> next = session_.catalogue().find_after(subject().module);
  if (!next) {
    if (subject().mode != Mode::kLoad) return {};
    return fail(Errc::kNotFound,
                fmt::format("no later folder of MODULEPATH has a {} to inherit from", subject().module.full_name()));
  }
  Application inherited(loader_, {.module = *next, .asked = subject().asked}, subject().mode, alone_);
  MUSTER_TRY(evaluate(inherited, next->file));
  std::ranges::copy(inherited.rivals_, std::back_inserter(rivals_));
  return {};
}

}  // namespace muster::modules
