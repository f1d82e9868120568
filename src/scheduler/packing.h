#pragma once

#include <map>
#include <memory>

#include "model/job.h"
#include "scheduler/hosts.h"

namespace muster {

class Appraiser;

// What the cluster has lately been asked for, so that placement can leave room that such jobs could use.
class RequestMix {
 public:
  // For each record that enters the state: submitted, loaded, or split off an array.
  void note(const Job& job, const Inventory& inventory) { note(job.spec->resources, inventory); }
  void note(const Resources& resources, const Inventory& inventory);

  // Call when the hosts have changed. Otherwise note() does, every so often.
  void digest(const Inventory& inventory);

  // Null until some job has asked for a GPU.
  [[nodiscard]] const Appraiser* appraiser() const { return appraiser_.get(); }

 private:
  std::map<Resources, double> weights_;  // Of requests for GPUs. They fade as others come.
  std::uint64_t noted_ = 0;
  std::uint64_t digested_ = 0;  // What noted_ was then.
  std::shared_ptr<const Appraiser> appraiser_;
};

}  // namespace muster
