#include "modules/interpreters/lua/functions.h"

#include <lauxlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/counted_path.h"
#include "modules/interpreters/subprocess.h"
#include "modules/version_order.h"

namespace muster::modules::lua {
namespace {

Evaluation& evaluation_of(lua_State* lua) {
  if (!running(lua)) luaL_error(lua, "no modulefile is running");
  return running(lua)->evaluation;
}

const Subject& subject_of(lua_State* lua) { return evaluation_of(lua).subject(); }

int push(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
  return 1;
}

int push_truth(lua_State* lua, bool truth) {
  lua_pushboolean(lua, truth);
  return 1;
}

void set_field(lua_State* lua, const char* name, std::string_view text) {
  push(lua, text);
  lua_setfield(lua, -2, name);
}

void set_number(lua_State* lua, const char* name, lua_Integer number) {
  lua_pushinteger(lua, number);
  lua_setfield(lua, -2, name);
}

// Whatever the value is.
std::string text_at(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* data = luaL_tolstring(lua, index, &size);
  std::string text(data, size);
  lua_pop(lua, 1);
  return text;
}

std::string string_argument(lua_State* lua, int index) {
  luaL_checkstring(lua, index);
  return text_at(lua, index);
}

std::optional<std::string> field_at(lua_State* lua, int index, const char* name) {
  std::optional<std::string> text;
  if (lua_getfield(lua, index, name) != LUA_TNIL) text = text_at(lua, -1);
  lua_pop(lua, 1);
  return text;
}

// A "<" anywhere in the version leaves the version itself out.
std::optional<VersionBound> bound_at(lua_State* lua, int index, const char* name) {
  std::optional<std::string> version = field_at(lua, index, name);
  if (!version) return std::nullopt;
  const bool inclusive = std::erase(*version, '<') == 0;
  return VersionBound{.version = *std::move(version), .inclusive = inclusive};
}

// What atleast() and its relatives return.
bool is_range_at(lua_State* lua, int index) { return lua_istable(lua, index) && field_at(lua, index, "wanted"); }

Request request_at(lua_State* lua, int index) {
  if (!is_range_at(lua, index)) return request_for(string_argument(lua, index));
  Request request = request_for(*field_at(lua, index, "wanted"));
  request.lowest = bound_at(lua, index, "lowest");
  request.highest = bound_at(lua, index, "highest");
  request.latest = field_at(lua, index, "latest").has_value();
  return request;
}

// A string, or a list of them.
std::vector<std::string> texts_at(lua_State* lua, int index) {
  if (!lua_istable(lua, index)) return {text_at(lua, index)};
  std::vector<std::string> texts;
  for (int i = 1; lua_rawgeti(lua, index, i) != LUA_TNIL; ++i) {
    texts.push_back(text_at(lua, -1));
    lua_pop(lua, 1);
  }
  lua_pop(lua, 1);
  return texts;
}

// Turns f{"a", "b", name = "c"} into f("a", "b") and named values.
void unpack_table_call(lua_State* lua, Action& action) {
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1)) {
    if (lua_type(lua, -2) == LUA_TSTRING) action.named[text_at(lua, -2)] = texts_at(lua, lua_gettop(lua));
  }
  const int count = static_cast<int>(lua_rawlen(lua, 1));
  luaL_checkstack(lua, count + LUA_MINSTACK, "too many values");
  for (int i = 1; i <= count; ++i) lua_rawgeti(lua, 1, i);
  lua_remove(lua, 1);
}

// pushenv(name, false) unsets. Otherwise true and false are words, and nil is a mistake.
void settle_value(lua_State* lua, Act act) {
  if (!lua_isboolean(lua, 2)) {
    luaL_checkstring(lua, 2);
  } else if (act == Act::kSetenv || lua_toboolean(lua, 2)) {
    push(lua, text_at(lua, 2));
    lua_replace(lua, 2);
  }
}

Action action_from_arguments(lua_State* lua, Act act) {
  Action action{.act = act, .line = current_line(lua)};
  const bool is_table_call = lua_gettop(lua) == 1 && lua_istable(lua, 1) && !is_range_at(lua, 1);
  if (is_table_call) unpack_table_call(lua, action);
  luaL_argcheck(lua, !is_table_call || lua_gettop(lua) > 0 || !action.named.empty(), 1, "the table is empty");
  const bool takes_anything = act >= Act::kMessage && act <= Act::kError;
  if (act == Act::kSetenv || act == Act::kPushenv) settle_value(lua, act);
  // Lmod's functions take flags there that change nothing here.
  while (!takes_anything && lua_gettop(lua) > 1 && (lua_isnil(lua, -1) || lua_isboolean(lua, -1))) lua_pop(lua, 1);
  for (int i = 1; i <= lua_gettop(lua); ++i) {
    if (takes_modules(act)) {
      action.requests.push_back(request_at(lua, i));
    } else {
      action.words.push_back(takes_anything ? text_at(lua, i) : string_argument(lua, i));
    }
  }
  return action;
}

