#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/step.h"

// The variables that tell a job's processes where and what they are.
namespace muster {

class Environment {
 public:
  Environment() = default;
  explicit Environment(std::span<const std::string> entries) { merge(entries); }

  // Entries are "NAME=value".
  void merge(std::span<const std::string> entries);
  [[nodiscard]] std::vector<std::string> entries() const;

  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name);

  // These note that the value is not the user's own choice, so a job or step within the process does not inherit it.
  // The second leaves a variable that has a value alone.
  void set_for_now(std::string_view name, std::string_view value);
  void set_default(std::string_view name, std::string_view value);

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

// Each of these also removes what an enclosing job or step left in the environment and is untrue of this one.

// What salloc's command gets. The two below include it.
void set_job_variables(Environment& environment, const Job& job, std::string_view cluster);

void set_batch_variables(Environment& environment, const Job& job, std::string_view cluster);

// For a shell or login in the job, on one of its hosts.
void set_visit_variables(Environment& environment, const Job& job, std::string_view cluster, std::string_view host);

struct TaskPlace {
  std::uint32_t node{};   // The host's place in the step.
  std::uint32_t local{};  // The task's place on its host.
  std::uint32_t rank{};
};

// What a step's tasks on one host share. `keep_job_shape` is --preserve-env: the counts stay as they came.
void set_step_variables(Environment& environment, const Job& job, const Step& step, std::string_view cluster,
                        std::uint32_t node, bool keep_job_shape);

// What differs from task to task, on top of set_step_variables.
void set_task_variables(Environment& environment, TaskPlace place, std::span<const std::uint32_t> own_gpus);

// Their indices, ascending.
[[nodiscard]] std::vector<std::uint32_t> gpus_of(const HostShare& share);

// The `turn`th run of `count`, going round.
[[nodiscard]] std::vector<std::uint32_t> run_of_gpus(std::span<const std::uint32_t> gpus, std::size_t count,
                                                     std::size_t turn);

// The indices of the GPUs that are one task's own; none if it shares all of the step's.
[[nodiscard]] std::vector<std::uint32_t> gpus_of_task(const Job& job, const Step& step, TaskPlace place);

// Comes after those above, which number GPUs as if they were only declared. `devices` are the found ones that the
// process can open, in the host's order, and RDMA ports. `renumbered` says that it can open no others.
void set_device_variables(Environment& environment, std::span<const DeviceInfo> devices,
                          std::span<const std::string> left_to_other_tasks, bool renumbered);

// 2 2 1 gives "2(x2),1".
[[nodiscard]] std::string compress_counts(std::span<const std::uint32_t> counts);

}  // namespace muster
