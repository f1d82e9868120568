#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/system.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/common/flags.h"
#include "cli/report/layout.h"
#include "wire/client.h"

// The options and the course of events that squeue, sinfo and sacct share.
namespace muster::cli {

struct ReportSettings {
  bool help{};
  bool version{};
  bool no_header{};
  bool verbose{};
  std::optional<std::string> clusters;
};

// What squeue and sinfo add.
struct ListingSettings : ReportSettings {
  bool long_form{};
  Seconds interval{};
  std::optional<std::string> letter_format;
  std::optional<std::string> named_format;
  std::optional<std::string> sort;

  [[nodiscard]] bool has_format() const { return letter_format || named_format; }
};

// Ways for an option to apply its value: Option{{...}, enable<&Settings::steps>}.
template <auto Member, class Settings>
Result<> enable(Settings& settings, std::string_view) {
  settings.*Member = true;
  return {};
}

template <auto Member, class Settings>
Result<> keep_text(Settings& settings, std::string_view value) {
  settings.*Member = std::string(value);
  return {};
}

template <auto Member, class Settings>
Result<> keep_list(Settings& settings, std::string_view value) {
  settings.*Member = split_list(value);
  return {};
}

// For options about hidden partitions and federations: there are none, so every report is already as they ask.
template <class Settings>
Result<> already_so(Settings&, std::string_view) {
  return {};
}

[[nodiscard]] std::unexpected<Error> no_such_output(std::string_view flag);

template <class Settings>
inline constexpr Option<Settings> kJsonOption{
    {"json", 0, "", ""}, [](Settings&, std::string_view) -> Result<> { return no_such_output("--json"); }};

template <class Settings>
inline constexpr Option<Settings> kYamlOption{
    {"yaml", 0, "", ""}, [](Settings&, std::string_view) -> Result<> { return no_such_output("--yaml"); }};

[[nodiscard]] Result<Seconds> parse_interval(std::string_view text);

template <class Settings>
Result<> set_interval(Settings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.interval, parse_interval(value));
  return {};
}

// A variable that stands for an option, unless the command line has that option too.
struct OptionVariable {
  const char* name;
  std::string_view option;
};

template <class Settings, class Table>
[[nodiscard]] Result<> apply_variables(std::span<const OptionVariable> variables, const Table& options,
                                       Settings& settings) {
  for (const OptionVariable& variable : variables) {
    const std::optional<std::string_view> value = environment_value(variable.name);
    for (const Option<Settings>& option : options) {
      if (!value || option.flag.name != variable.option) continue;
      if (auto applied = option.apply(settings, *value); !applied) return fail_within(variable.name, applied.error());
    }
  }
  return {};
}

[[nodiscard]] std::optional<std::string> variable_text(const char* name);

[[nodiscard]] Result<> refuse_operands(std::span<const std::string> operands);
[[nodiscard]] Result<> check_formats(const ListingSettings& settings);

// The whole of a command once its settings are read. Returns the exit status.
template <class Settings>
int run_report(const Result<Settings>& settings, void (*print_help)(), Result<> (*run)(const Settings&)) {
  if (!settings) return report(settings.error());
  if (settings->help) {
    print_help();
  } else if (settings->version) {
    print_version();
  } else if (const Result<> result = run(*settings); !result) {
    return report(result.error());
  }
  return 0;
}

// From --format or --Format, or else from `usual`. Unknown fields are complained of.
[[nodiscard]] Layout choose_layout(const ListingSettings& settings, std::string_view usual,
                                   std::span<const FieldName> fields, std::string_view subject);
[[nodiscard]] std::vector<SortKey> choose_order(std::string_view sort, std::span<const FieldName> fields);

// Prints the time and the cluster's name where they are due, and then the listing: once, or at every --iterate.
[[nodiscard]] Result<> run_listing(const ListingSettings& settings,
                                   const std::function<Result<>(wire::Client&)>& print_listing);

}  // namespace muster::cli
