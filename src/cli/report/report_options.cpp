#include "cli/report/report_options.h"

#include <thread>

#include <fmt/core.h>

#include "cli/common/connection.h"

namespace muster::cli {
namespace {

// A connection of its own each time, so that --iterate outlasts a restart of the controller.
Result<> print_once(const ListingSettings& settings, const std::function<Result<>(wire::Client&)>& print_listing) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (!settings.no_header && (settings.long_form || settings.verbose || settings.interval != Seconds{0})) {
    print(format_time(current_time(), "%a %b %d %H:%M:%S %Y\n"));
  }
  if (settings.clusters) {
    MUSTER_ASSIGN(const std::string cluster, check_clusters(client, *settings.clusters));
    if (!settings.no_header) print(fmt::format("CLUSTER: {}\n", printable(cluster)));
  }
  return print_listing(client);
}

}  // namespace

std::unexpected<Error> no_such_output(std::string_view flag) {
  return fail(Errc::kBadValue, fmt::format("{} is not supported", flag),
              fmt::format("choose fields and separators with --format; `{} --help` says how", command_name()));
}

Result<Seconds> parse_interval(std::string_view text) {
  constexpr std::uint64_t kLongest = 86'400;
  const std::optional<std::uint64_t> seconds = parse_unsigned(text, kLongest);
  if (seconds > 0U) return Seconds{*seconds};
  return fail(Errc::kBadValue, fmt::format("Invalid --iterate interval {}", in_quotes(text)),
              fmt::format("give a number of seconds from 1 to {}", kLongest));
}

std::optional<std::string> variable_text(const char* name) {
  return std::optional<std::string>(environment_value(name));
}

Result<> refuse_operands(std::span<const std::string> operands) {
  if (operands.empty()) return {};
  return fail(Errc::kBadValue, fmt::format("Unrecognized option: {}", in_quotes(operands.front())),
              fmt::format("join the items of a list with commas; `{} --help` lists the options", command_name()));
}

Result<> check_formats(const ListingSettings& settings) {
  if (settings.letter_format && settings.named_format) {
    return fail(Errc::kBadValue, "-O (--Format) is incompatible with -o (--format)", "give only one of them");
  }
  if (settings.letter_format && settings.long_form) {
    return fail(Errc::kBadValue, "Options -o(--format) and -l(--long) are mutually exclusive", "give only one of them");
  }
  return {};
}

Layout choose_layout(const ListingSettings& settings, std::string_view usual, std::span<const FieldName> fields,
                     std::string_view subject) {
  Layout layout = settings.named_format
                      ? parse_named_format(*settings.named_format, fields, subject)
                      : parse_letter_format(settings.letter_format.value_or(std::string(usual)), fields, subject);
  for (const Error& problem : layout.problems) report(problem);
  return layout;
}

std::vector<SortKey> choose_order(std::string_view sort, std::span<const FieldName> fields) {
  Ordering ordering = parse_sort(sort, fields);
  for (const Error& problem : ordering.problems) report(problem);
  return std::move(ordering.keys);
}

Result<> run_listing(const ListingSettings& settings, const std::function<Result<>(wire::Client&)>& print_listing) {
  for (;;) {
    MUSTER_TRY(print_once(settings, print_listing));
    if (settings.interval == Seconds{0}) return {};
    print("\n");
    if (!flush_output()) return {};
    std::this_thread::sleep_for(settings.interval);
  }
}

}  // namespace muster::cli
