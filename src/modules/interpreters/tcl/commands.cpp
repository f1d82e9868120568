#include "modules/interpreters/tcl/commands.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "modules/interpreters/subprocess.h"
#include "modules/version_order.h"

namespace muster::modules::tcl {
namespace {

using Words = std::vector<std::string>;

struct Call {
  Running& running;
  std::string_view name;
  Words words;

  [[nodiscard]] std::string first() const { return words.empty() ? "" : words.front(); }
  [[nodiscard]] const Subject& subject() const { return running.evaluation.subject(); }
};

using Answer = Result<std::string>;

Answer truth(bool value) { return value ? "1" : "0"; }

Answer record(Call& call, Action action) {
  MUSTER_TRY(call.running.watchdog->count_action());
  MUSTER_TRY(check_action(action));
  std::string_view clue = action.words.empty() ? "" : std::string_view(action.words.front());
  if (!action.requests.empty()) clue = action.requests.front().name;
  action.line = call.running.line_with(call.name, clue);
  if (changes_variable(action.act)) call.running.own_variables.erase(action.words[0]);
  call.running.actions.push_back(std::move(action));
  return "";
}

// Environment Modules has options, such as --optional, that Lmod passes over.
Words without_options(Words words) {
  std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
  return words;
}

template <Act kAct>
Answer with_words(Call& call) {
  return record(call, {.act = kAct, .words = call.words});
}

template <Act kAct>
Answer with_text(Call& call) {
  return record(call, {.act = kAct, .words = {join(call.words, " ")}});
}

template <Act kAct>
Answer with_modules(Call& call) {
  Action action{.act = kAct};
  for (const std::string& word : without_options(call.words)) action.requests.push_back(request_for(word));
  return record(call, std::move(action));
}

template <Act kAct>
Answer with_variable(Call& call) {
  if (call.first().starts_with("--")) call.words.erase(call.words.begin());
  return with_words<kAct>(call);
}

// [-d C | --delim C | --delim=C] VARIABLE VALUE... [PRIORITY]
template <Act kAct>
Answer with_path(Call& call) {
  Action action{.act = kAct};
  std::span<const std::string> words = call.words;
  for (; !words.empty() && words.front().starts_with('-'); words = words.subspan(1)) {
    const auto [option, value] = cut(words.front(), '=');
    if (option == "--duplicates") continue;
    if ((option != "-d" && option != "--delim" && option != "-delim") || (!value && words.size() < 2)) {
      return fail(Errc::kBadValue, fmt::format("{} has no option {}", call.name, in_quotes(option)));
    }
    if (!value) words = words.subspan(1);
    action.named["delim"] = {std::string(value.value_or(words.front()))};
  }
  if (words.size() == 3 && parse_unsigned(words.back())) {
    action.named["priority"] = {words.back()};
    words = words.first(2);
  }
  if (words.size() > 1) action.words = {words.front(), join(words.subspan(1), action.delimiter())};
  return record(call, std::move(action));
}

// Makes a named value of each "--option value", for module-hide and module-forbid.
template <Act kAct>
Answer with_conditions(Call& call) {
  static const ByName<std::string> lua_names{
      {"--before", "before"}, {"--after", "after"},       {"--message", "message"},     {"--user", "userA"},
      {"--group", "groupA"},  {"--not-user", "notUserA"}, {"--not-group", "notGroupA"}, {"--nearly-message", "nearly"}};
  Action action{.act = kAct};
  for (std::size_t i = 0; i < call.words.size(); ++i) {
    const std::string& word = call.words[i];
    if (const auto name = lua_names.find(word); name != lua_names.end() && ++i < call.words.size()) {
      const bool is_list = name->second.ends_with('A');
      for (const std::string_view value : split(call.words[i], is_list ? ' ' : '\0')) {
        action.named[name->second].emplace_back(value);
      }
    } else if (word == "--soft" || word == "--hard") {
      action.named["kind"] = {word.substr(2)};
    } else if (!word.starts_with('-')) {
      action.named["name"].push_back(word);
    }
  }
  return record(call, std::move(action));
}

Answer source_script(Call& call) {
  if (call.words.size() > 2) call.words = {call.first(), join(std::span(call.words).subspan(1), " ")};
  return with_words<Act::kSourceScript>(call);
}

Answer use_folders(Call& call, Act act) {
  if (std::ranges::count(call.words, "-a") + std::ranges::count(call.words, "--append") > 0) act = Act::kAppendPath;
  for (const std::string& folder : without_options(call.words)) {
    MUSTER_TRY(record(call, {.act = act, .words = {"MODULEPATH", folder}}));
  }
  return "";
}

Answer swap_modules(Call& call) {
  const Words names = without_options(call.words);
  if (names.empty()) return fail(Errc::kBadValue, "module swap needs the names of modules");
  if (names.size() > 1) MUSTER_TRY(record(call, {.act = Act::kUnload, .requests = {request_for(names.front())}}));
  return record(call, {.act = Act::kLoad, .requests = {request_for(names.back())}});
}

Answer is_loaded(Call& call) {
  Evaluation& evaluation = call.running.evaluation;
  if (call.words.empty()) return truth(std::ranges::any_of(evaluation.loaded(), &Loaded::is_active));
  // A module is still loaded while its file runs to unload it.
  const bool is_leaving = call.subject().mode == Mode::kUnload;
  return truth(std::ranges::any_of(call.words, [&](const std::string& name) {
    const Request request = request_for(name);
    return evaluation.find_loaded(request, Standing::kActive) ||
           (is_leaving && evaluation.find_loaded(request, Standing::kPending));
  }));
}

Answer is_available(Call& call) {
  return truth(std::ranges::any_of(
      call.words, [&](const std::string& name) { return call.running.evaluation.is_available(request_for(name)); }));
}

Answer module_command(Call& call) {
  const std::string verb = call.first();
  if (!call.words.empty()) call.words.erase(call.words.begin());
  if (verb == "load" || verb == "add") return with_modules<Act::kLoad>(call);
  if (verb == "try-load" || verb == "try-add") return with_modules<Act::kTryLoad>(call);
  if (verb == "load-any" || verb == "add-any") return with_modules<Act::kLoadAny>(call);
  if (verb == "unload" || verb == "rm" || verb == "del" || verb == "remove") return with_modules<Act::kUnload>(call);
  if (verb == "swap" || verb == "switch") return swap_modules(call);
  if (verb == "use") return use_folders(call, Act::kPrependPath);
  if (verb == "unuse") return use_folders(call, Act::kRemovePath);
  if (verb == "purge") return record(call, {.act = Act::kPurge});
  if (verb == "is-loaded") return is_loaded(call);
  if (verb == "is-avail") return is_available(call);
  return fail(Errc::kBadValue, fmt::format("a modulefile cannot run `module {}`", printable(verb)));
}

std::string_view tcl_mode_name(std::string_view mode) {
  if (mode == "unload") return "remove";
  if (mode == "show") return "display";
  return mode == "spider" ? "load" : mode;
}

Answer loaded_full_name(Call& call, const std::string& name) {
  const Loaded* loaded = call.running.evaluation.find_loaded(request_for(name), Standing::kActive);
  return loaded ? loaded->module.full_name() : "";
}

// What `module-info TOPIC` gives, and `module-info TOPIC VALUE` compares with.
std::optional<std::string> plain_info(const Subject& subject, std::string_view topic) {
  std::string mode(tcl_mode_name(mode_name(subject.mode)));
  if (topic == "mode") return mode;
  if (topic == "command") return subject.mode == Mode::kUnload ? "unload" : mode;
  if (topic == "name") return subject.module.full_name();
  if (topic == "specified") return subject.asked;
  if (topic == "shell") return std::string(subject.shell.name);
  if (topic == "shelltype") return std::string(type_name(subject.shell));
  if (topic == "username") return user_name(::getuid());
  if (topic == "type") return "Tcl";
  if (topic == "flags") return "0";
  return topic == "user" ? std::optional("") : std::nullopt;
}

Answer module_info(Call& call) {
  const std::string topic = call.first();
  const std::string about = call.words.size() > 1 ? call.words[1] : "";
  if (const std::optional<std::string> info = plain_info(call.subject(), topic)) {
    return about.empty() ? *info : truth(*info == (topic == "mode" ? tcl_mode_name(about) : about));
  }
  if (topic == "usergroups") return truth(is_in_group(about));
  if (topic == "loaded") return loaded_full_name(call, about);
  if (topic == "symbols") return "";
  if (topic == "version" || topic == "alias") {
    Catalogue* catalogue = call.running.evaluation.catalogue();
    return catalogue ? catalogue->resolve_alias(about) : about;
  }
  return fail(Errc::kBadValue, fmt::format("module-info cannot tell {}", in_quotes(topic)));
}

Answer get_variable(Call& call) {
  if (call.first().starts_with("--")) call.words.erase(call.words.begin());
  return call.running.variable(call.first()).value_or(call.words.size() > 1 ? call.words[1] : "");
}

Answer compare(Call& call) {
  if (call.words.size() != 2) return fail(Errc::kBadValue, "versioncmp needs two versions");
  const std::weak_ordering order = compare_versions(call.words[0], call.words[1]);
  return std::is_lt(order) ? "-1" : truth(std::is_gt(order));
}

Answer note_file(Call& call) {
  call.running.evaluation.note_file(call.first());
  return call.first();
}

Answer file_text(Call& call) {
  call.running.evaluation.note_file(call.first());
  return read_modulefile(call.first());
}

struct Command {
  const char* name;
  Answer (*run)(Call&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"setenv", with_variable<Act::kSetenv>},
    {"unsetenv", with_variable<Act::kUnsetenv>},
    {"pushenv", with_variable<Act::kPushenv>},
    {"prepend-path", with_path<Act::kPrependPath>},
    {"append-path", with_path<Act::kAppendPath>},
    {"remove-path", with_path<Act::kRemovePath>},
    {"set-alias", with_words<Act::kSetAlias>},
    {"unset-alias", with_words<Act::kUnsetAlias>},
    {"set-function", with_words<Act::kSetFunction>},
    {"unset-function", with_words<Act::kUnsetFunction>},
    {"complete", with_words<Act::kComplete>},
    {"uncomplete", with_words<Act::kUncomplete>},
    {"source-sh", source_script},
    {"family", with_words<Act::kFamily>},
    {"add-property", with_words<Act::kAddProperty>},
    {"remove-property", with_words<Act::kRemoveProperty>},
    {"extensions", with_words<Act::kExtensions>},
    {"module-whatis", with_text<Act::kWhatis>},
    {"module-help", with_text<Act::kHelp>},
    {"reportWarning", with_text<Act::kWarning>},
    {"reportError", with_text<Act::kError>},
    {"inherit", with_words<Act::kInherit>},
    {"require-fullname", with_words<Act::kRequireFullName>},
    {"always-load", with_modules<Act::kAlwaysLoad>},
    {"depends-on", with_modules<Act::kDependsOn>},
    {"depends-on-any", with_modules<Act::kDependsOnAny>},
    {"prereq", with_modules<Act::kPrereqAny>},
    {"prereq-any", with_modules<Act::kPrereqAny>},
    {"prereq-all", with_modules<Act::kPrereq>},
    {"conflict", with_modules<Act::kConflict>},
    {"module", module_command},
    {"module-info", module_info},
    {"is-loaded", is_loaded},
    {"is-avail", is_available},
    {"myModuleName", [](Call& call) { return Answer(call.subject().module.name); }},
    {"myModuleVersion", [](Call& call) { return Answer(call.subject().module.version); }},
    {"getenv", get_variable},
    {"versioncmp", compare},
    {"module-version", with_words<Act::kModuleVersion>},
    {"module-alias", with_words<Act::kModuleAlias>},
    {"hide-version", with_words<Act::kHideVersion>},
    {"hide-modulefile", with_words<Act::kHideFile>},
    {"module-hide", with_conditions<Act::kHide>},
    {"module-forbid", with_conditions<Act::kForbid>},
    // For the prelude.
    {"::muster::write", with_words<Act::kWrite>},
    {"::muster::note_file", note_file},
    {"::muster::text_of", file_text},
    {"::muster::has_effects", [](Call& call) { return truth(call.subject().has_effects); }},
    {"::muster::program_folder", [](Call&) { return program_folder(); }},
});

Running*& running_in(Tcl_Interp* tcl) { return *static_cast<Running**>(Tcl_GetAssocData(tcl, "running", nullptr)); }

int run_command(void* data, Tcl_Interp* tcl, int count, Tcl_Obj* const* objects) {
  const Command& command = *static_cast<const Command*>(data);
  Call call{.running = *running_in(tcl), .name = command.name};
  for (Tcl_Obj* object : std::span(objects, count).subspan(1)) call.words.push_back(text_of(object));
  const Answer answer = command.run(call);
  Tcl_SetObjResult(tcl, object_for(answer ? *answer : describe(answer.error())));
  return answer ? TCL_OK : TCL_ERROR;
}

// Runs its arguments as a command, giving the programs that it starts the modulefile's variables.
int run_with_variables(void*, Tcl_Interp* tcl, int count, Tcl_Obj* const* objects) {
  const ExportedEnvironment exported(running_in(tcl)->variables());
  return Tcl_EvalObjv(tcl, count - 1, objects + 1, 0);
}

}  // namespace

void define_commands(Tcl_Interp* tcl, Running** running) {
  Tcl_SetAssocData(tcl, "running", nullptr, static_cast<void*>(running));
  for (const Command& command : kCommands) {
    Tcl_CreateObjCommand(tcl, command.name, run_command, const_cast<Command*>(&command), nullptr);
  }
  Tcl_CreateObjCommand(tcl, "::muster::with_variables", run_with_variables, nullptr, nullptr);
}

}  // namespace muster::modules::tcl
