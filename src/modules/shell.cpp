#include "modules/shell.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::modules {
namespace {

constexpr auto kShells = std::to_array<Shell>({
    {"bash", Dialect::kSh},
    {"sh", Dialect::kSh},
    {"ksh", Dialect::kSh},
    {"zsh", Dialect::kSh},
    {"csh", Dialect::kCsh},
    {"tcsh", Dialect::kCsh},
    {"fish", Dialect::kFish},
    {"python", Dialect::kPython},
});

bool is_name_character(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Never two quotes in a row within the word, which zsh's RC_QUOTES would read as one.
std::string sh_word(std::string_view text) {
  std::string word;
  for (bool first = true; const std::string_view part : split(text, '\'')) {
    if (!std::exchange(first, false)) word += "\\'";
    if (!part.empty()) word.append("'").append(part).append("'");
  }
  return word.empty() ? "''" : word;
}

// What quotes protect depends on histchars and backslash_quote; a backslash always does.
std::string csh_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if (c == '\n') {
      word += "'\\\n'";
      continue;
    }
    if (!is_name_character(c) && c != '/' && c != '.' && static_cast<unsigned char>(c) < 0x80) word += '\\';
    word += c;
  }
  return word.empty() ? "''" : word;
}

std::string fish_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') word += '\\';
    word += c;
  }
  return word + '\'';
}

std::string python_word(std::string_view text) {
  std::string word = "os.fsdecode(b'";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
    word += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return word + "')";
}

// An alias in csh reaches its arguments by way of history.
std::string csh_alias_body(std::string_view body) {
  std::string text;
  body = trim(body);
  if (body.ends_with(';')) body.remove_suffix(1);
  for (std::size_t i = 0; i < body.size(); ++i) {
    const char next = i + 1 < body.size() ? body[i + 1] : ' ';
    if (body[i] == '$' && (next == '*' || next == '@' || (next >= '1' && next <= '9'))) {
      text += is_digit(next) ? std::string{'!', ':', next} : "!*";
      ++i;
    } else {
      text += body[i] == '\n' ? ';' : body[i];
    }
  }
  return text;
}

// An alias in fish is given its arguments at the end, and may not name them as other shells do.
std::string_view fish_alias_body(std::string_view body) {
  body = trim(body);
  for (const std::string_view arguments : {"$*", "$@", R"("$@")", R"("$*")"}) {
    if (body.ends_with(arguments)) body.remove_suffix(arguments.size());
  }
  return body;
}

using Definition = std::optional<std::string>;

std::string variable_code(Shell shell, const std::string& name, const Definition& value) {
  const std::string word = value ? shell_word(shell, *value) : "";
  switch (shell.dialect) {
    case Dialect::kSh: return value ? fmt::format("export {}={}", name, word) : "unset -v " + name;
    case Dialect::kCsh: return value ? fmt::format("setenv {} {}", name, word) : "unsetenv " + name;
    case Dialect::kFish: return value ? fmt::format("set -gx {} {}", name, word) : "set -eg " + name;
    case Dialect::kPython:
      return value ? fmt::format("os.environ['{}'] = {}", name, word) : fmt::format("os.environ.pop('{}', None)", name);
  }
  return "";
}

std::string alias_code(Shell shell, const std::string& name, const Definition& body) {
  switch (shell.dialect) {
    case Dialect::kSh:
      return body ? fmt::format("alias {}={}", name, sh_word(*body)) : fmt::format("unalias {} 2>/dev/null || :", name);
    case Dialect::kCsh:
      return body ? fmt::format("alias {} {}", name, csh_word(csh_alias_body(*body))) : "unalias " + name;
    case Dialect::kFish:
      return body ? fmt::format("alias {} {}", name, fish_word(fish_alias_body(*body))) : "functions -e " + name;
    case Dialect::kPython: break;
  }
  return "";
}

// Code from a modulefile goes through eval, so that a mistake in it cannot spoil the rest.
std::string command_code(Shell shell, const std::string& command) {
  if (shell.dialect == Dialect::kSh || shell.dialect == Dialect::kFish) return "eval " + shell_word(shell, command);
  return command;
}

