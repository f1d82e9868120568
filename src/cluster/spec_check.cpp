#include "cluster/spec_check.h"

#include <csignal>

#include <fmt/core.h>

#include "base/limits.h"
#include "model/elastic.h"
#include "model/policy_rules.h"

namespace muster::cluster {
namespace {

constexpr Seconds kLongest = std::chrono::days(limits::kDays);

Result<> check_size(std::string_view what, std::size_t size, std::size_t limit) {
  if (size <= limit) return {};
  return fail(Errc::kTooLarge, fmt::format("{} is {} bytes, over the limit of {}", what, size, limit),
              "shorten it, or put the data in a file that the job reads");
}

Result<> check_text(std::string_view what, std::string_view text, std::size_t limit) {
  if (text.contains('\0')) return fail(Errc::kBadValue, fmt::format("{} holds a NUL byte", what), "remove it");
  return check_size(what, text.size(), limit);
}

std::size_t total_size(const std::vector<std::string>& texts) {
  std::size_t total = 0;
  for (const std::string& text : texts) total += text.size() + 1;
  return total;
}

Result<> check_in_range(std::string_view what, bool in_range) {
  if (in_range) return {};
  return fail(Errc::kBadValue, fmt::format("{} is out of range", what),
              "give a value that the command's --help allows");
}

bool is_limit(std::optional<Seconds> limit) {
  return !limit || *limit == kUnlimited || (*limit > Seconds{0} && *limit <= kLongest);
}

bool is_time(std::optional<TimePoint> time) {
  constexpr TimePoint kLast = std::chrono::sys_days(std::chrono::year(9999) / 1 / 1);
  return !time || (*time >= TimePoint{} && *time <= kLast);
}

Result<> check_resources(const Resources& resources) {
  std::size_t devices = 0;
  for (const DeviceRequest& request : resources.devices) devices += 1 + request.kind.size() + request.type.size();
  MUSTER_TRY(check_size("the list of devices", devices, limits::kLabelBytes));
  MUSTER_TRY(check_size("the list of partitions", total_size(resources.partitions), limits::kLabelBytes));
  if (const auto& cuda = resources.cuda)
    MUSTER_TRY(
        check_label("what its modules need", cuda->lowest_driver + cuda->lowest_capability + cuda->highest_capability));
  MUSTER_TRY(check_label("--constraint", resources.constraint));
  MUSTER_TRY(check_text("--nodelist", resources.required_hosts, limits::kListBytes));
  MUSTER_TRY(check_text("the list of the tasks' hosts", resources.task_hosts, limits::kListBytes));
  return check_text("--exclude", resources.excluded_hosts, limits::kListBytes);
}

Result<> check_paths(const JobSpec& spec) {
  MUSTER_TRY(check_text("--input", spec.streams.input, limits::kPathBytes));
  MUSTER_TRY(check_text("--output", spec.streams.output, limits::kPathBytes));
  MUSTER_TRY(check_text("--error", spec.streams.error, limits::kPathBytes));
  MUSTER_TRY(check_text("the command", spec.command, limits::kPathBytes));
  MUSTER_TRY(check_text("the working folder", spec.work_dir, limits::kPathBytes));
  if (spec.work_dir.starts_with('/')) return {};
  return fail(Errc::kBadValue, "the working folder is not an absolute path", "start it with /");
}

}  // namespace

Result<> check_label(std::string_view what, std::string_view text) {
  return check_text(what, text, limits::kLabelBytes);
}

Result<> check_signal(int signal) { return check_in_range("the signal", signal > 0 && signal < NSIG); }

Result<> check_job_spec(const JobSpec& spec) {
  MUSTER_TRY(check_label("the job's name", spec.name));
  MUSTER_TRY(check_label("--account", spec.account));
  MUSTER_TRY(check_label("the submitting host's name", spec.submit_host));
  MUSTER_TRY(check_text("--comment", spec.comment, limits::kListBytes));
  std::size_t recorded = 0;
  for (const RecordedOption& option : spec.recorded) recorded += 1 + option.name.size() + option.value.size();
  MUSTER_TRY(check_size("the text of the options", recorded, limits::kListBytes));
  MUSTER_TRY(check_paths(spec));
  MUSTER_TRY(check_in_range("the kind of job", spec.kind <= JobKind::kDetached));
  MUSTER_TRY(check_in_range("the time limit", is_limit(spec.time_limit) && is_limit(spec.time_min)));
  MUSTER_TRY(check_in_range("--begin or --deadline", is_time(spec.begin) && is_time(spec.deadline)));
  MUSTER_TRY(check_in_range("--requeue-on-timeout", spec.timeout_requeues <= kMostTimeoutRequeues));
  if (spec.warning) {
    MUSTER_TRY(check_signal(spec.warning->signal));
    MUSTER_TRY(
        check_in_range("--signal's time", spec.warning->before >= Seconds{0} && spec.warning->before <= kLongest));
  }
  MUSTER_TRY(check_elasticity(spec));
  return check_resources(spec.resources);
}

Result<> check_payload(const Payload& payload) {
  const Inheritance& inherited = payload.inheritance;
  MUSTER_TRY(check_size("the script", payload.script.size(), limits::kScriptBytes));
  MUSTER_TRY(check_size("the list of arguments", total_size(payload.arguments), limits::kArgumentBytes));
  MUSTER_TRY(check_size("the command line", payload.submit_line.size(), 2 * limits::kArgumentBytes));
  MUSTER_TRY(check_size("the list of modules", payload.modules.size(), limits::kArgumentBytes));
  MUSTER_TRY(check_text("the recipe", payload.recipe, limits::kListBytes));
  MUSTER_TRY(check_in_range("the number of resource limits", inherited.limits.size() <= 64));
  return check_size("the environment", inherited.environment.text_bytes() + inherited.environment.size(),
                    limits::kEnvironmentBytes);
}

Result<> check_step_spec(const StepSpec& spec) {
  MUSTER_TRY(check_label("the step's name", spec.name));
  MUSTER_TRY(check_in_range("the time limit", is_limit(spec.time_limit)));
  return check_resources(spec.resources);
}

}  // namespace muster::cluster
