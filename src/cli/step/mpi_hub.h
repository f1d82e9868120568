#pragma once

#include <deque>
#include <map>
#include <vector>

#include "model/step.h"
#include "wire/mpi_messages.h"

namespace muster::cli {

// Joins the PMIx servers of a step's hosts: it gathers their fences, and passes on what one wants of another.
class MpiHub {
 public:
  struct Delivery {
    std::vector<std::uint32_t> nodes;
    wire::MpiMessage message;
  };

  explicit MpiHub(const Step& step);

  // What to send, and to whom, for a message from the host at this place in the step.
  [[nodiscard]] Delivery route(std::uint32_t node, wire::MpiMessage message);

 private:
  [[nodiscard]] Delivery enter_fence(std::uint32_t node, wire::MpiMessage fence);

  std::uint32_t nodes_;
  std::vector<std::uint32_t> node_of_rank_;
  // By ranks, and then by host. A host may enter the next fence before another has entered this one.
  std::map<std::vector<std::uint32_t>, std::map<std::uint32_t, std::deque<std::string>>> fences_;
};

}  // namespace muster::cli
