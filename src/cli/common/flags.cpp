#include "cli/common/flags.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"

namespace muster::cli {
namespace {

struct Lookalike {
  std::string_view typographic;
  std::string_view plain;
};

constexpr auto kLookalikes = std::to_array<Lookalike>({
    {"\u2010", "-"}, {"\u2011", "-"}, {"\u2012", "-"}, {"\u2013", "-"},  {"\u2014", "-"},  {"\u2015", "-"},
    {"\u2212", "-"}, {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u201e", "\""},
    {"\u00a0", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2007", " "},  {"\u2009", " "},  {"\u202f", " "},
    {"\u3000", " "}, {"\u200b", ""},  {"\ufeff", ""},
});

const Lookalike* lookalike_at(std::string_view text) {
  const auto* const found =
      std::ranges::find_if(kLookalikes, [&](const Lookalike& entry) { return text.starts_with(entry.typographic); });
  return found == kLookalikes.end() ? nullptr : found;
}

// Editors turn "--time" into one long dash, but also "-t" into one: a word of several small letters is a long flag.
bool is_long_name(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of("= \t"));
  return word.size() > 2 && std::ranges::all_of(word.substr(0, 3), [](char c) { return c >= 'a' && c <= 'z'; });
}

bool is_optional(const Flag& flag) {
  return flag.value.starts_with('[') && flag.value.find(']') == flag.value.size() - 1;
}

std::string help_remedy() { return fmt::format("`{} --help` lists the options", command_name()); }

std::string format_table(std::string_view usage, std::string_view summary, std::span<const Flag> table) {
  std::string text;
  for (const std::string_view line : split(usage, '\n')) text += fmt::format("usage\t{}\n", line);
  for (const std::string_view line : split(summary, '\n')) text += fmt::format("summary\t{}\n", line);
  for (const Flag& flag : table) {
    if (flag.help.empty()) continue;
    const std::string letter(flag.letter != 0 ? 1 : 0, flag.letter);
    text += fmt::format("flag\t{}\t{}\t{}\t{}\n", flag.name, letter, flag.value, flag.help);
  }
  return text;
}

// Only long lines are broken, so a summary may lay out its own lists.
std::string folded(std::string_view summary) {
  constexpr std::size_t kWidth = 120;
  std::string text;
  for (std::string_view line : split(summary, '\n')) {
    while (line.size() > kWidth) {
      const std::size_t blank = line.rfind(' ', kWidth);
      if (blank == std::string_view::npos) break;
      text.append(line.substr(0, blank)) += '\n';
      line.remove_prefix(blank + 1);
    }
    text.append(line) += '\n';
  }
  return text;
}

class Parser {
 public:
  Parser(Arguments arguments, std::span<const Flag> table) : rest_(arguments), table_(table) {}

  Result<CommandLine> parse(Operands operands) {
    while (!rest_.empty()) {
      const std::string word = straighten_flag(take());
      if (word == "--") break;
      if (word.starts_with("--")) {
        MUSTER_TRY(read_long(std::string_view(word).substr(2)));
      } else if (word.size() > 1 && word.front() == '-') {
        MUSTER_TRY(read_letters(std::string_view(word).substr(1)));
      } else {
        line_.operands.push_back(word);
        if (operands == Operands::kEndFlags) break;
      }
    }
    line_.operands.insert(line_.operands.end(), rest_.begin(), rest_.end());
    return std::move(line_);
  }

