#pragma once

#include <deque>

#include "supervisor/audience.h"
#include "supervisor/visit_purpose.h"

namespace muster::supervisor {

// One sattach. It never slows the step down: what it has no room for is left out, and it is told how much.
class Onlooker final : public VisitPurpose, private Audience::Member {
 public:
  Onlooker(JobContext& context, const wire::StartVisit& request, Line line);
  ~Onlooker() override;

  void receive(const wire::FromSrun& message) override;
  void resume() override;

 private:
  void hear(wire::ToSrun news) override;
  void find_step(int tries_left);
  void offer_input(std::string bytes);

  JobContext& context_;
  StepId id_;
  std::optional<std::uint32_t> input_rank_;
  Line line_;
  StepTasks* step_ = nullptr;
  std::deque<wire::ToSrun> unsent_;
  std::size_t unsent_bytes_ = 0;
  std::uint64_t left_out_ = 0;
  wire::Timer search_;
  wire::Timer input_pause_;
};

}  // namespace muster::supervisor
