#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/submit/option_table.h"

namespace muster::cli {

// The words of one #SBATCH line.
struct Directive {
  std::size_t line{};
  std::vector<std::string> words;
};

// Gathers one command's options from wherever they are given, and applies them in order of precedence.
class OptionReader {
 public:
  explicit OptionReader(Submitter submitter) : submitter_(submitter), table_(options_of(submitter)) {}

  // Returns the operands: the script or command, and its arguments.
  [[nodiscard]] Checked<std::vector<std::string>> add_command_line(Arguments arguments);
  [[nodiscard]] Checked<> add_directives(std::span<const Directive> directives);
  void add_variables();

  [[nodiscard]] Checked<JobOptions> options(TimePoint now) const;

  // Answers --help and --version; false if neither was asked for.
  [[nodiscard]] bool answer_question(const JobOptions& options, std::string_view usage, std::string_view summary) const;

 private:
  struct Use {
    const JobOption* option{};
    std::string value;
    Source source{};
    std::string place;  // "line 3" or a variable's name; empty on the command line.
  };

  [[nodiscard]] Checked<std::vector<std::string>> add_words(Arguments words, Source source, const std::string& place);
  [[nodiscard]] std::vector<Use> uses_by_strength() const;
  [[nodiscard]] std::string list_of(Support support) const;
  [[nodiscard]] static Checked<> apply(const Use& use, JobOptions& options);
  [[nodiscard]] static Checked<> check_rivals(std::span<const Use> uses);
  static void remark_on(std::span<const Use> uses, JobOptions& options);

  Submitter submitter_;
  CommandOptions table_;
  std::vector<Use> uses_;
};

}  // namespace muster::cli
