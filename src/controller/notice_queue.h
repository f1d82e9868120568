#pragma once

#include <map>
#include <set>
#include <tuple>

#include "model/errand.h"
#include "model/notice_rules.h"

namespace muster::controller {

// Notices go out one at a time in each lane: "" for the mail, and a webhook's name.
[[nodiscard]] std::string lane_of(const Notice& notice);

// Decides which notices are kept, and when each is tried. It reads no clock and sends nothing.
// Those for one recipient keep their order, and wait for each other but for nobody else's.
class NoticeQueue {
 public:
  static constexpr std::size_t kMostInLane = 5000;
  static constexpr std::size_t kMostGivenUp = 1000;
  static constexpr Seconds kLongestPause = std::chrono::hours{1};
  static constexpr Seconds kGivenUpKept = std::chrono::days{7};

  // What the store has yet to learn.
  struct Revision {
    std::vector<Notice> changed;
    std::vector<std::uint64_t> erased;
  };

  [[nodiscard]] std::uint64_t new_serial() { return ++last_serial_; }

  // Before a turn's notices are stored: numbers them, and takes out those beyond a bound. The first that is over
  // someone's allowance becomes one that says so. Returns how many found their lane full.
  std::size_t screen(std::vector<Notice>& notices, const NoticeRules& rules, TimePoint now);

  // One that is in the store.
  void add(Notice notice);

  [[nodiscard]] const std::map<std::uint64_t, Notice>& all() const { return notices_; }
  [[nodiscard]] std::vector<std::string> lanes() const;

  // The one that is due first. Null if none waits there.
  [[nodiscard]] const Notice* next_in(const std::string& lane) const;

  // Takes the outcome of a try. Returns the notice, or null if it was delivered.
  const Notice* settle(std::uint64_t serial, const Receipt& receipt, const NoticeRules& rules, TimePoint now);

  // Ends every pause.
  void hurry(TimePoint now);

  // Gives those that were given up another try.
  void revive(TimePoint now);

  // Forgets the oldest of those that were given up.
  void prune(TimePoint now);

  [[nodiscard]] Revision revision() const;
  void note_stored() { unstored_.clear(); }

 private:
  struct Lane {
    // By recipient, with trials apart so that they wait for nothing.
    std::map<std::pair<std::string, NoticeTopic>, std::set<std::uint64_t>> lines;
    std::size_t size{};
  };

  struct Allowance {
    TimePoint until;
    std::uint64_t used{};
  };

  [[nodiscard]] bool charge(Notice& notice, const NoticeRules& rules, TimePoint now);
  void line_up(const Notice& notice);
  void step_out(const Notice& notice);

  std::map<std::uint64_t, Notice> notices_;
  std::map<std::string, Lane> lanes_;
  std::set<std::uint64_t> given_up_;
  std::map<std::tuple<std::string, Uid, NoticeTopic>, Allowance> allowances_;
  std::set<std::uint64_t> unstored_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace muster::controller
