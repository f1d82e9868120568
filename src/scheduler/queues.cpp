#include "scheduler/queues.h"

#include "scheduler/priority.h"
#include "scheduler/request_hash.h"

namespace muster {
namespace {

std::int64_t age_lag(const Job& job) { return job.eligible_time->time_since_epoch().count(); }

}  // namespace

Arrival Arrival::of(const Job& job) {
  return {.submission = job.submission(), .first_task = job.array ? job.array->tasks.front() : 0, .job = job.id};
}

Terms Terms::of(const Job& job, const JobSpec& spec) {
  return {.time_limit = spec.time_limit,
          .uid = job.uid,
          .time_min = spec.time_min,
          .deadline = spec.deadline,
          .nice = spec.nice,
          .priority = spec.priority,
          .account = spec.account,
          .qos = std::string(spec.qos()),
          .reservation = std::string(spec.reservation()),
          .time_left = job.elastic->time_left};
}

bool is_plain(const Job& first) {
  const JobSpec& spec = *first.spec;
  return !spec.time_min && !spec.deadline && !spec.in_reservation && !spec.priority && spec.nice >= 0 &&
         !first.elastic->time_left && !first.booking && (!first.array || first.array->throttle == 0);
}

Queues::Queues(const Queues& original) : queues_(original.queues_) {
  std::map<const Line*, std::pair<const Queue*, const Line*>> copy_of;
  for (const auto& [resources, queue] : original.queues_) {
    const Queue& copied = queues_.at(resources);
    for (const auto& [terms, line] : queue.lines) copy_of[&line] = {&copied, &copied.lines.at(terms)};
  }
  const auto pointing_here = [&](const LineHeads& heads) {
    LineHeads copied;
    for (LineHead head : heads) {
      std::tie(head.queue, head.line) = copy_of.at(head.line);
      copied.insert(head);
    }
    return copied;
  };
  for (const auto& [payer, owner] : original.owners_) owners_[payer] = {pointing_here(owner.lines), owner.waiting};
  plain_ = pointing_here(original.plain_);
  others_ = pointing_here(original.others_);
}

std::size_t Queues::BySignature::operator()(const Signature& signature) const noexcept {
  return hash_of_request(signature.resources, signature.uid, signature.time_limit);
}

std::optional<Queues::Place> Queues::shortcut_for(const Job& job, const Terms& terms) const {
  const auto found = shortcuts_.find({&*job.spec->resources, terms.uid, terms.time_limit});
  if (found == shortcuts_.end() || found->second.line->first != terms) return std::nullopt;
  return found->second;
}

Queues::Place Queues::make_place(const Job& job, Terms terms, const Inventory& inventory, Studies& studies) {
  if (const std::optional<Place> known = shortcut_for(job, terms)) return *known;
  const auto [entry, added] = queues_.try_emplace(job.spec->resources);
  Queue& queue = entry->second;
  if (added) queue = {.resources = job.spec->resources, .demand = studies.demand_of(job.spec->resources, inventory)};
  const Signature signature{&*queue.resources, terms.uid, terms.time_limit};
  const Place place{.queue = &queue,
                    .line = queue.lines.try_emplace(std::move(terms)).first,
                    .owner = &owners_[Payer::of(job, inventory.policy())]};
  shortcuts_[signature] = place;
  return place;
}

Queues::Place Queues::find_place(const Job& job, const Policy& policy) {
  const Terms terms = Terms::of(job);
  if (const std::optional<Place> known = shortcut_for(job, terms)) return *known;
  Queue& queue = queues_.at(job.spec->resources);
  return {.queue = &queue, .line = queue.lines.find(terms), .owner = &owners_.at(Payer::of(job, policy))};
}

void Queues::add(const Job& job, const JobTable& jobs, const Inventory& inventory, Studies& studies) {
  const auto [queue, entry, owner] = make_place(job, Terms::of(job), inventory, studies);
  Line& line = entry->second;
  owner->waiting += job.task_count();
  line.insert(Arrival::of(job));
  if (line.begin()->job != job.id) return;
  if (line.size() > 1) unlist(jobs.at(std::next(line.begin())->job), *owner, inventory.policy());
  list(job, *queue, line, *owner, inventory.policy());
}

void Queues::remove(const Job& job, const JobTable& jobs, const Policy& policy) {
  const auto [queue, entry, owner] = find_place(job, policy);
  Line& line = entry->second;
  const bool was_first = line.begin()->job == job.id;
  line.erase(Arrival::of(job));
  if (was_first) {
    unlist(job, *owner, policy);
    if (!line.empty()) list(jobs.at(line.begin()->job), *queue, line, *owner, policy);
  }
  owner->waiting -= job.task_count();
  if (owner->waiting == 0) owners_.erase(Payer::of(job, policy));
  if (!line.empty()) return;
  shortcuts_.erase({&*queue->resources, entry->first.uid, entry->first.time_limit});
  queue->lines.erase(entry);
  if (queue->lines.empty()) queues_.erase(job.spec->resources);
}

void Queues::renew_demands(const Inventory& inventory, Studies& studies) {
  for (auto& [resources, queue] : queues_) queue.demand = studies.demand_of(resources, inventory);
}

void Queues::list(const Job& first, const Queue& queue, const Line& line, Owner& owner, const Policy& policy) {
  LineHead head{.lag = -steady_priority(first, policy),
                .arrival = Arrival::of(first),
                .queue = &queue,
                .line = &line,
                .time_limit = first.spec->time_limit,
                .is_plain = is_plain(first)};
  owner.lines.insert(head);
  head.lag = age_lag(first);
  (head.is_plain ? plain_ : others_).insert(head);
}

void Queues::unlist(const Job& first, Owner& owner, const Policy& policy) {
  owner.lines.erase({.lag = -steady_priority(first, policy), .arrival = Arrival::of(first)});
  (is_plain(first) ? plain_ : others_).erase({.lag = age_lag(first), .arrival = Arrival::of(first)});
}

}  // namespace muster