int stop_file(lua_State* lua) { return luaL_error(lua, "the modulefile was stopped"); }

int fail_file(lua_State* lua, Error error) {
  running(lua)->failure = std::move(error);
  running(lua)->failed_line = current_line(lua);
  return stop_file(lua);
}

int perform_act(lua_State* lua) {
  Evaluation& evaluation = evaluation_of(lua);
  if (running(lua)->failure || running(lua)->declined) return stop_file(lua);
  const Action action = action_from_arguments(lua, static_cast<Act>(lua_tointeger(lua, lua_upvalueindex(1))));
  Result<> done = running(lua)->watchdog->count_action();
  if (done) done = check_action(action);
  if (done) done = evaluation.perform(action);
  return done ? 0 : fail_file(lua, std::move(done).error());
}

int decline(lua_State* lua) {
  if (subject_of(lua).mode != Mode::kLoad) return 0;
  running(lua)->declined = true;
  return stop_file(lua);
}

int get_variable(lua_State* lua) {
  const std::string name = string_argument(lua, 1);
  const std::optional<std::string_view> value = evaluation_of(lua).variable_or_version(name);
  if (const auto own = running(lua)->own_variables.find(name); own != running(lua)->own_variables.end()) {
    return push(lua, own->second);
  }
  if (value) return push(lua, *value);
  lua_pushnil(lua);
  return 1;
}

int set_own_variable(lua_State* lua) {
  (void)evaluation_of(lua);
  if (lua_isnoneornil(lua, 2)) {
    running(lua)->own_variables.erase(string_argument(lua, 1));
  } else {
    running(lua)->own_variables[string_argument(lua, 1)] = string_argument(lua, 2);
  }
  return 0;
}

