#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/advice/verbs.h"
#include "modules/loading/loader.h"
#include "modules/verbs/verbs.h"

namespace muster::modules::verbs {
namespace {

Request request_with_options(const Context& context, std::string_view typed) {
  Request request = request_for(typed);
  request.latest = context.options.latest;
  return request;
}

// Each folder is made absolute, so that it outlasts a `cd`.
Result<std::string> folders_in(std::string_view argument) {
  std::vector<std::string> folders;
  for (const std::string_view folder : split(argument, ':')) {
    if (folder.empty()) continue;
    MUSTER_ASSIGN(const std::string here, folder.starts_with('/') ? Result<std::string>("/") : current_folder());
    folders.push_back(tidy_path(absolute_path(folder, here)));
  }
  return join(folders, ":");
}

}  // namespace

Result<> load(Context& context) {
  if (asks_for_solving(context.options)) return load_solved(context);
  const std::vector<Loaded> before = context.session.modules();
  std::vector<Request> leaving;
  std::vector<Request> coming;
  for (const std::string& name : context.arguments) {
    if (name.starts_with('-')) {
      leaving.push_back(request_for(name.substr(1)));
    } else {
      coming.push_back(request_with_options(context, name));
    }
  }
  if (!leaving.empty()) MUSTER_TRY(Loader(context.session, context.options.force).unload_for_user(leaving));
  MUSTER_TRY(Loader(context.session, context.options.force).load_each(coming));
  warn_if_broken(context, before);
  return {};
}

Result<> try_load(Context& context) {
  const std::vector<Loaded> before = context.session.modules();
  std::vector<Request> requests;
  std::ranges::transform(context.arguments, std::back_inserter(requests),
                         [&](const std::string& name) { return request_with_options(context, name); });
  MUSTER_TRY(Loader(context.session).load_each(requests, true));
  warn_if_broken(context, before);
  return {};
}

Result<> load_any(Context& context) {
  for (const std::string& name : context.arguments) {
    const Request request = request_with_options(context, name);
    if (context.catalogue().find(request)) return context.session.load(request);
  }
  return fail(Errc::kNotFound, fmt::format("none of {} can be found", in_quotes(join(context.arguments, " "))));
}

Result<> unload(Context& context) {
  std::vector<Request> requests;
  std::ranges::transform(context.arguments, std::back_inserter(requests), request_for);
  return Loader(context.session, context.options.force).unload_for_user(requests);
}

Result<> swap(Context& context) {
  const std::vector<std::string>& names = context.arguments;
  if (names.empty() || names.size() > 2) return fail(Errc::kBadValue, "swap needs the old module and the new one");
  const Request wanted = request_with_options(context, names.back());
  Request old = request_for(names.front());
  if (names.size() == 1) {
    const std::optional<Module> module = context.catalogue().find(wanted);
    if (!module) return std::unexpected(context.catalogue().unknown(wanted));
    old = {module->name};
  }
  Loader loader(context.session, context.options.force);
  if (!loader.find_to_unload(old)) {
    return fail(Errc::kNotFound, fmt::format("{} is not loaded, so it cannot be swapped", in_quotes(old.name)),
                fmt::format("use `module load {}`", printable(wanted.name)));
  }
  MUSTER_TRY(loader.unload(old));
  MUSTER_TRY(loader.load(wanted));
  warn_if_broken(context, {});
  return {};
}

Result<> purge(Context& context) { return context.session.purge(context.options.force); }

Result<> reset(Context& context) {
  Session& session = context.session;
  std::string defaults = context.environment().value("LMOD_SYSTEM_DEFAULT_MODULES");
  if (defaults.empty()) {
    return fail(Errc::kNotFound, "this site names no default modules in LMOD_SYSTEM_DEFAULT_MODULES",
                "`module purge` unloads everything");
  }
  MUSTER_TRY(session.purge(true));
  if (const std::optional<std::string> first = session.state().first_module_path) {
    session.state().path_counts.erase("MODULEPATH");
    MUSTER_TRY(session.set_variable("MODULEPATH", first));
  }
  std::ranges::replace(defaults, ':', ',');
  for (const std::string& name : split_list(defaults)) {
    if (name != "__NO_SYSTEM_DEFAULT_MODULES__") MUSTER_TRY(session.load(request_for(name)));
  }
  return {};
}

Result<> update(Context& context) { return Loader(context.session, context.options.force).reload_all(); }

Result<> refresh(Context& context) { return Loader(context.session).refresh(); }

Result<> use(Context& context) {
  const std::vector<std::string>& priorities = context.options.priority;
  const auto priority = parse_unsigned(priorities.empty() ? "0" : priorities.back(), 1'000'000'000);
  if (!priority)
    return fail(Errc::kBadValue, fmt::format("--priority needs a number, not {}", in_quotes(priorities.back())));
  for (const std::string& argument : context.arguments) {
    MUSTER_ASSIGN(const std::string folders, folders_in(argument));
    if (folders.empty()) continue;
    MUSTER_TRY(context.session.change_path("MODULEPATH",
                                           {.edit = context.options.append ? PathEdit::kAppend : PathEdit::kPrepend,
                                            .entries = folders,
                                            .priority = static_cast<int>(*priority)}));
  }
  return context.session.follow_module_path();
}

Result<> unuse(Context& context) {
  for (const std::string& argument : context.arguments) {
    MUSTER_ASSIGN(const std::string folders, folders_in(argument));
    for (const std::string& spelling : {argument, folders}) {
      MUSTER_TRY(context.session.change_path("MODULEPATH", {.edit = PathEdit::kRemove, .entries = spelling}));
    }
  }
  return context.session.follow_module_path();
}

}  // namespace muster::modules::verbs
