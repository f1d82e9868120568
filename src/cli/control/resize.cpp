#include <array>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/commands.h"
#include "cli/follow/named_jobs.h"
#include "wire/client.h"

namespace muster::cli {
namespace {

struct ResizeSettings {
  bool json{};
  bool help{};
};

constexpr auto kResizeOptions = std::to_array<Option<ResizeSettings>>({
    {{"json", 0, "", "print one JSON object"}, turn_on<&ResizeSettings::json>},
    {kHelpFlag, turn_on<&ResizeSettings::help>},
});

constexpr std::string_view kResizeSummary =
    "Takes an elastic job to this many GPUs, as far as they are spare, and keeps it from growing beyond them.\n"
    "It still shrinks for other work. With auto, it may have its whole range again.";

Result<ChangeJobs> read_resize(std::span<const std::string> words) {
  if (words.size() != 2) return fail(Errc::kBadValue, "name a job and its size", "as in `muster resize 12 4`");
  MUSTER_ASSIGN(std::vector<JobRef> jobs, parse_named_jobs(words.first(1)));
  const auto gpus = parse_unsigned(words[1], limits::kCount);
  if (!gpus && words[1] != "auto")
    return fail(Errc::kBadValue, in_quotes(words[1]) + " is not a size", "give a number of GPUs, or auto");
  return ChangeJobs{.filter = {.jobs = std::move(jobs)},
                    .action = ResizeJob{gpus ? std::optional(static_cast<std::uint32_t>(*gpus)) : std::nullopt}};
}

Result<int> send_resize(const ChangeJobs& request, bool as_json) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const JobsChanged outcome, client.call(request));
  for (const std::string& warning : outcome.warnings) warn(warning);
  for (const JobFailure& failure : outcome.failures) report(fail_within("job " + failure.job, failure.error).error());
  const std::optional<std::uint32_t> gpus = std::get<ResizeJob>(request.action).gpus;
  if (as_json) {
    print_json({{"jobs", outcome.changed}, {"gpus", gpus ? Json(*gpus) : Json()}});
  } else {
    for (const std::string& job : outcome.changed) {
      print(gpus ? fmt::format(
                       "Job {0} is to have {1}, as far as they are spare; `muster why {0}` shows how it stands.\n", job,
                       counted(*gpus, "GPU"))
                 : fmt::format("Job {} may have its whole range again.\n", job));
    }
  }
  return outcome.failures.empty() ? 0 : 1;
}

}  // namespace

int resize(Arguments arguments) {
  ResizeSettings settings;
  const Result<std::vector<std::string>> words = apply_options(arguments, kResizeOptions, settings);
  if (words && settings.help) {
    print(format_help("muster resize [OPTION]... JOB GPUS|auto", kResizeSummary, flags_of(kResizeOptions)));
    return 0;
  }
  const Result<ChangeJobs> request = words ? read_resize(*words) : std::unexpected(words.error());
  if (!request) return report(request.error(), 2);
  const Result<int> status = send_resize(*request, settings.json);
  return status ? *status : report(status.error());
}

}  // namespace muster::cli
