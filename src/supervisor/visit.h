#pragma once

#include <memory>

#include "supervisor/srun_link.h"
#include "supervisor/visit_purpose.h"

namespace muster::supervisor {

// One visit's life. Like a step, it needs both the controller's word and its caller, in either order.
class Visit {
 public:
  // `on_over` is called from the loop or from any method; it must not destroy the Visit.
  Visit(JobContext& context, wire::Handler on_over);

  void expect(const ExpectVisit& order);
  void attach(const wire::AttachStep& call, Fd connection);

  // Nothing starts before this, which comes once the prolog has succeeded.
  void open();

  // The job is over. The visitor has a moment to take the last output.
  void dismiss();

  // Null until it has begun.
  [[nodiscard]] VisitPurpose* purpose() const { return purpose_.get(); }
  [[nodiscard]] bool expected() const { return !pass_.empty(); }
  [[nodiscard]] bool over() const { return over_; }
  void refuse(const Error& why);

 private:
  void receive(wire::FromSrun message);
  void begin();
  void end();

  JobContext& context_;
  wire::Handler on_over_;
  std::string pass_;
  Seconds return_patience_{};
  std::optional<std::pair<wire::AttachStep, Fd>> early_call_;
  std::optional<SrunLink> link_;
  std::optional<wire::StartVisit> request_;
  std::vector<wire::FromSrun> early_messages_;
  std::unique_ptr<VisitPurpose> purpose_;
  wire::Timer patience_;
  bool open_ = false;
  bool over_ = false;
};

}  // namespace muster::supervisor
