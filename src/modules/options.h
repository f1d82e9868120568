#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace muster::modules {

struct Options {
  bool terse = false;
  bool quiet = false;
  bool force = false;
  bool redirect = false;
  bool no_redirect = false;
  bool show_hidden = false;
  bool defaults_only = false;
  bool regexp = false;
  bool latest = false;
  bool append = false;
  bool pin_versions = false;
  bool initial_load = false;
  bool ignore_cache = false;
  bool no_extensions = false;
  bool raw = false;
  bool location = false;
  bool check_syntax = false;
  bool help = false;
  bool version = false;
  bool solve = false;
  bool json = false;
  bool unused = false;  // Set by options that ask for what Muster always does, such as --no_pager.
  // An option with a value may be repeated.
  std::vector<std::string> width;
  std::vector<std::string> priority;
  std::vector<std::string> purposes;  // --for
  std::vector<std::string> partition;
  std::vector<std::string> swaps;
  std::vector<std::string> description;
  std::vector<std::string> notes;
  std::vector<std::string> settings;  // --set
  std::vector<std::string> venv;
  std::vector<std::string> conda;
};

struct Option {
  std::string_view name;  // With hyphens; users may type underscores.
  char letter = 0;
  bool Options::* flag = nullptr;
  std::vector<std::string> Options::* values = nullptr;
  std::string_view verbs;  // Those that take it, between spaces; empty for all.
  std::string_view help;

  [[nodiscard]] bool is_for(std::string_view verb) const;
};

[[nodiscard]] std::span<const Option> all_options();

struct CommandLine {
  Options options;
  std::string verb;  // As typed; empty if there is none.
  std::vector<std::string> arguments;
  std::vector<const Option*> given;
};

// Options may come anywhere before "--".
[[nodiscard]] Result<CommandLine> parse_command_line(std::span<const std::string> words);

// The same for `ml`, whose verb is `load`, or `list` if it has no names, unless it starts with another.
[[nodiscard]] Result<CommandLine> parse_ml_line(std::span<const std::string> words);

}  // namespace muster::modules
