#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "base/version.h"
#include "modules/inspection.h"
#include "modules/verbs/table.h"
#include "modules/verbs/verbs.h"

namespace muster::modules::verbs {
namespace {

// A bare name means the loaded version, if there is one.
Result<Module> module_to_describe(const Context& context, const std::string& name) {
  const Request request = request_for(name);
  if (const Loaded* loaded = context.session.find_loaded(request)) return loaded->module;
  if (std::optional<Module> module = context.catalogue().find(request)) return *std::move(module);
  return std::unexpected(context.catalogue().unknown(request));
}

Result<std::vector<Action>> actions_of(const Context& context, const Module& module, const std::string& name,
                                       Mode mode) {
  const Subject subject{.module = module, .asked = name, .mode = mode, .shell = context.session.shell()};
  Inspected inspected = inspect(subject, context.environment(), context.catalogue(), context.session.modules());
  MUSTER_TRY(inspected.ending);
  return std::move(inspected.actions);
}

Result<> require_names(const Context& context, std::string_view verb) {
  if (!context.arguments.empty()) return {};
  return fail(Errc::kBadValue, fmt::format("{} needs the name of a module", verb));
}

std::string usage_text() {
  std::string text =
      "usage: module [OPTION]... VERB [ARGUMENT]...\n"
      "       ml                   list what is loaded\n"
      "       ml NAME -OTHER       load NAME and unload OTHER\n"
      "       ml VERB ...          as module\n\nVerbs:\n";
  for (const Verb& verb : all_verbs()) {
    if (!verb.help.empty())
      text += fmt::format("  {:<26} {}\n", fmt::format("{} {}", verb.name, verb.arguments), verb.help);
  }
  text += "\nOptions:\n";
  for (const Option& option : all_options()) {
    if (option.help.empty()) continue;
    const std::string letter = option.letter ? fmt::format("-{},", option.letter) : "";
    const std::string form = fmt::format("{:<3} --{}{}", letter, option.name, option.values ? " VALUE" : "");
    text += fmt::format("  {:<26} {}\n", form, option.help);
  }
  return text;
}

}  // namespace

Result<> show(Context& context) {
  MUSTER_TRY(require_names(context, "show"));
  const std::string rule(std::max<std::size_t>(context.width(), 8) - 4, '-');
  for (const std::string& name : context.arguments) {
    MUSTER_ASSIGN(const Module module, module_to_describe(context, name));
    if (context.options.location || context.options.terse) {
      context.say(module.file + '\n');
      continue;
    }
    context.say(fmt::format("{0}\n   {1}:\n{0}\n", rule, printable(module.file)));
    if (context.options.raw) {
      MUSTER_ASSIGN(const std::string text, read_modulefile(module.file));
      context.say(text);
    } else {
      MUSTER_ASSIGN(const std::vector<Action> actions, actions_of(context, module, name, Mode::kShow));
      for (const Action& action : actions) {
        context.say(action.act == Act::kWrite ? join(action.words, "") : as_lua(action) + '\n');
      }
    }
    context.say("\n");
  }
  return {};
}

Result<> help(Context& context) {
  if (context.arguments.empty()) context.say(usage_text());
  for (const std::string& name : context.arguments) {
    MUSTER_ASSIGN(const Module module, module_to_describe(context, name));
    MUSTER_ASSIGN(const std::vector<Action> actions, actions_of(context, module, name, Mode::kHelp));
    const std::string title = fmt::format(" Module Specific Help for \"{}\" ", printable(module.full_name()));
    context.say(fmt::format("\n{:-^{}}\n", title, std::max(context.width(), title.size() + 2)));
    for (const Action& action : actions) {
      if (action.act == Act::kHelp) context.say(join(action.words, "") + '\n');
      if (action.act == Act::kWrite) context.say(join(action.words, ""));
    }
    context.say("\n");
  }
  return {};
}

Result<> whatis(Context& context) {
  MUSTER_TRY(require_names(context, "whatis"));
  for (const std::string& name : context.arguments) {
    MUSTER_ASSIGN(const Module module, module_to_describe(context, name));
    MUSTER_ASSIGN(const std::vector<Action> actions, actions_of(context, module, name, Mode::kWhatis));
    for (const Action& action : actions) {
      if (action.act != Act::kWhatis) continue;
      context.say(fmt::format("{:<20}: {}\n", printable(module.full_name()), join(action.words, " ")));
    }
    context.say("\n");
  }
  return {};
}

Result<> table_list(Context& context) {
  context.say("activeList = {\n");
  for (const Loaded& loaded : context.session.modules()) {
    if (loaded.is_active())
      context.say(fmt::format("  [\"{}\"] = \"{}\",\n", loaded.module.name, loaded.module.version));
  }
  context.say("}\n");
  return {};
}

Result<> is_loaded(Context& context) {
  context.succeeded = std::ranges::all_of(
      context.arguments, [&](const std::string& name) { return context.session.find_loaded(request_for(name)); });
  return {};
}

Result<> is_avail(Context& context) {
  context.succeeded = std::ranges::all_of(context.arguments, [&](const std::string& name) {
    return context.catalogue().find(request_for(name)).has_value();
  });
  return {};
}

Result<> print_version(Context& context) {
  context.say(fmt::format("Muster module {}, for the modulefiles of Lmod {}\n", version(), kLmodVersion));
  return {};
}

}  // namespace muster::modules::verbs
