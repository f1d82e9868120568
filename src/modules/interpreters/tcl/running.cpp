#include <algorithm>

#include "base/text.h"
#include "modules/interpreters/tcl/commands.h"

namespace muster::modules::tcl {
namespace {

// Tcl writes a zero byte as C0 80, and a character above U+FFFF as its two UTF-16 halves.
void restore_character(std::string& text, std::size_t at) {
  const auto byte = [&](std::size_t i) { return at + i < text.size() ? static_cast<unsigned char>(text[at + i]) : 0U; };
  if (byte(0) == 0xc0 && byte(1) == 0x80) text.replace(at, 2, 1, '\0');
  if (byte(0) != 0xed || byte(1) >> 4 != 0xa || byte(3) != 0xed || byte(4) >> 4 != 0xb) return;
  const unsigned code =
      0x10000 + ((byte(1) & 0xf) << 16 | (byte(2) & 0x3f) << 10 | (byte(4) & 0xf) << 6 | (byte(5) & 0x3f));
  const auto six_bits = [&](int shift) { return static_cast<char>(0x80 | (code >> shift & 0x3f)); };
  text.replace(at, 6, {static_cast<char>(0xf0 | code >> 18), six_bits(12), six_bits(6), six_bits(0)});
}

void show_variable(Tcl_Interp* tcl, const char* name, const std::optional<std::string>& value) {
  if (value) {
    Tcl_SetVar2Ex(tcl, "env", name, object_for(*value), TCL_GLOBAL_ONLY);
  } else {
    Tcl_UnsetVar2(tcl, "env", name, TCL_GLOBAL_ONLY);
  }
}

char* on_env_access(void* data, Tcl_Interp* tcl, const char*, const char* name, int flags) {
  static bool is_showing = false;
  if (is_showing || (!name && !(flags & TCL_TRACE_ARRAY))) return nullptr;
  Running& running = *static_cast<Running*>(data);
  is_showing = true;
  if (flags & TCL_TRACE_ARRAY) {
    for (const auto& [each, value] : running.variables()) show_variable(tcl, each.c_str(), running.variable(each));
  } else if (flags & TCL_TRACE_READS) {
    show_variable(tcl, name, running.variable(name));
  } else {
    const char* value = flags & TCL_TRACE_WRITES ? Tcl_GetVar2(tcl, "env", name, TCL_GLOBAL_ONLY) : nullptr;
    running.own_variables[name] = value ? std::optional<std::string>(value) : std::nullopt;
  }
  is_showing = false;
  return nullptr;
}

}  // namespace

std::optional<std::string> Running::variable(std::string_view name) {
  if (const auto own = own_variables.find(name); own != own_variables.end()) return own->second;
  std::optional<std::string> value(evaluation.variable_or_version(name));
  for (const Action& action : actions) {
    if (!changes_variable(action.act) || action.words[0] != name) continue;
    // A file that is being unloaded still reads back what it sets.
    const bool sets = action.act == Act::kSetenv || action.act == Act::kPushenv;
    if (sets || evaluation.subject().mode != Mode::kUnload) value = value_after(action, value);
  }
  return value;
}

ByName<std::string> Running::variables() {
  Environment environment = evaluation.environment();
  for (const Action& action : actions) {
    if (changes_variable(action.act)) environment.set(action.words[0], variable(action.words[0]));
  }
  for (const auto& [name, value] : own_variables) environment.set(name, value);
  return environment.all();
}

int Running::line_with(std::string_view first, std::string_view second) const {
  for (int line = command_line; const std::string_view text : split(command, '\n')) {
    if (text.contains(first) && text.contains(second) && !trim(text).starts_with('#')) return line;
    ++line;
  }
  return command_line;
}

void link_env_array(Tcl_Interp* tcl, Running& running) {
  Tcl_UnsetVar2(tcl, "env", nullptr, TCL_GLOBAL_ONLY);
  Tcl_SetVar2(tcl, "env", "", "", TCL_GLOBAL_ONLY);  // Makes it an array.
  Tcl_UnsetVar2(tcl, "env", "", TCL_GLOBAL_ONLY);
  constexpr int kEveryAccess = TCL_TRACE_READS | TCL_TRACE_WRITES | TCL_TRACE_UNSETS | TCL_TRACE_ARRAY;
  Tcl_TraceVar2(tcl, "env", nullptr, TCL_GLOBAL_ONLY | kEveryAccess, on_env_access, &running);
}

std::string text_of(Tcl_Obj* object) {
  int size = 0;
  const char* data = Tcl_GetStringFromObj(object, &size);
  std::string text(data, size);
  for (std::size_t at = 0; (at = text.find_first_of("\xc0\xed", at)) != std::string::npos; ++at)
    restore_character(text, at);
  return text;
}

Tcl_Obj* object_for(std::string_view text) { return Tcl_NewStringObj(text.data(), static_cast<int>(text.size())); }

}  // namespace muster::modules::tcl
