#include "model/job_spec.h"

#include <algorithm>

namespace muster {

std::optional<TimePoint> JobSpec::last_chance() const {
  if (!deadline) return std::nullopt;
  const Seconds needed = time_min.value_or(time_limit.value_or(kUnlimited));
  return *deadline - (needed == kUnlimited ? Seconds{1} : needed);
}

std::string_view JobSpec::recorded_value(std::string_view option) const {
  const auto found = std::ranges::find(recorded, option, &RecordedOption::name);
  return found == recorded.end() ? std::string_view() : found->value;
}

void JobSpec::record(std::string_view option, std::string_view value) {
  std::erase_if(recorded, [&](const RecordedOption& entry) { return entry.name == option; });
  if (!value.empty()) recorded.push_back({.name = std::string(option), .value = std::string(value)});
}

}  // namespace muster
