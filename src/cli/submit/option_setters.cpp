#include "cli/submit/option_setters.h"

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "model/mail_request.h"
#include "model/option_values.h"
#include "model/policy_rules.h"

namespace muster::cli {
namespace {

Checked<> check_among(Given given, std::string_view choices, int status = kBadOptionStatus) {
  if (all_among(given.value, choices)) return {};
  return invalid(given,
                 {.code = Errc::kBadValue,
                  .cause = fmt::format("cannot read {}", in_quotes(given.value)),
                  .remedy = fmt::format("choose from {}", choices)},
                 status);
}

}  // namespace

std::unexpected<Failure> invalid(Given given, Error error, int status) {
  error.cause = fmt::format("Invalid --{} specification: {}", given.option, error.cause);
  return std::unexpected(Failure(std::move(error), status));
}

Checked<std::uint32_t> read_count(Given given, std::uint32_t least) {
  const auto count = parse_unsigned(given.value, limits::kCount);
  if (count && *count >= least) return static_cast<std::uint32_t>(*count);
  return fail(Errc::kBadValue, fmt::format("Invalid numeric value {} for --{}", in_quotes(given.value), given.option),
              fmt::format("give a whole number from {} to {}", least, limits::kCount));
}

Checked<> record(JobOptions& options, Given given) {
  options.spec().record(given.option, given.value);
  return {};
}

// The controller reads the indices, but would take none at all for a plain job.
Checked<> set_array(JobOptions& options, Given given) {
  if (!given.value.empty()) return set_text<&Submit::array>(options, given);
  return fail(Errc::kBadValue, "Invalid job array specification: it is empty", "give indices, such as 0-9");
}

Checked<> set_cpus_per_gpu(JobOptions& options, Given given) {
  options.resources().cpus_per_task = 0;
  return set_count<&Resources::cpus_per_gpu>(options, given);
}

Checked<> set_cpus_per_task(JobOptions& options, Given given) {
  options.resources().cpus_per_gpu = 0;
  return set_count<&Resources::cpus_per_task>(options, given);
}

Checked<> set_distribution(JobOptions& options, Given given) {
  // A job hands its own layout to its steps in two variables.
  const std::string plane = fmt::format("plane={}", environment_value("SLURM_DIST_PLANESIZE").value_or(""));
  if (given.value == "plane") given.value = plane;
  MUSTER_TRY(set_parsed<&JobSpec::layout, parse_distribution>(options, given));
  if (std::ranges::count(given.value, ':') > 1 && !options.inherited(given.option)) {
    options.remarks.emplace_back("warning: the third level of --distribution, between cores, has no effect");
  }
  return {};
}

Checked<> set_exclusive(JobOptions& options, Given given) {
  if (all_among(given.value, "user,mcs,topo")) {
    options.remarks.push_back(fmt::format("warning: --exclusive={} has no effect in this release", given.value));
    return record(options, given);
  }
  if (equals_ignoring_case(given.value, "exclusive")) given.value = {};
  return set_parsed<&Resources::exclusive, parse_switch>(options, given);
}

// A job hands it to its steps.
Checked<> set_gpu_binding(JobOptions& options, Given given) {
  MUSTER_TRY(set_parsed<&StepOptions::gpu_binding, parse_gpu_binding>(options, given));
  return record(options, given);
}

Checked<> set_mpi(JobOptions& options, Given given) {
  options.step.pmix.reset();
  if (given.value == "none" || given.value.starts_with("pmix")) {
    options.step.pmix = given.value != "none";
  } else if (given.value != "list" && !options.inherited(given.option)) {
    options.remarks.push_back(
        fmt::format("warning: --mpi={} has no effect; there are pmix and none", printable(given.value)));
  }
  return record(options, given);
}

Checked<> set_gres(JobOptions& options, Given given) {
  MUSTER_ASSIGN(options.gres, parse_gres(given.value));
  return {};
}

Checked<> set_kill_command(JobOptions& options, Given given) {
  if (!given.value.empty()) return set_parsed<&JobOptions::kill_signal, parse_signal>(options, given);
  options.kill_signal = SIGTERM;
  return {};
}

Checked<> set_nodes(JobOptions& options, Given given) {
  Result<NodeRange> range = parse_node_range(given.value);
  if (!range) return invalid(given, std::move(range).error());
  options.resources().min_nodes = range->min;
  options.resources().max_nodes = range->max;
  return {};
}

Checked<> set_partitions(JobOptions& options, Given given) {
  options.resources().partitions = split_list(given.value);
  return {};
}

// "cpu=4,gres/gpu:a100=1"; a colon may stand for the equals sign.
Checked<> set_tres_per_task(JobOptions& options, Given given) {
  for (std::string item : split_list(given.value)) {
    if (const std::size_t equals = item.find('='); equals != std::string::npos) item[equals] = ':';
    if (item.starts_with("cpu:")) {
      MUSTER_TRY(set_cpus_per_task(options, {.option = given.option, .value = std::string_view(item).substr(4)}));
      continue;
    }
    MUSTER_ASSIGN(options.gpus_per_task, parse_gres(item));
    for (DeviceRequest& request : options.gpus_per_task) request.scope = DeviceScope::kPerTask;
  }
  return {};
}

Checked<> record_hint(JobOptions& options, Given given) {
  MUSTER_TRY(check_among(given, "compute_bound,memory_bound,multithread,nomultithread", kRefusedStatus));
  return record(options, given);
}

// Scripts often give each type a line of its own.
Checked<> add_mail_types(JobOptions& options, Given given) {
  Result<std::string> types =
      parse_mail_types(fmt::format("{},{}", options.spec().recorded_value(given.option), given.value));
  if (!types) return invalid(given, std::move(types).error());
  return record(options, {.option = given.option, .value = *types});
}

Checked<> set_timeout_requeues(JobOptions& options, Given given) {
  constexpr std::uint64_t kUsual = 10;
  const auto count = given.value.empty() ? kUsual : parse_unsigned(given.value, kMostTimeoutRequeues);
  if (!count) {
    return invalid(given, {.code = Errc::kBadValue,
                           .cause = fmt::format("cannot read {}", in_quotes(given.value)),
                           .remedy = fmt::format("give how many times at most, from 0 to {}", kMostTimeoutRequeues)});
  }
  options.spec().timeout_requeues = static_cast<std::uint32_t>(*count);
  if (*count > 0) options.spec().requeue = true;  // Over a weaker source's --no-requeue.
  return {};
}

Checked<> record_size(JobOptions& options, Given given) {
  if (Result<Mebibytes> size = parse_memory(given.value); !size) return invalid(given, std::move(size).error());
  return record(options, given);
}

Checked<> record_sockets(JobOptions& options, Given given) {
  MUSTER_TRY(set_count<&JobOptions::sockets_per_node>(options, given));
  return record(options, given);
}

}  // namespace muster::cli
