#include "cli/submit/batch_script.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/common/words.h"
#include "model/option_values.h"

namespace muster::cli {
namespace {

constexpr std::string_view kMark = "#SBATCH";

// What stands between plain quotes was typed on purpose, and stays.
std::string straighten_unquoted(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t open = std::min(text.find_first_of("\"'"), text.size());
    plain += straighten(text.substr(0, open));
    if (open == text.size()) break;
    const std::size_t end = std::min(text.find(text[open], open + 1), text.size() - 1) + 1;
    plain += text.substr(open, end - open);
    text.remove_prefix(end);
  }
  return plain;
}

// Lines that share a fault get one remark, which names the first few.
class LineList {
 public:
  void add(std::size_t line) { lines_.push_back(fmt::format("line {}", line)); }
  [[nodiscard]] std::string remark(std::string_view kind, std::string_view text) const {
    return lines_.empty() ? "" : fmt::format("{}: {}: {}", kind, some_of(lines_), text);
  }

 private:
  std::vector<std::string> lines_;
};

class Scanner {
 public:
  Result<> scan(BatchScript& script) {
    std::string_view rest = script.text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
      const auto [line, after] = cut(rest, '\n');
      MUSTER_TRY(read_line(line, number));
      rest = after.value_or("");
    }
    script.directives = std::move(directives_);
    script.foreign_directive = foreign_.remark("warning", "another scheduler's directive is ignored; use #SBATCH");
    for (const std::string& remark : {
             typographic_.remark("note", "reading typographic dashes, quotes or spaces as plain ones"),
             indented_.remark("warning", "an indented #SBATCH is ignored; start it in the first column"),
             late_.remark("warning", "an #SBATCH below the first command is ignored; move it up"),
         }) {
      if (!remark.empty()) script.remarks.push_back(remark);
    }
    return {};
  }

 private:
  Result<> read_line(std::string_view line, std::size_t number) {
    if (line.starts_with(kMark) && in_header_) return read_directive(line.substr(kMark.size()), number);
    // Pasted text may be indented with no-break spaces.
    const std::string plain = in_header_ ? straighten(line) : "";
    const std::string_view content = trim(in_header_ ? plain : line);
    if (content.starts_with(kMark)) {
      (in_header_ ? indented_ : late_).add(number);
    } else if (in_header_ && all_among(content.substr(0, content.find_first_of(" \t")), "#PBS,#BSUB,#SLURM")) {
      foreign_.add(number);
    } else if (!content.empty() && !content.starts_with('#')) {
      in_header_ = false;
    }
    return {};
  }

  Result<> read_directive(std::string_view text, std::size_t number) {
    directive_bytes_ += text.size() + kMark.size();
    if (directive_bytes_ > limits::kArgumentBytes) {
      return fail(Errc::kTooLarge,
                  fmt::format("the #SBATCH lines are over the limit of {} bytes", limits::kArgumentBytes),
                  "remove those that repeat");
    }
    auto words = split_words(text);
    // A curly apostrophe inside a word would become an open quote, and is then taken as it is.
    if (auto plain = split_words(straighten_unquoted(text)); plain && plain != words) {
      typographic_.add(number);
      words = std::move(plain);
    }
    if (!words) {
      return fail(Errc::kBadValue, fmt::format("Unmatched quote in {} (line {})", in_quotes(trim(text)), number),
                  "close the quote, or put a backslash before it");
    }
    directives_.push_back({.line = number, .words = *std::move(words)});
    return {};
  }

  bool in_header_ = true;
  std::size_t directive_bytes_ = 0;
  std::vector<Directive> directives_;
  LineList typographic_;
  LineList indented_;
  LineList late_;
  LineList foreign_;
};

Result<> check_is_script(std::string_view text) {
  constexpr std::string_view kRemedy = "give a script whose first line is #!/bin/bash, or a command with --wrap";
  if (text.empty()) return fail(Errc::kBadValue, "Batch script is empty", std::string(kRemedy));
  if (trim(text).empty()) return fail(Errc::kBadValue, "Batch script contains only whitespace", std::string(kRemedy));
  if (!text.starts_with("#!")) {
    return fail(Errc::kBadValue,
                fmt::format("This does not look like a batch script: line 1 is {}", in_quotes(cut(text, '\n').first)),
                std::string(kRemedy));
  }
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    return fail(Errc::kBadValue,
                fmt::format("Batch script contains a NULL character (line {})",
                            std::ranges::count(text.substr(0, zero), '\n') + 1),
                "keep binary data in a file of its own");
  }
  return {};
}

bool may_call_module(std::string_view command) {
  std::string spaced(command);
  std::ranges::replace_if(spaced, [](char c) { return std::string_view(";&|(\n\t").contains(c); }, ' ');
  return std::ranges::any_of(split(spaced, ' '),
                             [](std::string_view word) { return word == "module" || word == "ml"; });
}

}  // namespace

Result<BatchScript> parse_batch_script(std::string bytes, std::string_view path) {
  CleanText clean = clean_saved_text(std::move(bytes));
  MUSTER_TRY(check_is_script(clean.text));
  BatchScript script{.text = std::move(clean.text)};
  if (!clean.removed.empty()) {
    script.remarks.push_back(fmt::format("note: running a copy of {} without {}",
                                         path.empty() ? "the script" : in_quotes(path), join(clean.removed, " and ")));
  }
  MUSTER_TRY(Scanner().scan(script));
  return script;
}

BatchScript wrap_command(std::string_view command) {
  // Only bash reads $BASH_ENV and inherits functions, and Debian's sh is not bash.
  constexpr std::string_view kDefineModule =
      R"([ ! -r "${BASH_ENV%/*}/functions.sh" ] || . "${BASH_ENV%/*}/functions.sh")";
  // As in scripts.bash, another module system may have been set up since.
  const bool has_rival =
      !environment_value("LMOD_CMD").value_or("").empty() || !environment_value("MODULESHOME").value_or("").empty();
  const bool has_module = environment_value("BASH_ENV").value_or("").ends_with("/share/muster/module/scripts.bash") &&
                          (environment_value("MUSTER_MODULE") == "yes" || !has_rival);
  return {.text = fmt::format("#!/bin/sh\n# This script was created by sbatch --wrap.\n{}\n{}\n",
                              has_module && may_call_module(command) ? kDefineModule : "", command)};
}

}  // namespace muster::cli
