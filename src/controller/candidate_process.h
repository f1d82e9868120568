#pragma once

#include <optional>

#include "launch/helper_program.h"
#include "wire/backoff.h"

namespace muster::controller {

// `musterd --candidate` as a child of the relay's process, started again whenever it ends.
class CandidateProcess {
 public:
  explicit CandidateProcess(wire::EventLoop& loop);
  CandidateProcess(const CandidateProcess&) = delete;
  CandidateProcess& operator=(const CandidateProcess&) = delete;
  ~CandidateProcess();  // Stops it, which hands the lease over.

  // Waits until it leads or stands by, or has said why it cannot.
  [[nodiscard]] Result<> begin();

  void signal(int number) const;

 private:
  [[nodiscard]] Result<> start();
  void watch();
  void start_again();

  wire::EventLoop& loop_;
  launch::HelperProgram child_;
  std::optional<wire::Watch> watch_;
  wire::Backoff retries_;
};

}  // namespace muster::controller
