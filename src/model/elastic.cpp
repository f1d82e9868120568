#include "model/elastic.h"

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster {

Result<ElasticRange> parse_elastic_range(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  const auto range_in = [](std::string_view part) {
    const auto [low, high] = cut(part, '-');
    return std::pair(parse_unsigned(low, limits::kCount), parse_unsigned(high.value_or(""), limits::kCount));
  };
  ElasticRange range{.least = {.scope = DeviceScope::kPerJob, .kind = std::string(kGpu)}};
  if (parts.size() > 1 && !range_in(parts.front()).first) {
    range.least.type = parts.front();
    parts.erase(parts.begin());
  }
  const auto [least, most] = range_in(parts.empty() ? "" : parts.front());
  const auto step = parse_unsigned(parts.size() > 1 ? parts[1] : "1", limits::kCount);
  if (!least || !most || !step || parts.size() > 2)
    return fail(Errc::kBadValue, "cannot read " + in_quotes(text),
                "give MIN-MAX or MIN-MAX:STEP, as in 2-8 or a100:2-8:2");
  if (*least == 0 || *step == 0 || *least > *most)
    return fail(Errc::kBadValue, in_quotes(text) + " has no sizes", "MIN and STEP start at 1, and MAX at MIN");
  range.least.count = static_cast<std::uint32_t>(*least);
  range.elasticity = {.most_gpus = static_cast<std::uint32_t>(*most), .step = static_cast<std::uint32_t>(*step)};
  return range;
}

std::uint32_t least_size(const Resources& resources) { return resources.devices.front().count; }

bool is_a_size(const Resources& resources, std::uint32_t gpus) {
  return gpus >= least_size(resources) && gpus <= resources.elasticity->most_gpus &&
         (gpus - least_size(resources)) % resources.elasticity->step == 0;
}

std::string format_elastic_range(const Resources& resources) {
  const Elasticity& elasticity = *resources.elasticity;
  return fmt::format("{}-{}{}", least_size(resources), elasticity.most_gpus,
                     elasticity.step == 1 ? "" : fmt::format(":{}", elasticity.step));
}

Result<> check_elasticity(const JobSpec& spec) {
  const Resources& resources = spec.resources;
  if (!resources.elasticity) return {};
  const Elasticity& elasticity = *resources.elasticity;
  const auto refuse = [](std::string_view what, std::string remedy) {
    return fail(Errc::kBadValue, fmt::format("--elastic-gpus cannot go with {}", what), std::move(remedy));
  };
  if (spec.kind != JobKind::kBatch) return refuse("srun or salloc", "use sbatch, since a resize runs the script again");
  if (!spec.requeue) return refuse("--no-requeue", "leave that out, since a resize runs the script again");
  if (resources.exclusive) return refuse("--exclusive", "give a STEP of a whole host's GPUs instead");
  if (resources.tasks != 0)
    return refuse("--ntasks",
                  "leave that out: `srun --torch` starts a task for each GPU, and `srun` one for each host");
  if (resources.devices.size() != 1 || resources.devices.front().kind != kGpu ||
      resources.devices.front().scope != DeviceScope::kPerJob)
    return refuse("another request for devices", "leave that out; a type goes before the range, as in a100:2-8");
  if (least_size(resources) == 0 || least_size(resources) > elasticity.most_gpus || elasticity.step == 0 ||
      std::max(elasticity.most_gpus, elasticity.step) > limits::kCount || elasticity.interval < Seconds{0} ||
      elasticity.interval > std::chrono::days{limits::kDays})
    return fail(Errc::kBadValue, "--elastic-gpus or --elastic-interval is out of range", "MIN may be from 1 to MAX");
  return {};
}

bool carries_on(const Job& job, Reason reason) {
  return !job.elastic->core.empty() &&
         (reason == Reason::kResized || reason == Reason::kNodeDown || reason == Reason::kDeviceFailure);
}

bool keeps_core(const Job& job) {
  if (job.elastic->core.empty() || job.eviction) return false;
  return job.state == JobState::kRunning ||
         (job.state == JobState::kCompleting && job.outcome == JobState::kRequeued && carries_on(job, job.end_reason));
}

bool is_between_sizes(const Job& job) {
  return job.state == JobState::kPending && job.elastic->last_gpus != 0 && job.booking &&
         job.booking->time == job.eligible_time;
}

std::string purpose_of(const Resize& resize) {
  switch (resize.cause) {
    case ResizeCause::kIdleGpus: return fmt::format("to grow to {} GPUs", resize.gpus);
    case ResizeCause::kOtherWork: return "to make room for other work";
    case ResizeCause::kFairShare: return "to share the spare GPUs with another elastic job";
    case ResizeCause::kByHand: break;
  }
  return fmt::format("to shrink to {}, as was asked", counted(resize.gpus, "GPU"));
}

}  // namespace muster
