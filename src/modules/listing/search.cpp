#include "modules/listing/search.h"

#include <algorithm>
#include <lua.hpp>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::modules::listing {
namespace {

// Classes such as %D keep their capitals.
std::string lower_case_pattern(std::string_view pattern) {
  std::string lowered = to_lower(pattern);
  for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] != '%') continue;
    ++i;
    lowered[i] = pattern[i];
  }
  return lowered;
}

// The place of the ] that closes the [ at `start`, or a place past the end. A ] that comes first is a member.
std::size_t end_of_set(std::string_view pattern, std::size_t start) {
  const std::size_t first = start + (pattern.substr(start).starts_with("[^") ? 2 : 1);
  std::size_t i = first;
  while (i < pattern.size() && (i == first || pattern[i] != ']')) i += pattern[i] == '%' ? 2 : 1;
  return i;
}

// Lua finds a fault only once a match gets that far, which would make the result depend on the tree.
Result<> check_pattern(std::string_view pattern) {
  const auto refuse = [&](std::string_view fault) {
    return fail(Errc::kBadValue, fmt::format("the pattern {} {}", in_quotes(pattern), fault),
                "-r takes Lua patterns, in which % makes the next character plain");
  };
  int open = 0;
  for (std::size_t i = 0; i < pattern.size() && open >= 0; ++i) {
    if (pattern[i] == '%') {
      if (++i == pattern.size()) return refuse("ends with %");
      if (pattern[i] == 'b') i += 2;
    } else if (pattern[i] == '[') {
      i = end_of_set(pattern, i);
      if (i >= pattern.size()) return refuse("lacks a ]");
    } else if (pattern[i] == '(' || pattern[i] == ')') {
      open += pattern[i] == '(' ? 1 : -1;
    }
  }
  if (open != 0) return refuse("has unbalanced parentheses");
  return {};
}

// With the string library on top of the stack.
bool pattern_is_in(lua_State* lua, std::string_view pattern, std::string_view text) {
  lua_getfield(lua, -1, "find");
  lua_pushlstring(lua, text.data(), text.size());
  lua_pushlstring(lua, pattern.data(), pattern.size());
  const bool found = lua_pcall(lua, 2, 1, 0) == LUA_OK && !lua_isnil(lua, -1);
  lua_pop(lua, 1);
  return found;
}

}  // namespace

Result<Search> Search::of(std::span<const std::string> terms, bool as_patterns) {
  Search search;
  for (const std::string& term : terms) {
    if (as_patterns) MUSTER_TRY(check_pattern(term));
    search.terms_.push_back(as_patterns ? lower_case_pattern(term) : to_lower(term));
  }
  if (as_patterns) {
    lua_State* lua = luaL_newstate();
    if (!lua) return fail(Errc::kSystem, "there is no memory for the search");
    search.lua_.reset(lua, lua_close);
    luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 0);
  }
  return search;
}

bool Search::finds(std::string_view text) const {
  if (is_empty()) return true;
  const std::string lowered = to_lower(text);
  return std::ranges::any_of(terms_, [&](const std::string& term) {
    return lua_ ? pattern_is_in(lua_.get(), term, lowered) : lowered.contains(term);
  });
}

}  // namespace muster::modules::listing