std::string function_code(Shell shell, const std::string& name, const Definition& body) {
  if (shell.dialect == Dialect::kFish && body) {
    return command_code(shell, fmt::format("function {}\n{}\nend", name, *body));
  }
  if (shell.dialect != Dialect::kSh) return alias_code(shell, name, body);
  if (!body) return fmt::format("unset -f {} 2>/dev/null || :", name);
  const std::string_view commands = trim(*body).empty() ? ":" : std::string_view(*body);
  // An alias of the same name would be expanded in the definition.
  return fmt::format("{}\n{}", alias_code(shell, name, std::nullopt),
                     command_code(shell, fmt::format("{}() {{\n{}\n}}{}", name, commands,
                                                     shell.name == "bash" ? "; export -f " + name : "")));
}

std::string completion_code(Shell shell, const std::string& name, const Definition& how) {
  if (shell.name == "bash") {
    return how ? command_code(shell, fmt::format("complete {} {}", *how, name))
               : fmt::format("complete -r {} 2>/dev/null || :", name);
  }
  if (shell.name == "tcsh") return how ? fmt::format("complete {} {}", name, *how) : "uncomplete " + name;
  if (shell.name != "fish") return "";
  return how ? command_code(shell, fmt::format("complete -c {} {}", name, *how)) : "complete -e -c " + name;
}

}  // namespace

Result<Shell> find_shell(std::string_view name) {
  if (const auto* found = std::ranges::find(kShells, name, &Shell::name); found != kShells.end()) return *found;
  return fail(Errc::kBadValue, fmt::format("there is no code for the shell {}", in_quotes(name)),
              "name bash, sh, ksh, zsh, csh, tcsh, fish or python");
}

std::string_view type_name(Shell shell) {
  static constexpr std::array kNames{"sh", "csh", "fish", "python"};
  return kNames.at(std::to_underlying(shell.dialect));
}

Result<> check_variable_name(std::string_view name) {
  if (!name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_name_character)) return {};
  return fail(Errc::kBadValue, fmt::format("{} cannot be the name of a variable", in_quotes(name)),
              "use letters, digits and underscores, and no digit first");
}

Result<> check_command_name(std::string_view name) {
  const auto is_allowed = [](char c) { return is_name_character(c) || std::string_view("-+.:,@").contains(c); };
  if (!name.empty() && name.front() != '-' && name.front() != '+' && std::ranges::all_of(name, is_allowed)) return {};
  return fail(Errc::kBadValue, fmt::format("{} cannot be the name of an alias or function", in_quotes(name)),
              "use letters, digits and _-+.:,@");
}

std::string shell_word(Shell shell, std::string_view text) {
  static constexpr std::array kQuoters{sh_word, csh_word, fish_word, python_word};
  return kQuoters.at(std::to_underlying(shell.dialect))(text);
}

std::string code_to_apply(Shell shell, const ByName<Definition>& variables, const ShellEffects& effects) {
  std::string code = shell.dialect == Dialect::kPython ? "import os\n" : "";
  const auto add = [&](const std::string& line) { code.append(line).append(line.empty() ? "" : "\n"); };
  for (const std::string& command : effects.first_commands) add(command_code(shell, command));
  for (const auto& [name, value] : variables) add(variable_code(shell, name, value));
  for (const auto& [name, body] : effects.functions) add(function_code(shell, name, body));
  for (const auto& [name, body] : effects.aliases) add(alias_code(shell, name, body));
  for (const auto& [name, how] : effects.completions) add(completion_code(shell, name, how));
  for (const std::string& command : effects.commands) add(command_code(shell, command));
  return code;
}

std::string code_to_print(Shell shell, std::string_view text) {
  if (shell.dialect == Dialect::kPython) {
    return text.empty() ? "" : fmt::format("import os\nprint({}, end='')\n", python_word(text));
  }
  // In pieces, because printf is a program of its own in csh.
  constexpr std::size_t kPiece = 30'000;
  std::string code;
  while (!text.empty()) {
    const std::size_t line_end = text.find('\n', kPiece);
    const std::string_view piece = text.substr(0, line_end == std::string_view::npos ? line_end : line_end + 1);
    code += fmt::format("{} %s {}\n", shell.dialect == Dialect::kCsh ? "/usr/bin/printf" : "printf",
                        shell_word(shell, piece));
    text.remove_prefix(piece.size());
  }
  return code;
}

std::string code_for_status(Shell shell, bool success) {
  if (shell.dialect == Dialect::kPython) return success ? "_mlstatus = True\n" : "_mlstatus = False\n";
  if (shell.dialect == Dialect::kCsh) return success ? "( exit 0 )\n" : "( exit 1 )\n";
  return success ? "true\n" : "false\n";
}

}  // namespace muster::modules
