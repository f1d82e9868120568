#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/collection.h"
#include "modules/recipes/shelf.h"
#include "modules/recipes/verbs.h"
#include "modules/verbs/numbered.h"
#include "modules/verbs/verbs.h"

namespace muster::modules::verbs {
namespace {

Result<std::string> collection_named(const Context& context) {
  if (context.arguments.size() > 1) return fail(Errc::kBadValue, "name one collection at a time");
  return context.arguments.empty() ? "default" : context.arguments.front();
}

std::unexpected<Error> no_collection(const Context& context, const std::string& name) {
  const std::vector<std::string> names = collection_names(context.environment());
  return fail(Errc::kNotFound, fmt::format("there is no collection {}", in_quotes(name)),
              names.empty() ? "`module save NAME` makes one" : "yours are " + some_of(names));
}

void say_names(Context& context, std::string_view heading, const std::vector<std::string>& names) {
  if (context.options.terse) {
    for (const std::string& name : names) context.say(printable(name) + '\n');
  } else {
    context.say(fmt::format("{}\n{}", heading, numbered(names, context.width())));
  }
}

}  // namespace

Result<> save(Context& context) {
  MUSTER_ASSIGN(const std::string name, collection_named(context));
  if (context.session.modules().empty() && !context.options.force) {
    return fail(Errc::kWrongState, "no modules are loaded", "--force saves an empty collection");
  }
  MUSTER_TRY(save_collection(context.session, name));
  context.session.tell(fmt::format("saved the collection {}", in_quotes(name)));
  return {};
}

Result<> restore(Context& context) {
  MUSTER_ASSIGN(const std::string name, collection_named(context));
  if (context.options.initial_load) {
    context.session.be_quiet();
    // The site's profile may have got here by `module use`.
    if (context.session.modules().empty())
      context.session.state().first_module_path = context.environment().value("MODULEPATH");
  }
  const std::vector<std::string> files = collection_files(context.environment(), name);
  if (files.empty() && !context.arguments.empty() && find_recipe(context.environment(), name)) {
    return restore_named_recipe(context, name);
  }
  if (files.empty() && (name == "system" || context.arguments.empty())) {
    const bool has_defaults = !context.environment().value("LMOD_SYSTEM_DEFAULT_MODULES").empty();
    return has_defaults || !context.options.initial_load ? reset(context) : Result<>();
  }
  if (files.empty()) {
    Error error = no_collection(context, name).error();
    if (!list_recipes(context.environment()).empty()) error.remedy += "; `module recipes` lists the recipes";
    return std::unexpected(std::move(error));
  }

  MUSTER_ASSIGN(const Collection collection, read_collection(files.front()));
  const bool pins = context.options.pin_versions || context.environment().is_on("LMOD_PIN_VERSIONS");
  if (Result<> done = restore_collection(context.session, collection, pins); !done) {
    return fail_within(fmt::format("cannot restore {}", in_quotes(name)), done.error());
  }
  context.session.tell(fmt::format("restored the collection {}", in_quotes(name)));
  return {};
}

Result<> savelist(Context& context) {
  const std::vector<std::string> names = collection_names(context.environment());
  say_names(context, names.empty() ? "No named collections." : "Named collection list:", names);
  return {};
}

Result<> describe_collection(Context& context) {
  MUSTER_ASSIGN(const std::string name, collection_named(context));
  const std::vector<std::string> files = collection_files(context.environment(), name);
  if (files.empty()) return no_collection(context, name);
  MUSTER_ASSIGN(const Collection collection, read_collection(files.front()));
  std::vector<std::string> names;
  std::ranges::transform(collection.modules, std::back_inserter(names), &Loaded::asked);
  say_names(context, fmt::format("Collection \"{}\" contains:", name), names);
  return {};
}

Result<> disable(Context& context) {
  if (context.arguments.empty()) return fail(Errc::kBadValue, "disable needs the name of a collection");
  for (const std::string& name : context.arguments) {
    const std::vector<std::string> files = collection_files(context.environment(), name);
    if (files.empty()) return no_collection(context, name);
    for (const std::string& file : files) {
      if (std::rename(file.c_str(), (file + '~').c_str()) != 0) return fail_errno("cannot rename " + in_quotes(file));
      context.session.tell(fmt::format("disabled the collection {}; it is now {}~", in_quotes(name), printable(file)));
    }
  }
  return {};
}

}  // namespace muster::modules::verbs
