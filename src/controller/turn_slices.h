#pragma once

#include <chrono>

namespace muster::controller {

// How long a turn may spend on each kind of work. What follows from it, in the commit, takes several times as long.
class TurnSlices {
 public:
  using Span = std::chrono::microseconds;

  [[nodiscard]] static Span time(const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration_cast<Span>(std::chrono::steady_clock::now() - start);
  }

  [[nodiscard]] std::chrono::milliseconds listening() const;
  [[nodiscard]] Span changes() const;
  [[nodiscard]] Span queries() const;
  [[nodiscard]] Span reports() const;

  // What a turn has seen, in this order.
  void note_changes(bool has_greeted_hosts) { hosts_are_arriving_ = has_greeted_hosts; }
  void note_commit(Span length);
  void note_reports(bool are_behind);

 private:
  Span least_{};
  Span more_for_reports_{};
  bool hosts_are_arriving_ = false;
};

}  // namespace muster::controller
