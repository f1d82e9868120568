#include "cli/step/multi_prog.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster::cli {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr const char* kRemedy = "write each line as RANKS PROGRAM [ARGUMENTS], such as: 0,2-3 ./worker %t";

Result<std::vector<std::string>> words_of(std::string_view command, std::uint32_t rank, std::uint32_t offset) {
  std::vector<std::string> words;
  bool in_word = false;
  bool is_quoted = false;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    const char next = i + 1 < command.size() ? command[i + 1] : '\0';
    if (!is_quoted && kBlanks.contains(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && c == '\\' && next != '\0') {
      words.back() += command[++i];
    } else if (!is_quoted && c == '%' && (next == 't' || next == 'o')) {
      words.back() += fmt::format("{}", command[++i] == 't' ? rank : offset);
    } else {
      words.back() += c;
    }
  }
  if (is_quoted) return fail(Errc::kBadValue, "a quote is not closed", kRemedy);
  if (words.empty()) return fail(Errc::kBadValue, "no program is named", kRemedy);
  return words;
}

}  // namespace

Result<MultiProg> MultiProg::parse(std::string_view text) {
  MultiProg file;
  std::string joined;
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    joined += line;
    if (line.ends_with('\\')) {
      joined.pop_back();
      continue;
    }
    const std::string whole = std::exchange(joined, "");
    if (trim(whole).empty() || trim(whole).starts_with('#')) continue;
    Result<Line> parsed = parse_line(trim(whole));
    if (!parsed) return fail_within(fmt::format("line {}", number), parsed.error());
    file.lines_.push_back(*std::move(parsed));
  }
  if (!joined.empty()) return fail(Errc::kBadValue, "the last line ends with a backslash", kRemedy);
  if (file.lines_.empty()) return fail(Errc::kBadValue, "no program is named", kRemedy);
  return file;
}

Result<MultiProg::Line> MultiProg::parse_line(std::string_view text) {
  const std::string_view ranks = text.substr(0, text.find_first_of(kBlanks));
  Line line{.command = std::string(text.substr(ranks.size()))};
  MUSTER_TRY(words_of(line.command, 0, 0));
  if (ranks == "*") {
    line.ranks.push_back({.last = limits::kCount});
    return line;
  }
  for (const std::string_view part : split(ranks, ',')) {
    const auto [from, to] = cut(part, '-');
    const auto first = parse_unsigned(from, limits::kCount);
    const auto last = parse_unsigned(to.value_or(from), limits::kCount);
    if (!first || !last || *first > *last) {
      return fail(Errc::kBadValue, fmt::format("{} is not a list of ranks", in_quotes(ranks)), kRemedy);
    }
    line.ranks.push_back({.first = static_cast<std::uint32_t>(*first), .last = static_cast<std::uint32_t>(*last)});
  }
  return line;
}

Result<std::vector<std::string>> MultiProg::command_of(std::uint32_t rank) const {
  for (const Line& line : lines_) {
    for (std::uint32_t earlier = 0; const Range& range : line.ranks) {
      if (rank >= range.first && rank <= range.last) return words_of(line.command, rank, earlier + rank - range.first);
      earlier += range.last - range.first + 1;
    }
  }
  return fail(Errc::kBadValue, fmt::format("No executable program specified for this task: {}", rank),
              "add a line for it to the --multi-prog file, or a last line for rank *");
}

}  // namespace muster::cli