// Calls its first argument with the rest, giving the programs that it starts the modulefile's variables.
int with_variables(lua_State* lua) {
  ByName<std::string> variables = evaluation_of(lua).environment().all();
  for (const auto& [name, value] : running(lua)->own_variables) variables[name] = value;
  const ExportedEnvironment exported(variables);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

int join_path(lua_State* lua) {
  std::string path;
  for (int i = 1; i <= lua_gettop(lua); ++i) {
    if (!lua_toboolean(lua, i)) continue;
    const std::string part = string_argument(lua, i);
    if (!trim(part).empty()) path.append(path.empty() ? "" : "/").append(trim(part));
  }
  if (path.starts_with('~')) path = with_home(path, evaluation_of(lua).variable("HOME").value_or(""));
  return push(lua, path.starts_with("//") ? tidy_path(path) : tidy_entry(path));
}

std::string path_argument(lua_State* lua) {
  std::string path = string_argument(lua, 1);
  evaluation_of(lua).note_file(path);
  return path;
}

// With the field names of both lfs and posix; nothing if there is no such file.
int file_status(lua_State* lua) {
  const std::string path = path_argument(lua);
  struct stat status{};
  if ((lua_toboolean(lua, 2) ? ::lstat : ::stat)(path.c_str(), &status) != 0) {
    return luaL_fileresult(lua, 0, path.c_str());
  }
  const bool is_regular = S_ISREG(status.st_mode);
  const char* kind = S_ISLNK(status.st_mode) ? "link" : "other";
  if (S_ISDIR(status.st_mode)) kind = "directory";
  lua_newtable(lua);
  set_field(lua, "mode", is_regular ? "file" : kind);
  set_field(lua, "type", is_regular ? "regular" : kind);
  set_number(lua, "size", status.st_size);
  set_number(lua, "uid", status.st_uid);
  set_number(lua, "gid", status.st_gid);
  set_number(lua, "mtime", status.st_mtime);
  set_number(lua, "modification", status.st_mtime);
  return 1;
}

int may_access(lua_State* lua) {
  const std::string_view how = luaL_optstring(lua, 2, "f");
  const int wanted = (how.contains('r') ? R_OK : 0) | (how.contains('w') ? W_OK : 0) | (how.contains('x') ? X_OK : 0);
  if (::access(path_argument(lua).c_str(), wanted) != 0) return luaL_fileresult(lua, 0, nullptr);
  lua_pushinteger(lua, 0);
  return 1;
}

int folder_entries(lua_State* lua) {
  const std::vector<std::string> names = list_folder(path_argument(lua));
  lua_newtable(lua);
  for (lua_Integer i = 0; const std::string& name : names) {
    push(lua, name);
    lua_rawseti(lua, -2, ++i);
  }
  return 1;
}

int resolve_path(lua_State* lua) {
  std::array<char, PATH_MAX> path{};
  return ::realpath(path_argument(lua).c_str(), path.data()) ? push(lua, path.data())
                                                             : luaL_fileresult(lua, 0, nullptr);
}

int file_text(lua_State* lua) {
  const Result<std::string> text = read_modulefile(path_argument(lua));
  if (text) return push(lua, *text);
  lua_pushnil(lua);
  return 1 + push(lua, text.error().cause);
}

int make_folder(lua_State* lua) {
  if (!subject_of(lua).has_effects) return push_truth(lua, true);
  return luaL_fileresult(lua, ::mkdir(string_argument(lua, 1).c_str(), 0777) == 0, nullptr);
}

int system_names(lua_State* lua) {
  utsname names{};
  ::uname(&names);
  lua_newtable(lua);
  set_field(lua, "s", names.sysname);
  set_field(lua, "n", names.nodename);
  set_field(lua, "r", names.release);
  set_field(lua, "v", names.version);
  set_field(lua, "m", names.machine);
  set_number(lua, "uid", ::getuid());
  set_number(lua, "gid", ::getgid());
  set_number(lua, "pid", ::getpid());
  return 1;
}

int loaded_modules(lua_State* lua) {
  lua_newtable(lua);
  lua_Integer count = 0;
  for (const Loaded& loaded : evaluation_of(lua).loaded()) {
    if (!loaded.is_active()) continue;
    lua_newtable(lua);
    set_field(lua, "sn", loaded.module.name);
    set_field(lua, "version", loaded.module.version);
    set_field(lua, "name", loaded.module.full_name());
    set_field(lua, "fullName", loaded.module.full_name());
    set_field(lua, "userName", loaded.asked);
    set_field(lua, "fn", loaded.module.file);
    set_number(lua, "stackDepth", loaded.depth);
    set_number(lua, "loadOrder", ++count);
    lua_rawseti(lua, -2, count);
  }
  return 1;
}

bool stands_as(lua_State* lua, Standing standing) {
  return evaluation_of(lua).find_loaded(request_at(lua, 1), standing);
}

constexpr auto kGlobalFunctions = std::to_array<luaL_Reg>({
    {"myModuleName", [](lua_State* l) { return push(l, subject_of(l).module.name); }},
    {"myModuleVersion", [](lua_State* l) { return push(l, subject_of(l).module.version); }},
    {"myModuleFullName", [](lua_State* l) { return push(l, subject_of(l).module.full_name()); }},
    {"myModuleUsrName", [](lua_State* l) { return push(l, subject_of(l).asked); }},
    {"myFileName", [](lua_State* l) { return push(l, subject_of(l).module.file); }},
    {"myShellName", [](lua_State* l) { return push(l, subject_of(l).shell.name); }},
    {"myShellType", [](lua_State* l) { return push(l, type_name(subject_of(l).shell)); }},
    {"mode", [](lua_State* l) { return push(l, mode_name(subject_of(l).mode)); }},
    {"LmodVersion", [](lua_State* l) { return push(l, kLmodVersion); }},
    {"isloaded",
     [](lua_State* l) { return push_truth(l, stands_as(l, Standing::kActive) || stands_as(l, Standing::kPending)); }},
    {"isPending", [](lua_State* l) { return push_truth(l, stands_as(l, Standing::kPending)); }},
    {"isAvail", [](lua_State* l) { return push_truth(l, evaluation_of(l).is_available(request_at(l, 1))); }},
    {"convertToCanonical", [](lua_State* l) { return push(l, version_key(string_argument(l, 1))); }},
    {"userInGroup", [](lua_State* l) { return push_truth(l, is_in_group(string_argument(l, 1))); }},
    {"loaded_modules", loaded_modules},
    {"pathJoin", join_path},
    {"path_regularize", join_path},
    {"abspath", resolve_path},
    {nullptr, nullptr},
});

constexpr auto kHostFunctions = std::to_array<luaL_Reg>({
    {"has_effects", [](lua_State* l) { return push_truth(l, subject_of(l).has_effects); }},
    {"note_file", [](lua_State* l) { return push(l, path_argument(l)); }},
    {"decline", decline},
    {"getenv", get_variable},
    {"setenv", set_own_variable},
    {"with_variables", with_variables},
    {"status", file_status},
    {"access", may_access},
    {"entries", folder_entries},
    {"text_of", file_text},
    {"mkdir", make_folder},
    {"names", system_names},
    {nullptr, nullptr},
});

}  // namespace

Running*& running(lua_State* lua) { return *static_cast<Running**>(lua_getextraspace(lua)); }

int current_line(lua_State* lua) {
  lua_Debug frame{};
  for (int level = 0; level < 100 && lua_getstack(lua, level, &frame) != 0; ++level) {
    if (lua_getinfo(lua, "Sl", &frame) != 0 && std::string_view(frame.source) == kChunkName) return frame.currentline;
  }
  return 0;
}

void define_functions(lua_State* lua) {
  lua_pushglobaltable(lua);
  luaL_setfuncs(lua, kGlobalFunctions.data(), 0);
  for (const ActForm& form : act_forms()) {
    lua_pushinteger(lua, std::to_underlying(form.act));
    lua_pushcclosure(lua, perform_act, 1);
    lua_setfield(lua, -2, form.lua_name);
  }
  lua_pop(lua, 1);
  lua_newtable(lua);
  luaL_setfuncs(lua, kHostFunctions.data(), 0);
}

}  // namespace muster::modules::lua
