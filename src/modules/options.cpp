#include "modules/options.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "modules/verbs/table.h"

namespace muster::modules {
namespace {

constexpr Option flag(std::string_view name, char letter, bool Options::* field, std::string_view verbs,
                      std::string_view help) {
  return {.name = name, .letter = letter, .flag = field, .verbs = verbs, .help = help};
}

constexpr Option valued(std::string_view name, char letter, std::vector<std::string> Options::* field,
                        std::string_view verbs, std::string_view help) {
  return {.name = name, .letter = letter, .values = field, .verbs = verbs, .help = help};
}

// Lmod takes each of its options with every verb, and people put them in aliases; so only Muster's own name verbs.
// An option without help is left out of the usage text.
constexpr std::array kOptions{
    flag("terse", 't', &Options::terse, "", "list one name to a line"),
    flag("quiet", 'q', &Options::quiet, "", "leave out notes and warnings"),
    flag("expert", 0, &Options::quiet, "", ""),
    flag("force", 0, &Options::force, "", "unload sticky and broken modules too; save an empty collection"),
    flag("redirect", 0, &Options::redirect, "", "print reports on stdout"),
    flag("no-redirect", 0, &Options::no_redirect, "", "print reports on stderr, whatever LMOD_REDIRECT says"),
    flag("show-hidden", 0, &Options::show_hidden, "", "list hidden modules too"),
    flag("all", 'A', &Options::show_hidden, "", ""),
    flag("default", 'd', &Options::defaults_only, "", "list only default versions"),
    flag("regexp", 'r', &Options::regexp, "", "search with Lua patterns"),
    flag("latest", 0, &Options::latest, "", "load the highest version rather than the default"),
    flag("pin-versions", 0, &Options::pin_versions, "", "restore the versions saved rather than today's defaults"),
    flag("initial-load", 0, &Options::initial_load, "", "restore without a word, as at login"),
    flag("ignore-cache", 0, &Options::ignore_cache, "", "read every modulefile afresh"),
    flag("no-extensions", 0, &Options::no_extensions, "", "leave extensions out of listings"),
    flag("nx", 0, &Options::no_extensions, "", ""),
    flag("raw", 0, &Options::raw, "", "show the modulefile as it is written"),
    flag("location", 0, &Options::location, "", "show only where the modulefile is"),
    flag("loc", 0, &Options::location, "", ""),
    valued("width", 'w', &Options::width, "", "the columns that reports may fill"),
    flag("append", 'a', &Options::append, "use", "add the folder at the end of MODULEPATH"),
    flag("prepend", 'p', &Options::unused, "use", ""),
    valued("priority", 0, &Options::priority, "use", "keep the folder before those of lower priority"),
    flag("check-syntax", 0, &Options::check_syntax, "load", "run the modulefiles, but leave the shell as it is"),
    flag("checkSyntax", 0, &Options::check_syntax, "load", ""),
    flag("solve", 0, &Options::solve, "load", "load a consistent set, as `solve` finds it"),
    valued("for", 0, &Options::purposes, "solve load doctor export", "add the needs of something you will compile"),
    valued("partition", 0, &Options::partition, "solve load doctor", "suit this partition's drivers and GPUs"),
    valued("swap", 0, &Options::swaps, "solve load", "allow a swap that `solve` has offered"),
    flag("json", 0, &Options::json, "solve doctor", "print one JSON object on stdout"),
    valued("description", 0, &Options::description, "export", "what the recipe is for"),
    valued("note", 0, &Options::notes, "export", "something to tell whoever restores it"),
    valued("set", 0, &Options::settings, "export", "a variable, as in NCCL_HOME={NCCL.root}"),
    valued("venv", 0, &Options::venv, "export", "a venv to activate"),
    valued("conda", 0, &Options::conda, "export", "a conda environment to activate"),
    flag("no-pager", 0, &Options::unused, "", ""),
    flag("novice", 0, &Options::unused, "", ""),
    flag("help", 'h', &Options::help, "", "print this text"),
    flag("version", 'v', &Options::version, "", "print the version"),
};

const Option* find_option(std::string_view word) {
  std::string name(cut(word.substr(2), '=').first);
  std::ranges::replace(name, '_', '-');
  const char letter = word == "-?" || word == "-H" ? 'h' : word[1];
  const auto* found = std::ranges::find_if(kOptions, [&](const Option& option) {
    return word.starts_with("--") ? option.name == name : word.size() == 2 && option.letter == letter;
  });
  return found == kOptions.end() ? nullptr : found;
}

std::unexpected<Error> unknown_option(std::string_view word) {
  std::vector<std::string_view> names;
  std::ranges::transform(kOptions, std::back_inserter(names), &Option::name);
  const auto near = nearest(cut(word.substr(word.starts_with("--") ? 2 : 1), '=').first, names);
  return fail(Errc::kBadValue, fmt::format("unknown option {}", in_quotes(word)),
              near ? fmt::format("did you mean --{}?", *near) : "`module help` lists the options");
}

// Takes the option's value from `rest` if it is not in the word.
Result<> apply_option(const Option& option, std::string_view word, std::span<const std::string>& rest,
                      Options& options) {
  const std::optional<std::string_view> value = cut(word, '=').second;
  if (option.flag) {
    if (value && value != "yes" && value != "no") {
      return fail(Errc::kBadValue, fmt::format("--{} takes no value", option.name));
    }
    options.*option.flag = value != "no";
    return {};
  }
  if (!value && rest.empty()) return fail(Errc::kBadValue, fmt::format("--{} needs a value", option.name));
  (options.*option.values).emplace_back(value ? *value : rest.front());
  if (!value) rest = rest.subspan(1);
  return {};
}

// As in -td.
Result<> apply_letters(std::string_view word, CommandLine& line) {
  for (const char letter : word.substr(1)) {
    const Option* option = find_option(std::string{'-', letter});
    if (!option || !option->flag) return unknown_option(word);
    line.options.*option->flag = true;
    line.given.push_back(option);
  }
  return {};
}

// After `load`, -NAME unloads.
bool names_module_to_unload(const CommandLine& line, std::string_view word, const Option* option) {
  const Verb* verb = find_verb(line.verb);
  return verb && verb->name == "load" && !word.starts_with("--") && !(option && option->is_for("load"));
}

}  // namespace

bool Option::is_for(std::string_view verb) const {
  return verbs.empty() || std::ranges::count(split(verbs, ' '), verb) > 0;
}

std::span<const Option> all_options() { return kOptions; }

Result<CommandLine> parse_command_line(std::span<const std::string> words) {
  CommandLine line;
  for (bool options_ended = false; !words.empty();) {
    const std::string& word = words.front();
    words = words.subspan(1);
    const bool is_dashed = !options_ended && word.size() > 1 && word.starts_with('-');
    const Option* option = is_dashed ? find_option(word) : nullptr;
    if (is_dashed && word == "--") {
      options_ended = true;
    } else if (!is_dashed && line.verb.empty()) {
      line.verb = word;
    } else if (!is_dashed || names_module_to_unload(line, word, option)) {
      line.arguments.push_back(word);
    } else if (option) {
      MUSTER_TRY(apply_option(*option, word, words, line.options));
      line.given.push_back(option);
    } else {
      MUSTER_TRY(apply_letters(word, line));
    }
  }
  return line;
}

Result<CommandLine> parse_ml_line(std::span<const std::string> words) {
  std::vector<std::string> as_load{"load"};
  as_load.insert(as_load.end(), words.begin(), words.end());
  MUSTER_ASSIGN(CommandLine line, parse_command_line(as_load));
  if (line.arguments.empty()) line.verb = "list";
  if (line.arguments.empty() || !find_verb(line.arguments.front())) return line;
  return parse_command_line(words);
}

}  // namespace muster::modules
