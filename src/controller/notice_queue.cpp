#include "controller/notice_queue.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/system.h"

namespace muster::controller {
namespace {

constexpr Seconds kAllowanceSpan = std::chrono::hours{1};
constexpr std::uint32_t kMostDoublings = 12;

std::pair<std::string, NoticeTopic> line_of(const Notice& notice) {
  return {notice.to, notice.topic == NoticeTopic::kTrial ? NoticeTopic::kTrial : NoticeTopic::kJob};
}

Seconds pause_after(std::uint32_t tries, const Receipt& receipt, const NoticeRules& rules) {
  const Seconds doubled = rules.retry_after * (1 << std::min(tries - 1, kMostDoublings));
  const Seconds wanted = receipt.pause > Seconds{0} ? receipt.pause : doubled;
  return std::min(wanted, std::max(NoticeQueue::kLongestPause, rules.retry_after));
}

}  // namespace

std::string lane_of(const Notice& notice) { return notice.channel == NoticeChannel::kMail ? "" : notice.to; }

std::size_t NoticeQueue::screen(std::vector<Notice>& notices, const NoticeRules& rules, TimePoint now) {
  std::size_t without_room = 0;
  std::map<std::string, std::size_t> added;
  for (Notice& notice : std::exchange(notices, {})) {
    if (notice.topic != NoticeTopic::kTrial) {
      if (!charge(notice, rules, now)) continue;
      const auto lane = lanes_.find(lane_of(notice));
      if ((lane != lanes_.end() ? lane->second.size : 0) + added[lane_of(notice)]++ >= kMostInLane) {
        ++without_room;
        continue;
      }
    }
    if (notice.serial == 0) notice.serial = new_serial();
    notice.next_try = now;
    notices.push_back(std::move(notice));
  }
  return without_room;
}

bool NoticeQueue::charge(Notice& notice, const NoticeRules& rules, TimePoint now) {
  Allowance& allowance = allowances_[{lane_of(notice), notice.uid, notice.topic}];
  if (allowance.until <= now) allowance = {.until = now + kAllowanceSpan};
  if (++allowance.used <= rules.per_hour) return true;
  if (allowance.used > std::uint64_t{rules.per_hour} + 1) return false;
  notice.subject = fmt::format("Muster: no more notices of {}'s {} until {}, after {} within an hour",
                               user_name(notice.uid), notice.topic == NoticeTopic::kJob ? "jobs" : "requests",
                               format_time(allowance.until, "%H:%M %Z"), rules.per_hour);
  if (notice.channel == NoticeChannel::kMail) {
    notice.body =
        "What happens until then is not sent later.\n`sacct` lists jobs, and `muster quota` and `muster access` list "
        "requests.\nAn admin can raise per_hour in [notices].\n";
  }
  return true;
}

void NoticeQueue::add(Notice notice) {
  last_serial_ = std::max(last_serial_, notice.serial);
  if (notice.next_try) {
    line_up(notice);
  } else {
    given_up_.insert(notice.serial);
  }
  const std::uint64_t serial = notice.serial;
  notices_.emplace(serial, std::move(notice));
}

void NoticeQueue::line_up(const Notice& notice) {
  Lane& lane = lanes_[lane_of(notice)];
  lane.lines[line_of(notice)].insert(notice.serial);
  ++lane.size;
}

void NoticeQueue::step_out(const Notice& notice) {
  const auto lane = lanes_.find(lane_of(notice));
  const auto line = lane->second.lines.find(line_of(notice));
  line->second.erase(notice.serial);
  if (line->second.empty()) lane->second.lines.erase(line);
  if (--lane->second.size == 0) lanes_.erase(lane);
}

std::vector<std::string> NoticeQueue::lanes() const {
  std::vector<std::string> names;
  names.reserve(lanes_.size());
  for (const auto& [name, lane] : lanes_) names.push_back(name);
  return names;
}

const Notice* NoticeQueue::next_in(const std::string& lane) const {
  const auto found = lanes_.find(lane);
  if (found == lanes_.end()) return nullptr;
  const auto rank = [](const Notice* notice) {
    return std::tuple(notice->topic != NoticeTopic::kTrial, *notice->next_try, notice->serial);
  };
  const Notice* first = nullptr;
  for (const auto& [key, serials] : found->second.lines) {
    const Notice* head = &notices_.at(*serials.begin());
    if (first == nullptr || rank(head) < rank(first)) first = head;
  }
  return first;
}

const Notice* NoticeQueue::settle(std::uint64_t serial, const Receipt& receipt, const NoticeRules& rules,
                                  TimePoint now) {
  Notice& notice = notices_.at(serial);
  unstored_.insert(serial);
  if (receipt.problem.empty()) {
    step_out(notice);
    notices_.erase(serial);
    return nullptr;
  }
  notice.problem = receipt.problem;
  notice.next_try = now + pause_after(++notice.tries, receipt, rules);
  if (receipt.hopeless || notice.topic == NoticeTopic::kTrial || now >= notice.time + rules.give_up_after) {
    step_out(notice);
    notice.next_try.reset();
    given_up_.insert(serial);
  }
  return &notice;
}

void NoticeQueue::hurry(TimePoint now) {
  for (auto& [serial, notice] : notices_) {
    if (notice.next_try) notice.next_try = std::min(*notice.next_try, now);
  }
}

void NoticeQueue::revive(TimePoint now) {
  for (const std::uint64_t serial : std::exchange(given_up_, {})) {
    unstored_.insert(serial);
    Notice& notice = notices_.at(serial);
    if (notice.topic == NoticeTopic::kTrial) {
      notices_.erase(serial);
    } else {
      notice.next_try = now;
      line_up(notice);
    }
  }
}

void NoticeQueue::prune(TimePoint now) {
  while (!given_up_.empty()) {
    const std::uint64_t oldest = *given_up_.begin();
    if (given_up_.size() <= kMostGivenUp && now < notices_.at(oldest).time + kGivenUpKept) return;
    given_up_.erase(oldest);
    notices_.erase(oldest);
    unstored_.insert(oldest);
  }
}

NoticeQueue::Revision NoticeQueue::revision() const {
  Revision revision;
  for (const std::uint64_t serial : unstored_) {
    if (const auto found = notices_.find(serial); found != notices_.end()) {
      revision.changed.push_back(found->second);
    } else {
      revision.erased.push_back(serial);
    }
  }
  return revision;
}

}  // namespace muster::controller
