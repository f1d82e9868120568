#pragma once

#include <map>

#include "supervisor/visit.h"

namespace muster::supervisor {

// All who come into the job on this host from outside: visits, and logins through the host's sshd.
class Visits {
 public:
  // `on_change` is called from the loop when a visit has ended.
  Visits(JobContext& context, wire::Handler on_change) : context_(context), on_change_(std::move(on_change)) {}

  void expect(const ExpectVisit& order);
  void attach(const wire::AttachStep& call, Fd connection);
  void adopt(const wire::AdoptLogin& request, Fd connection);

  // See Visit.
  void open();
  void dismiss();

  // See VisitPurpose.
  void take_exit(const ChildExit& child);
  void announce(std::string_view lines);
  [[nodiscard]] std::vector<pid_t> shells() const;

  // Whether anything but those shells runs, of what visits and logins have started.
  [[nodiscard]] bool has_work() const;

  [[nodiscard]] bool empty() const { return visits_.empty(); }

 private:
  [[nodiscard]] Visit& find_or_add(std::uint64_t id);
  [[nodiscard]] std::size_t count(bool expected) const;
  [[nodiscard]] Result<wire::Adopted> take_in(const wire::AdoptLogin& request);

  JobContext& context_;
  wire::Handler on_change_;
  std::map<std::uint64_t, Visit> visits_;
  bool open_ = false;
};

}  // namespace muster::supervisor
