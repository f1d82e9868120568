#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/fd.h"
#include "base/ids.h"

namespace muster::supervisor {

// The ports on this host at which a job's processes can meet: MASTER_PORT.
class MeetingPorts {
 public:
  // No other step of the job gets the port while a copy of this lives. It is 0 if none was free.
  using Loan = std::shared_ptr<const std::uint16_t>;

  explicit MeetingPorts(JobId job) : job_(job) {}

  // The script's, which is also that of each step that runs alone.
  [[nodiscard]] std::uint16_t first();
  [[nodiscard]] Loan lend();

 private:
  struct Claim {
    Loan port;
    Fd token;
  };

  [[nodiscard]] Claim claim_another() const;

  JobId job_;
  std::vector<Claim> claims_;
};

}  // namespace muster::supervisor
