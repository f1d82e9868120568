#include "modules/interpreters/lua/run.h"

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#include <cstdlib>

#include "base/text.h"
#include "modules/interpreters/lua/functions.h"
#include "modules/interpreters/lua/prelude.h"
#include "modules/interpreters/watchdog.h"

namespace muster::modules::lua {
namespace {

// One call such as string.rep() could take all memory before the watchdog looks.
void* allocate(void*, void* block, std::size_t, std::size_t size) {
  constexpr std::size_t kLargestBlock = 128 << 20;
  if (size > kLargestBlock) Watchdog::give_up("stopped for using too much memory");
  if (size > 0) return std::realloc(block, size);
  std::free(block);
  return nullptr;
}

// Starting Lua costs as much as running twenty modulefiles, so all share one state, each with globals of its own.
// The first value on its stack is the function that the prelude returns.
lua_State* shared_state() {
  static lua_State* const state = [] {
    lua_State* lua = lua_newstate(allocate, nullptr);
    running(lua) = nullptr;
    luaL_openlibs(lua);
    luaL_loadbufferx(lua, kPrelude.data(), kPrelude.size(), "=prelude", "t");
    lua_getglobal(lua, "load");
    define_functions(lua);
    lua_insert(lua, -2);
    lua_call(lua, 2, 1);
    return lua;
  }();
  return state;
}

// A thread for each file gives it a stack of its own, so that a long chain of loads does not overflow Lua's.
class FileThread final : public Interruptible {
 public:
  explicit FileThread(Running& file) : lua_(lua_newthread(shared_state())) {
    reference_ = luaL_ref(shared_state(), LUA_REGISTRYINDEX);
    running(lua_) = &file;
  }
  FileThread(const FileThread&) = delete;
  FileThread& operator=(const FileThread&) = delete;
  ~FileThread() { luaL_unref(shared_state(), LUA_REGISTRYINDEX, reference_); }

  void interrupt() override {
    // At every instruction, so that pcall() cannot carry on.
    lua_sethook(lua_, [](lua_State* lua, lua_Debug*) { luaL_error(lua, "interrupted"); }, LUA_MASKCOUNT, 1);
  }

  int line() const override { return current_line(lua_); }

  // Gives the message if it fails.
  std::optional<std::string> run(std::string_view text) {
    if (text.starts_with('#')) text.remove_prefix(std::min(text.find('\n'), text.size()));
    lua_pushlightuserdata(lua_, &failed_line_);
    lua_pushcclosure(lua_, note_line, 1);
    lua_pushvalue(shared_state(), 1);
    lua_xmove(shared_state(), lua_, 1);
    if (luaL_loadbufferx(lua_, text.data(), text.size(), kChunkName, "t") == LUA_OK &&
        lua_pcall(lua_, 1, 0, 1) == LUA_OK) {
      return std::nullopt;
    }
    return without_place(lua_isstring(lua_, -1) ? lua_tostring(lua_, -1) : "the modulefile raised an error");
  }

  int failed_line() const { return failed_line_; }

 private:
  // Runs while the stack of the error is still there.
  static int note_line(lua_State* lua) {
    int& line = *static_cast<int*>(lua_touserdata(lua, lua_upvalueindex(1)));
    if (line == 0) line = current_line(lua);
    return 1;
  }

  std::string without_place(std::string_view message) {
    const auto [chunk, rest] = cut(message, ':');
    const auto [line, text] = cut(rest.value_or(""), ':');
    if (!text || (chunk != kChunkName + 1 && chunk != "prelude")) return std::string(message);
    if (failed_line_ == 0) failed_line_ = static_cast<int>(parse_unsigned(line, 1 << 30).value_or(0));
    return std::string(trim(*text));
  }

  lua_State* lua_;
  int reference_ = LUA_NOREF;
  int failed_line_ = 0;
};

}  // namespace

Result<Ending> run(Evaluation& evaluation, const std::string& file, const std::string& text) {
  Running state{.evaluation = evaluation};
  FileThread thread(state);
  Watchdog watchdog(file, evaluation, thread);
  state.watchdog = &watchdog;
  const std::optional<std::string> message = thread.run(text);

  if (std::optional<Error> verdict = watchdog.verdict()) {
    lua_gc(shared_state(), LUA_GCCOLLECT);
    return fail_at(file, thread.failed_line(), *std::move(verdict));
  }
  if (state.failure) return fail_at(file, state.failed_line, *std::move(state.failure));
  if (state.declined) return Ending::kDeclined;
  if (message) return fail_at(file, thread.failed_line(), {Errc::kBadValue, printable(*message), ""});
  return Ending::kFinished;
}

}  // namespace muster::modules::lua