 private:
  const std::string& take() {
    const std::string& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  // Only the flag's name: a value may hold such characters on purpose.
  static std::string straighten_flag(const std::string& word) {
    const std::size_t equals = std::min(word.find('='), word.size());
    const Lookalike* first = lookalike_at(word);
    if (!word.starts_with("--") && (first == nullptr || first->plain != "-")) return word;
    std::string plain = straighten(std::string_view(word).substr(0, equals)) + word.substr(equals);
    if (plain != word) note(fmt::format("note: reading {} as {}", in_quotes(word), in_quotes(plain)));
    return plain;
  }

  Result<std::size_t> find_long(std::string_view name) const {
    std::vector<std::string> matches;
    std::vector<std::string_view> names;
    std::size_t index = 0;
    for (std::size_t i = 0; i < table_.size(); ++i) {
      if (table_[i].name == name && !name.empty()) return i;
      names.push_back(table_[i].name);
      if (name.empty() || name.size() < table_[i].least || !table_[i].name.starts_with(name)) continue;
      if (!matches.empty() && table_[i].letter != 0 && table_[i].letter == table_[index].letter) continue;  // An alias.
      matches.push_back(fmt::format("--{}", table_[i].name));
      index = i;
    }
    if (matches.size() == 1) return index;
    const std::string flag = in_quotes(fmt::format("--{}", name));
    if (!matches.empty()) {
      return fail(Errc::kBadValue, fmt::format("option {} is ambiguous", flag),
                  fmt::format("it could be {}", some_of(matches)));
    }
    const auto near = nearest(name, names);
    return fail(Errc::kBadValue, fmt::format("unrecognized option {}", flag),
                near ? fmt::format("did you mean --{}?", *near) : help_remedy());
  }

  Result<> read_long(std::string_view text) {
    const auto [name, value] = cut(text, '=');
    MUSTER_ASSIGN(const std::size_t index, find_long(name));
    if (value && table_[index].value.empty()) {
      return fail(Errc::kBadValue, fmt::format("option '--{}' doesn't allow an argument", table_[index].name),
                  "leave out the '=' and what follows");
    }
    return add(index, value);
  }

  Result<> read_letters(std::string_view letters) {
    while (!letters.empty()) {
      const auto flag = std::ranges::find(table_, letters.front(), &Flag::letter);
      if (flag == table_.end() || letters.front() == 0) {
        return fail(Errc::kBadValue, fmt::format("invalid option -- {}", in_quotes(letters.substr(0, 1))),
                    help_remedy());
      }
      letters.remove_prefix(1);
      const std::size_t index = flag - table_.begin();
      if (!flag->value.empty()) return add(index, letters.empty() ? std::nullopt : std::optional(letters));
      MUSTER_TRY(add(index, std::nullopt));
    }
    return {};
  }

  Result<> add(std::size_t index, std::optional<std::string_view> value) {
    const Flag& flag = table_[index];
    if (!value && !flag.value.empty() && !is_optional(flag)) {
      if (rest_.empty()) {
        return fail(Errc::kBadValue, fmt::format("option '--{}' requires an argument", flag.name),
                    fmt::format("write --{}={}", flag.name, flag.value));
      }
      value = take();
    }
    line_.flags.push_back({.index = index, .value = std::optional<std::string>(value)});
    return {};
  }

  Arguments rest_;
  std::span<const Flag> table_;
  CommandLine line_;
};

}  // namespace

Result<CommandLine> parse_command_line(Arguments arguments, std::span<const Flag> table, Operands operands) {
  return Parser(arguments, table).parse(operands);
}

Result<> expect_no_operands(std::span<const std::string> operands) {
  if (operands.empty()) return {};
  return fail(Errc::kBadValue, fmt::format("unexpected argument {}", in_quotes(operands.front())), help_remedy());
}

std::string straighten(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const Lookalike* found = static_cast<unsigned char>(text.front()) < 0x80 ? nullptr : lookalike_at(text);
    if (found == nullptr) {
      plain += text.front();
      text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(found->typographic.size());
    const bool starts_word = plain.empty() || plain.back() == ' ' || plain.back() == '\t';
    plain += found->plain == "-" && starts_word && is_long_name(text) ? "--" : found->plain;
  }
  return plain;
}

std::string format_help(std::string_view usage, std::string_view summary, std::span<const Flag> table) {
  if (environment_value("MUSTER_HELP_FORMAT") == "table") return format_table(usage, summary, table);
  constexpr std::size_t kColumn = 32;
  std::string text = fmt::format("Usage: {}\n{}\nOptions:\n", usage, folded(summary));
  for (const Flag& flag : table) {
    if (flag.help.empty()) continue;
    std::string left = flag.letter != 0 ? fmt::format("  -{}", flag.letter) : "    ";
    if (!flag.name.empty()) left += fmt::format("{} --{}", flag.letter != 0 ? ',' : ' ', flag.name);
    if (is_optional(flag)) {
      left += fmt::format("[={}", flag.value.substr(1));
    } else if (!flag.value.empty()) {
      left += fmt::format("={}", flag.value);
    }
    if (left.size() >= kColumn) text += std::exchange(left, "") + "\n";
    text += fmt::format("{:{}}{}\n", left, kColumn, flag.help);
  }
  return text;
}

}  // namespace muster::cli
