#include "modules/listing/spider_reports.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/facts.h"
#include "modules/listing/layout.h"
#include "modules/listing/marks.h"

namespace muster::modules::listing {
namespace {

constexpr std::string_view kAboutExtensions = "(E) marks an extension, which comes with another module.\n\n";

std::string marked_name(const Offer& offer) { return offer.full_name() + (offer.is_extension ? " (E)" : ""); }

// That of the highest version that has one.
std::string_view description_of(Offers offers) {
  for (const Offer& offer : std::views::reverse(offers)) {
    if (offer.is_extension) continue;
    if (const std::string_view text = offer.summary->whatis_for("Description"); !text.empty()) return text;
  }
  return {};
}

std::string heading(std::string_view title, std::size_t width) {
  return '\n' + plain_rule(width) + printable(title) + '\n' + plain_rule(width);
}

std::string paragraph(std::string_view title, std::string_view text, std::size_t width) {
  return text.empty() ? "" : fmt::format("    {}:\n{}\n", title, filled(text, 6, width));
}

std::string similar_names(std::span<const std::string> similar, std::size_t width) {
  return similar.empty() ? "" : "     Other possible modules matches:\n" + filled(join(similar, ", "), 8, width);
}

std::string line_of_versions(Offers offers, std::size_t width) {
  std::string line = fmt::format("  {}:", offers.front().name);
  const std::vector<Offers> versions = by_version(offers);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const std::string name = marked_name(versions[i].front());
    line += i == 0 ? " " : ", ";
    if (i != 0 && line.size() + name.size() > width) {
      line += "...";
      break;
    }
    line += name;
  }
  return printable(line) + '\n';
}

std::string properties_of(const Summary& summary, std::size_t width) {
  std::vector<std::string> meanings;
  for (const std::string& property : summary.properties) {
    const Mark mark = mark_for_property(property);
    meanings.emplace_back(mark.meaning.empty() ? mark.letter : mark.meaning);
  }
  return paragraph("Properties", join(meanings, "; "), width);
}

std::string how_to_load(const Survey& survey, Offers offers) {
  std::set<std::string> ways;
  for (const Offer& offer : offers) {
    if (offer.is_extension) continue;
    for (const auto& way : survey.ways_to(offer.module->root)) ways.insert(printable(join(way, "  ")));
  }
  const std::string name = printable(offers.front().full_name());
  std::string text;
  if (ways.erase("") != 0) {
    text = fmt::format("    This module can be loaded directly: module load {}\n\n", name);
    if (ways.empty()) return text;
    text += "    Additional variants of this module can be loaded after the modules on any one of these lines:\n\n";
  } else {
    text = fmt::format(
        "    You will need to load all module(s) on any one of the lines below before the \"{}\" module is available "
        "to load.\n\n",
        name);
  }
  for (const std::string& way : ways) text += fmt::format("      {}\n", way);
  return text + " \n";
}

std::string providers_of(const Survey& survey, Offers offers) {
  std::set<std::string> lines;
  for (const Offer& offer : offers) {
    if (!offer.is_extension) continue;
    for (const auto& way : survey.ways_to(offer.module->root)) {
      lines.insert(offer.module->full_name() + (way.empty() ? "" : fmt::format(" ({})", join(way, " "))));
    }
  }
  if (lines.empty()) return {};
  std::string text =
      "    This extension is provided by the following modules. Load one, after any in its brackets.\n\n";
  for (const std::string& line : lines) text += fmt::format("       {}\n", printable(line));
  return text + '\n';
}

std::string extensions_of(const Summary& summary, std::size_t width) {
  if (summary.extensions.empty()) return {};
  return "    This module provides the following extensions:\n\n" +
         filled(join(summary.extensions, " (E), ") + " (E)", 7, width) + '\n';
}

// Help is long and seldom wanted, so the index does not hold it.
std::string help_of(const Context& context, const Module& module) {
  const Result<Facts> facts = read_facts(module, context.environment(), context.catalogue(), ReadAs::kSpider);
  if (!facts) return "    Its modulefile has a fault:\n" + indented_lines(describe(facts.error()), 6) + '\n';
  return trim(facts->help).empty() ? "" : "    Help:\n" + indented_lines(facts->help, 6) + '\n';
}

}  // namespace

std::string names_report(Offers offers, std::size_t width) {
  std::string text;
  for (const Offers named : by_name(offers)) {
    text.append(line_of_versions(named, width)).append(filled(description_of(named), 4, width)) += '\n';
  }
  if (std::ranges::any_of(offers, &Offer::is_extension)) text += kAboutExtensions;
  return text + plain_rule(width) +
         "`module spider NAME` lists the versions of one, and\n`module spider NAME/VERSION` says how to load it.\n";
}

std::string terse_names_report(Offers offers) {
  // In Lmod's order, where foo-bar/ and its versions come between foo/ and foo/1.
  ByName<std::string> blocks;
  for (const Offers named : by_name(offers)) {
    const std::string name(named.front().name);
    const bool has_versions = !named.back().version.empty();
    if (has_versions) blocks.emplace_hint(blocks.end(), name, printable(name) + "/\n");
    blocks.emplace_hint(blocks.end(), has_versions ? name + '/' : name, terse_versions_report(named));
  }
  std::string text;
  for (const auto& [key, lines] : blocks) text += lines;
  return text;
}

std::string versions_report(Offers offers, std::span<const std::string> similar, std::size_t width) {
  std::string text = heading(fmt::format("  {}:", offers.front().name), width);
  text += paragraph("Description", description_of(offers), width) + "     Versions:\n";
  for (const Offers same : by_version(offers))
    text += fmt::format("        {}\n", printable(marked_name(same.front())));
  text += similar_names(similar, width) + '\n';
  if (std::ranges::any_of(offers, &Offer::is_extension)) text += kAboutExtensions;
  return text + plain_rule(width) +
         fmt::format("  To see how to load one, give its full name:\n\n     $ module spider {}\n",
                     printable(offers.back().full_name()));
}

std::string terse_versions_report(Offers offers) {
  std::string text;
  for (const Offers same : by_version(offers)) text.append(printable(same.front().full_name())) += '\n';
  return text;
}

std::string module_report(const Context& context, const Survey& survey, Offers offers,
                          std::span<const std::string> similar) {
  const std::size_t width = context.width();
  const Offer& first = offers.front();  // A modulefile comes before an extension of the same name.
  std::string text = heading(fmt::format("  {}: {}", first.name, marked_name(first)), width);
  if (first.is_extension) return text + providers_of(survey, offers) + similar_names(similar, width);
  text += paragraph("Description", description_of(offers), width) + properties_of(*first.summary, width);
  text += similar_names(similar, width) + '\n' + how_to_load(survey, offers) + providers_of(survey, offers);
  return text + extensions_of(*first.summary, width) + help_of(context, *first.module);
}

}  // namespace muster::modules::listing
