#include "scheduler/prospects.h"

namespace muster {
namespace {

// The first of the queue's lines with that time limit or a longer one.
auto lines_from(const Queue& queue, Seconds time_limit) {
  return queue.lines.lower_bound({.time_limit = time_limit, .nice = INT32_MIN});
}

}  // namespace

bool Prospects::rules_out(const Queue& queue, std::optional<Seconds> time_limit) const {
  const auto found = outlooks_.find(&queue);
  if (found == outlooks_.end()) return false;
  return time_limit ? *time_limit >= found->second.too_long : found->second.is_out_without_limit;
}

void Prospects::survey(const Queue& queue, std::uint64_t revision) {
  Outlook& outlook = outlooks_[&queue];
  if (outlook.is_exhausted || std::exchange(outlook.revision, revision) == revision) return;
  const auto& [terms, line] = *queue.lines.begin();
  if (!outlook.is_out_without_limit) outlook.is_out_without_limit = terms.time_limit || !probe_(queue, line);
  probe_limits(queue, outlook);

  const auto first_out = lines_from(queue, outlook.too_long);
  outlook.is_exhausted = outlook.is_out_without_limit && first_out == lines_from(queue, Seconds::min());
  if (outlook.is_exhausted) ++exhausted_;
  rules_out_any_ =
      rules_out_any_ || first_out != queue.lines.end() || (outlook.is_out_without_limit && !terms.time_limit);
}

// Mostly not even the shortest has a chance. Otherwise the limits are bisected.
void Prospects::probe_limits(const Queue& queue, Outlook& outlook) {
  Seconds from = Seconds::min();
  while (true) {
    const auto shortest = lines_from(queue, from);
    if (shortest == queue.lines.end() || *shortest->first.time_limit >= outlook.too_long) return;
    const Seconds longest = *std::prev(lines_from(queue, outlook.too_long))->first.time_limit;
    const auto& [terms, line] = from == Seconds::min()
                                    ? *shortest
                                    : *lines_from(queue, (*shortest->first.time_limit + longest + Seconds{1}) / 2);
    if (probe_(queue, line)) {
      from = *terms.time_limit + Seconds{1};
    } else {
      outlook.too_long = *terms.time_limit;
    }
  }
}

void Prospects::survey_all(std::uint64_t revision) {
  for (const auto& [resources, queue] : queues_.by_resources()) survey(queue, revision);
}

void Prospects::for_each_left(const std::function<void(const Queue&, const Terms&, const Line&)>& visit) const {
  for (const auto& [resources, queue] : queues_.by_resources()) {
    auto at = rules_out(queue, std::nullopt) ? lines_from(queue, Seconds::min()) : queue.lines.begin();
    for (; at != queue.lines.end() && !rules_out(queue, at->first.time_limit); ++at)
      visit(queue, at->first, at->second);
  }
}

}  // namespace muster
