#include "supervisor/audience.h"

namespace muster::supervisor {
namespace {

constexpr std::size_t kRecentBytes = 16'384;
constexpr std::size_t kRecentPieces = 256;

}  // namespace

Audience::~Audience() {
  for (Member* member : members_) member->hear(wire::TasksFinished{});
}

void Audience::join(Member& member) {
  members_.insert(&member);
  for (const wire::Output& output : recent_) member.hear(output);
  for (const wire::TaskExited& task : exits_) member.hear(task);
}

void Audience::show(std::uint32_t rank, bool is_error, std::string_view bytes) {
  for (Member* member : members_)
    member->hear(wire::Output{.is_error = is_error, .bytes = std::string(bytes), .rank = rank});
  if (bytes.size() > kRecentBytes) bytes.remove_prefix(bytes.size() - kRecentBytes);
  recent_.push_back({.is_error = is_error, .bytes = std::string(bytes), .rank = rank});
  recent_bytes_ += bytes.size();
  for (; recent_bytes_ > kRecentBytes || recent_.size() > kRecentPieces; recent_.pop_front())
    recent_bytes_ -= recent_.front().bytes.size();
}

void Audience::tell(const wire::TaskExited& task) {
  exits_.push_back(task);
  for (Member* member : members_) member->hear(task);
}

}  // namespace muster::supervisor
