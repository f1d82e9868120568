#pragma once

#include "cluster/core.h"

namespace muster::cluster {

// One record that an action is aimed at, or some of its tasks, or one of its steps.
struct Target {
  Core& core;
  const Caller& caller;
  const Job& job;
  IndexSet tasks;  // Empty for the whole record.
  std::optional<StepId> step;
  std::set<std::string>* warnings{};  // For the caller, if anyone reads them.

  void warn(std::string text) const {
    if (warnings != nullptr) warnings->insert(std::move(text));
  }

  // The record to change. Call it only once the action is sure to go ahead, since it may split the array.
  [[nodiscard]] JobId isolate() const { return tasks.empty() ? job.id : core.split_job(job.id, tasks); }
  void change(const auto& edit) const { core.change_job(isolate(), edit); }
};

// `scontrol update`.
[[nodiscard]] Result<> edit_job(const Target& target, const EditJob& request);

}  // namespace muster::cluster
