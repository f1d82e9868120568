#include "modules/session.h"

#include <fmt/core.h>

#include "base/text.h"
#include "modules/loading/loader.h"

namespace muster::modules {
namespace {

Result<> check_setting(std::string_view name, const std::optional<std::string>& value) {
  constexpr std::size_t kLongestVariable = 128 << 10;  // The kernel's limit, for the name and the value.
  MUSTER_TRY(check_variable_name(name));
  if (!value) return {};
  if (value->contains('\0')) return fail(Errc::kBadValue, fmt::format("the value of {} holds a zero byte", name));
  if (name.size() + value->size() + 2 <= kLongestVariable) return {};
  return fail(Errc::kTooLarge, fmt::format("{} would be over 128 KiB, and then no program could start", name));
}

}  // namespace

Session::Session(Environment environment, State state, Shell shell, Catalogue& catalogue)
    : environment_(std::move(environment)), state_(std::move(state)), shell_(shell), catalogue_(&catalogue) {
  note_module_path();
  module_path_changed_ = false;
}

const Loaded* Session::find_loaded(const Request& request) const {
  return find_among(state_.modules, request, Standing::kActive, catalogue());
}

Result<> Session::load(const Request& request) { return Loader(*this).load(request); }
Result<> Session::unload(const Request& request, bool force) {
  return Loader(*this, force).unload_for_user({&request, 1});
}
Result<> Session::purge(bool force) { return Loader(*this, force).purge(); }
Result<> Session::load_alone(const Loaded& wanted) { return Loader(*this).load_alone(wanted); }
Result<> Session::follow_module_path() { return Loader(*this).follow_module_path(); }

Result<> Session::set_variable(std::string_view name, std::optional<std::string> value) {
  if (const auto path = paths_.find(name); path != paths_.end()) paths_.erase(path);
  return store(name, std::move(value));
}

Result<> Session::change_path(std::string_view name, PathChange change) {
  if (environment_.is_on("LMOD_TMOD_PATH_RULE")) {
    change.repeats = Repeats::kStay;
  } else if (environment_.is_on("LMOD_DUPLICATE_PATHS") && name != "MODULEPATH") {
    change.repeats = Repeats::kDuplicate;
  }
  const std::string key(name);
  PathCounts& counts = state_.path_counts[key];
  auto path = paths_.find(name);
  if (path == paths_.end() || path->second.delimiter() != change.delimiter) {
    CountedPath parsed(environment_.get(name), std::string(change.delimiter), counts, change.repeats);
    path = paths_.insert_or_assign(key, std::move(parsed)).first;
  }
  path->second.change(change, counts);
  if (counts.empty()) state_.path_counts.erase(key);
  return store(name, path->second.value());
}

Result<> Session::store(std::string_view name, std::optional<std::string> value) {
  MUSTER_TRY(check_setting(name, value));
  environment_.set(name, std::move(value));
  if (name == "MODULEPATH") note_module_path();
  return {};
}

void Session::note_module_path() {
  std::vector<std::string> roots = module_roots(environment_);
  module_path_changed_ = module_path_changed_ || roots != roots_;
  roots_ = std::move(roots);
}

Catalogue& Session::catalogue() const {
  if (catalogue_->roots() != roots_) catalogue_->set_roots(roots_);
  return *catalogue_;
}

void Session::tell(std::string_view text) {
  if (!is_quiet()) messages_.append("module: ").append(text).append("\n");
}

bool Session::is_quiet() const {
  return quiet_ || environment_.is_on("LMOD_QUIET") || environment_.is_on("LMOD_EXPERT");
}

Result<ByName<std::optional<std::string>>> Session::changes() const {
  Environment environment = environment_;
  write_state(state_, environment);
  ByName<std::optional<std::string>> changes = environment.changes();
  for (const auto& [name, value] : changes) MUSTER_TRY(check_setting(name, value));
  return changes;
}

}  // namespace muster::modules
