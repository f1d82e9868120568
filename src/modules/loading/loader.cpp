#include "modules/loading/loader.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/advice/waiver.h"
#include "modules/loading/admin_notes.h"
#include "modules/loading/application.h"
#include "modules/recipes/restoring.h"
#include "modules/version_order.h"

namespace muster::modules {
namespace {

// As it was asked for, without what its modulefile said.
Loaded wanted_again(const Loaded& loaded, Module module) {
  return {.module = std::move(module),
          .asked = loaded.asked,
          .pulled_by = loaded.pulled_by,
          .depth = loaded.depth,
          .dependents = loaded.dependents};
}

}  // namespace

Loaded* Loader::entry(std::string_view name) {
  std::vector<Loaded>& modules = session_.state().modules;
  const auto found = std::ranges::find_if(modules, [&](const Loaded& loaded) { return loaded.module.name == name; });
  return found == modules.end() ? nullptr : &*found;
}

void Loader::forget(std::string_view name) {
  std::erase_if(session_.state().modules, [&](const Loaded& loaded) { return loaded.module.name == name; });
}

Result<> Loader::load(const Request& request) { return load_each({&request, 1}); }

// As in Lmod, MODULEPATH is followed after the whole list, but at once when a module replaces another of its name.
Result<> Loader::load_each(std::span<const Request> requests, bool skip_missing) {
  for (const Request& request : requests) {
    if (!skip_missing || session_.catalogue().find(request)) MUSTER_TRY(load_as(request, 0));
  }
  return follow_if_outermost();
}

Result<> Loader::load_as(const Request& request, int dependents) {
  if (!running_.empty() && is_waived(session_, running_.back(), request)) return {};
  std::optional<Module> module = session_.catalogue().find(request);
  if (!module) return std::unexpected(session_.catalogue().unknown(request));
  const bool replaces = entry(module->name) && entry(module->name)->is_active();
  MUSTER_TRY(load_module({.module = *module,
                          .asked = request.has_range() || request.latest ? module->full_name() : request.name,
                          .pulled_by = running_.empty() ? "" : running_.back().full_name(),
                          .depth = static_cast<int>(running_.size()),
                          .dependents = dependents}));
  return replaces ? follow_if_outermost() : Result<>();
}

Result<> Loader::load_alone(const Loaded& wanted) {
  const Request request = request_for(wanted.asked);
  std::optional<Module> module = session_.catalogue().find(request);
  if (!module) return std::unexpected(session_.catalogue().unknown(request));
  is_rearranging_ = true;
  MUSTER_TRY(load_module(wanted_again(wanted, *std::move(module)), true));
  (void)session_.take_module_path_change();
  return {};
}

Result<> Loader::load_changed(const Loaded& saved, const Module& module) {
  is_rearranging_ = true;
  for (const std::string& name : saved.depends_on) MUSTER_TRY(release({name}));
  MUSTER_TRY(load_module(wanted_again(saved, module)));
  (void)session_.take_module_path_change();
  return {};
}

Result<> Loader::check_no_cycle(const Module& module) const {
  const auto first = std::ranges::find(running_, module.file, &Module::file);
  if (first == running_.end()) return {};
  std::string chain;
  for (const Module& link : std::span(first, running_.end())) chain += link.full_name() + " -> ";
  return fail(Errc::kBadValue, fmt::format("modules load each other in a loop: {}{}", chain, module.full_name()));
}

Result<> Loader::make_room_for(const Module& module) {
  const Loaded* old = entry(module.name);
  if (old && old->is_active()) {
    if (old->module.version != module.version && !is_rearranging_ &&
        session_.environment().is_on("LMOD_DISABLE_SAME_NAME_AUTOSWAP")) {
      return fail(Errc::kWrongState,
                  fmt::format("{} is loaded, and this site does not replace versions unasked", old->module.full_name()),
                  fmt::format("use `module swap {} {}`", old->module.full_name(), module.full_name()));
    }
    MUSTER_TRY(unload_module(module.name));
    MUSTER_TRY(follow_if_outermost());
  }
  forget(module.name);
  return {};
}

Result<> Loader::load_module(const Loaded& wanted, bool alone) {
  const Module& module = wanted.module;
  MUSTER_TRY(check_no_cycle(module));
  if (const auto reason = session_.catalogue().why_forbidden(module)) {
    return fail(Errc::kDenied, fmt::format("this site forbids loading {}", module.full_name()), *reason);
  }
  MUSTER_ASSIGN(const std::string text, read_modulefile(module.file));
  // For a file that declines. Copying the session for every file would be slow; a Tcl file has done nothing by then.
  std::optional<Session> before;
  if (module.is_lua() ? text.contains("LmodBreak") : entry(module.name) != nullptr) before = session_;

  MUSTER_TRY(make_room_for(module));
  session_.state().modules.push_back(wanted);
  session_.state().modules.back().standing = Standing::kPending;
  Application application(*this, wanted, Mode::kLoad, alone);
  running_.push_back(module);
  MUSTER_ASSIGN(const Ending ending, evaluate(application, module.file, text));
  running_.pop_back();

  if (ending == Ending::kDeclined) {
    forget(module.name);
    if (before) before->messages() = session_.messages();
    if (before) session_ = *std::move(before);
    return {};
  }
  if (Loaded* loaded = entry(module.name)) {
    loaded->standing = Standing::kActive;
    std::vector<Loaded>& modules = session_.state().modules;
    const auto place = modules.begin() + (loaded - modules.data());
    std::rotate(place, place + 1, modules.end());
  }
  if (!application.rivals().empty()) return replace_rivals(wanted, application.rivals(), alone);
  if (const auto note = admin_note(session_.environment(), module)) session_.tell(module.full_name() + ": " + *note);
  return {};
}

// Unloading a rival may unset what the new module has set, so that is loaded afresh.
Result<> Loader::replace_rivals(const Loaded& wanted, const std::vector<std::string>& rivals, bool alone) {
  const bool was_rearranging = std::exchange(is_rearranging_, true);
  for (const std::string& name : rivals) {
    if (const Loaded* rival = entry(name)) {
      session_.tell(fmt::format("{} replaces {}", wanted.module.full_name(), rival->module.full_name()));
    }
    MUSTER_TRY(unload_module(name));
  }
  MUSTER_TRY(unload_module(wanted.module.name));
  if (++replacements_ > kMostReplacements) {
    return fail(Errc::kBadValue, fmt::format("{}: it loads a module of its own family, in a loop", wanted.module.file));
  }
  MUSTER_TRY(load_module(wanted, alone));
  --replacements_;
  is_rearranging_ = was_rearranging;
  return {};
}

const Loaded* Loader::find_to_unload(const Request& request) {
  for (const Standing standing : {Standing::kActive, Standing::kInactive}) {
    if (const Loaded* found = find_among(session_.modules(), request, standing, session_.catalogue())) return found;
  }
  const auto found = std::ranges::find_if(session_.modules(), [&](const Loaded& loaded) {
    return loaded.standing != Standing::kPending && !request.has_range() &&
           (loaded.asked == request.name || is_beneath(loaded.module, request));
  });
  return found == session_.modules().end() ? nullptr : &*found;
}

Result<> Loader::unload(const Request& request) {
  const Loaded* loaded = find_to_unload(request);
  if (!loaded) return {};
  MUSTER_TRY(unload_module(loaded->module.name));
  return follow_if_outermost();
}

Result<Ending> Loader::evaluate_to_unload(const Loaded& loaded) {
  Application application(*this, loaded, Mode::kUnload);
  const std::size_t depth = running_.size();
  running_.push_back(loaded.module);
  Result<Ending> ending = evaluate(application, loaded.module.file);
  running_.resize(depth);
  return ending;
}

Result<> Loader::run_to_unload(const Loaded& loaded) {
  if (!path_exists(loaded.module.file)) {
    session_.tell(fmt::format("warning: {} has gone, so what it set stays set", printable(loaded.module.file)));
    return {};
  }
  const Session before = session_;
  Result<Ending> ending = evaluate_to_unload(loaded);
  // It may need a variable of a module that this command has unloaded already.
  if (!ending && ending.error().code == Errc::kBadValue && !recalls_variables_) {
    session_ = before;
    recalls_variables_ = true;
    ending = evaluate_to_unload(loaded);
    recalls_variables_ = false;
  }
  if (ending) return {};
  if (!force_) {
    return fail(ending.error().code, ending.error().cause,
                fmt::format("`module --force unload {}` unloads as much as it can", loaded.module.name));
  }
  session_.tell(fmt::format("warning: {}, so some of what it set may stay set", ending.error().cause));
  return {};
}

Result<> Loader::unload_module(std::string name) {  // NOLINT(performance-unnecessary-value-param): its entry goes.
  Loaded* found = entry(name);
  if (!found || found->standing == Standing::kPending) return {};
  const Loaded loaded = *found;
  if (loaded.is_active()) {
    found->standing = Standing::kPending;
    session_.note_unload();
    MUSTER_TRY(run_to_unload(loaded));
  }
  forget(name);
  return {};
}

Result<> Loader::hold(const Request& request) {
  if (find_among(session_.modules(), request, Standing::kPending, session_.catalogue())) return {};
  const Loaded* loaded = find_to_unload(request);
  if (!loaded || !loaded->is_active()) {
    // A partial version may lead to the module that is loaded.
    const std::optional<Module> module = session_.catalogue().find(request);
    loaded = module ? entry(module->name) : nullptr;
    // Those that held a module before it became inactive still do.
    if (loaded && !loaded->is_active()) return load_as(request, loaded->dependents + 1);
    if (!loaded || loaded->module != *module) return load_as(request, 1);
  }
  if (loaded->depth > 0) ++entry(loaded->module.name)->dependents;
  return {};
}

Result<> Loader::release(const Request& request) {
  const Loaded* found = find_held(session_, request);
  if (!found) found = find_to_unload(request);
  if (!found || found->depth == 0) return {};
  if (--entry(found->module.name)->dependents > 0) return {};
  return unload_module(found->module.name);
}

Result<> Loader::put_back_sticky(const std::vector<Loaded>& before) {
  for (const Loaded& loaded : before) {
    if (force_ || !loaded.is_active() || !loaded.is_sticky()) continue;
    if (const Loaded* now = entry(loaded.module.name); now && now->is_active()) continue;
    const std::optional<Module> module = session_.catalogue().find({loaded.module.full_name()});
    if (!module) continue;
    MUSTER_TRY(load_module(wanted_again(loaded, *module)));
    session_.tell(fmt::format("{} is sticky and stays loaded; --force unloads it", module->full_name()));
  }
  return follow_if_outermost();
}

Result<> Loader::unload_for_user(std::span<const Request> requests) {
  const std::vector<Loaded> before = session_.modules();
  for (const Request& request : requests) {
    if (const Loaded* loaded = find_to_unload(request)) MUSTER_TRY(unload_module(loaded->module.name));
  }
  MUSTER_TRY(follow_if_outermost());
  return put_back_sticky(before);
}

// Newest first, so that each file still finds what those before it have set.
Result<> Loader::purge() {
  MUSTER_TRY(leave_recipe(session_));
  const std::vector<Loaded> before = session_.modules();
  for (const Loaded& loaded : before | std::views::reverse) MUSTER_TRY(unload_module(loaded.module.name));
  session_.state().notes.clear();
  return put_back_sticky(before);
}

// Each step may close or open a further level of a hierarchy, which is followed at once.
Result<> Loader::reload_or_deactivate(const std::string& name, bool even_unchanged) {
  if (!entry(name)) return {};  // It went with the module that had loaded it.
  const Loaded old = *entry(name);
  const Request request = request_for(old.asked);
  std::optional<Module> module = session_.catalogue().find(request);
  if (old.is_active() ? module && module->file == old.module.file && !even_unchanged : !module) return {};
  MUSTER_TRY(unload_module(name));
  MUSTER_TRY(follow_module_path());
  if (entry(name)) return {};  // Another module has loaded it meanwhile.
  module = session_.catalogue().find(request);
  if (!module) {
    session_.state().modules.push_back(wanted_again(old, old.module));
    session_.state().modules.back().standing = Standing::kInactive;
    return {};
  }
  MUSTER_TRY(load_module(wanted_again(old, *module)));
  // A module whose own folder shadows it would be reloaded for ever.
  const std::optional<Module> next = session_.catalogue().find(request);
  if (next && next->file != module->file) (void)session_.take_module_path_change();
  return follow_module_path();
}

Result<> Loader::reload_each(bool even_unchanged) {
  constexpr int kMostRounds = 1000;
  if (++rounds_ > kMostRounds)
    return fail(Errc::kBadValue, "the loaded modules change MODULEPATH for each other in a loop");
  std::vector<Loaded> modules = session_.modules();
  std::ranges::stable_partition(modules, &Loaded::is_active);
  for (const Loaded& loaded : modules) MUSTER_TRY(reload_or_deactivate(loaded.module.name, even_unchanged));
  // Inactive modules go last, in the order that they had, which is the order that they will return in.
  std::ranges::stable_sort(session_.state().modules, {}, [&](const Loaded& loaded) {
    const auto is_namesake = [&](const Loaded& old) { return old.module.name == loaded.module.name; };
    return loaded.is_active() ? -1 : std::ranges::find_if(modules, is_namesake) - modules.begin();
  });
  return {};
}

Result<> Loader::follow_module_path() { return session_.take_module_path_change() ? reload_each(false) : Result<>(); }

Result<> Loader::follow_if_outermost() {
  return running_.empty() && !is_rearranging_ ? follow_module_path() : Result<>();
}

// Dependencies are held meanwhile, so that they keep their versions while those that need them are away.
Result<> Loader::reload_all() {
  std::vector<Request> held;
  for (Loaded& loaded : session_.state().modules) {
    if (loaded.dependents == 0 || !loaded.is_active()) continue;
    ++loaded.dependents;
    held.push_back({loaded.module.full_name()});
  }
  MUSTER_TRY(reload_each(true));
  for (const Request& request : held) {
    const Loaded* loaded = find_held(session_, request);
    if (!loaded) continue;
    const auto holds_it = [&](const Loaded& other) {
      return std::ranges::any_of(other.depends_on,
                                 [&](const auto& name) { return find_held(session_, {name}) == loaded; });
    };
    // One that was replaced and then loaded afresh has lost the hold already.
    if (loaded->dependents > std::ranges::count_if(session_.modules(), holds_it)) MUSTER_TRY(release(request));
  }
  return follow_module_path();
}

Result<> Loader::refresh() {
  for (const Loaded& loaded : std::vector(session_.modules())) {
    if (!loaded.is_active() || !path_exists(loaded.module.file)) continue;
    Application application(*this, loaded, Mode::kRefresh);
    MUSTER_TRY(evaluate(application, loaded.module.file));
  }
  return {};
}

const Loaded* find_held(const Session& session, const Request& request) {
  if (const Loaded* loaded = session.find_loaded(request)) return loaded;
  const auto found = std::ranges::find_if(session.modules(), [&](const Loaded& loaded) {
    const std::string start = loaded.module.name + '/';
    return loaded.is_active() && request.name.starts_with(start) &&
           begins_version(request.name.substr(start.size()), loaded.module.version);
  });
  return found == session.modules().end() ? nullptr : &*found;
}

}  // namespace muster::modules
