#include "modules/advice/replies.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/in_words.h"
#include "base/text.h"
#include "solver/wording.h"

namespace muster::modules {
namespace {

using Reply = nlohmann::json;

std::string dumped(const Reply& reply) { return reply.dump(2, ' ', true, Reply::error_handler_t::replace) + '\n'; }

Reply with_findings(Reply reply, const Findings& findings) {
  reply["consistent"] = findings.problems.empty() && findings.waived.empty();
  reply["warnings"] = findings.warnings;
  reply["notes"] = findings.notes;
  reply["waived"] = findings.waived;
  return reply;
}

std::vector<std::string> ways_out(const Refusal& refusal, Shell shell, const std::string& again) {
  std::vector<std::string> lines;
  lines.reserve(refusal.other_versions.size() + refusal.drops.size());
  for (const std::string& other : refusal.other_versions) lines.push_back("  relax: ask for " + other);
  for (const std::vector<std::string>& drop : refusal.drops)
    lines.push_back("  relax: leave out " + solver::listed(drop));
  for (const std::string& install : refusal.installs)
    lines.push_back((&install == &refusal.installs.front() ? "  install: " : "    and ") + install);
  for (const Refusal::Swap& swap : refusal.swaps) {
    lines.push_back(
        fmt::format("  swap: put {} under {}, which loads {}. That gives {}, as a workaround:", swap.waiver.other,
                    swap.waiver.holder, swap.replaced, counted(swap.modules.size(), "module")));
    lines.push_back(fmt::format("    module load --solve --swap {} {}", typed_line(shell, {&swap.option, 1}), again));
    for (const std::string& note : swap.notes) lines.push_back("    " + note);
  }
  if (refusal.swaps.empty()) lines.emplace_back("  No swap helps.");
  return lines;
}

}  // namespace

std::string typed_line(Shell shell, std::span<const std::string> words) {
  const auto is_safe = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/._-+@:,").contains(c);
  };
  std::vector<std::string> typed;
  for (const std::string& word : words)
    typed.push_back(!word.empty() && std::ranges::all_of(word, is_safe) ? word : shell_word(shell, word));
  return join(typed, " ");
}

std::string findings_text(const Findings& findings) {
  std::string text;
  const auto add = [&](std::string_view label, const std::vector<std::string>& sentences) {
    for (const std::string& sentence : sentences) text += fmt::format("{}: {}\n", label, sentence);
  };
  add("problem", findings.problems);
  add("waived", findings.waived);
  add("warning", findings.warnings);
  add("note", findings.notes);
  return text;
}

std::string refusal_text(const Refusal& refusal, Shell shell, const std::string& again) {
  std::vector<std::string> lines{fmt::format("There is no consistent set, for {}{}.",
                                             refusal.complete ? "" : "at least ",
                                             counted(refusal.reasons.size(), "reason"))};
  for (std::size_t i = 0; i < refusal.reasons.size(); ++i) {
    lines.emplace_back();
    lines.push_back(fmt::format("{}. {}:", i + 1, refusal.reasons[i].headline));
    for (const std::string& chain : refusal.reasons[i].chains) lines.push_back("   - " + chain);
  }
  lines.emplace_back();
  lines.emplace_back("Ways out:");
  std::ranges::move(ways_out(refusal, shell, again), std::back_inserter(lines));
  std::string text;
  for (const std::string& line : lines) text += printable(line) + '\n';
  return text;
}

std::string answer_json(const Answer& answer, const std::string& load_line) {
  std::vector<std::string> leaving;
  leaving.reserve(answer.leaving.size());
  for (const Loaded& loaded : answer.leaving) leaving.push_back(loaded.module.full_name());
  return dumped(
      with_findings({{"command", load_line}, {"modules", answer.modules}, {"unloads", leaving}}, answer.findings));
}

std::string refusal_json(const Refusal& refusal) {
  Reply reply{{"consistent", false},        {"reasons", Reply::array()},         {"complete", refusal.complete},
              {"leave_out", refusal.drops}, {"ask_for", refusal.other_versions}, {"install", refusal.installs},
              {"swaps", Reply::array()}};
  for (const Refusal::Reason& reason : refusal.reasons)
    reply["reasons"].push_back({{"requests", reason.requests}, {"chains", reason.chains}, {"sources", reason.sources}});
  for (const Refusal::Swap& swap : refusal.swaps) {
    reply["swaps"].push_back({{"option", swap.option},
                              {"under", swap.waiver.holder},
                              {"replace", swap.replaced},
                              {"with", swap.waiver.other},
                              {"modules", swap.modules},
                              {"notes", swap.notes}});
  }
  return dumped(reply);
}

std::string findings_json(const Findings& findings) {
  return dumped(with_findings(Reply::object({{"problems", findings.problems}}), findings));
}

}  // namespace muster::modules
