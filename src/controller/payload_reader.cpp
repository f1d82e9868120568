#include "controller/payload_reader.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <utility>

#include "base/limits.h"

namespace muster::controller {
namespace {

constexpr std::size_t kMostPayloadBytesAtOnce = 16 * limits::kMebibyte;
constexpr std::size_t kMostRememberedBytes = 4 * limits::kMebibyte;
constexpr Milliseconds kLongestWait{20};

std::size_t size_of(const Payload& payload) {
  std::size_t bytes = sizeof payload + payload.script.size() + payload.submit_line.size() + payload.recipe.size();
  for (const std::string& text : payload.arguments) bytes += sizeof(std::string) + text.size();
  const PackedTexts& environment = payload.inheritance.environment;
  return bytes + environment.text_bytes() + (environment.size() * sizeof(std::size_t));
}

}  // namespace

PayloadReader::PayloadReader(wire::EventLoop& loop, store::Store& store, wire::Handler on_read)
    : loop_(loop), store_(store), on_read_(std::move(on_read)), soon_(loop) {}

void PayloadReader::use_second_thread() {
  if (finished_) return;
  finished_ = Fd(::eventfd(0, EFD_CLOEXEC));
  if (finished_) view_ = store_.lagging_view();
  if (view_) watch_.emplace(loop_, finished_.get()).on_readable([this] { hand_over(); });
}

void PayloadReader::remember(std::vector<std::pair<JobId, Payload>> payloads) {
  if (!view_) return;
  for (auto& [submission, payload] : payloads) {
    latest_bytes_ += size_of(payload);
    latest_.emplace_hint(latest_.end(), submission, std::move(payload));
  }
  while (latest_bytes_ > kMostRememberedBytes) latest_bytes_ -= size_of(latest_.extract(latest_.begin()).mapped());
}

std::optional<Result<Payload>> PayloadReader::read(const Job& job) {
  const JobId submission = job.submission();
  if (!view_) return store_.payload(submission);
  if (const auto found = latest_.find(submission); found != latest_.end()) return found->second;
  if (const auto found = at_hand_.find(submission); found != at_hand_.end()) {
    if (found->second && !job.array) return std::move(at_hand_.extract(found).mapped());
    if (found->second) return found->second;
    if (Clock::now() - missing_since_.at(submission) >= patience) return store_.payload(submission);
  }
  wanted_.insert(submission);
  if (!soon_.running()) soon_.start(kLongestWait, [this] { read_wanted(); });
  return std::nullopt;
}

void PayloadReader::expect(const Job& job) {
  if (!latest_.contains(job.submission())) expected_.insert(job.submission());
}

void PayloadReader::read_wanted() {
  if (coming_.valid() || wanted_.empty()) return;
  std::vector<JobId> in_order(wanted_.begin(), wanted_.end());
  std::ranges::set_difference(expected_, wanted_, std::back_inserter(in_order));
  coming_ = worker_.ask([this, wanted = std::move(in_order)] {
    Batch batch;
    std::size_t bytes = 0;
    for (auto id = wanted.begin(); id != wanted.end() && bytes < kMostPayloadBytesAtOnce; ++id) {
      if (const Result<Payload>& payload = batch.emplace(*id, view_->payload(*id)).first->second)
        bytes += size_of(*payload);
    }
    return batch;
  });
  worker_.post([this] { ::eventfd_write(finished_.get(), 1); });
}

void PayloadReader::hand_over() {
  if (eventfd_t count = 0; ::eventfd_read(finished_.get(), &count) != 0) return;
  at_hand_ = coming_.get();
  const std::map<JobId, Clock::time_point> missing_before = std::exchange(missing_since_, {});
  for (const auto& [submission, payload] : at_hand_) {
    const auto before = missing_before.find(submission);
    if (!payload) missing_since_[submission] = before != missing_before.end() ? before->second : Clock::now();
  }
  wanted_.clear();
  expected_.clear();
  on_read_();
  at_hand_.clear();
  if (!std::ranges::all_of(wanted_, [this](JobId id) { return missing_since_.contains(id); })) read_wanted();
}

}  // namespace muster::controller
