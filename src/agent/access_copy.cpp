#include "agent/access_copy.h"

#include "base/log.h"

namespace muster::agent {

AccessCopy::AccessCopy(wire::EventLoop& loop, std::string path)
    : path_(std::move(path)), retries_(loop, Seconds(1), Seconds(30)) {
  if (Result<AccessList> stored = AccessList::load(path_)) list_ = *std::move(stored);
}

void AccessCopy::apply(const SetAccess& order) {
  if (!list_) list_.emplace();
  list_->apply(order);
  retries_.reset();
  save();
}

void AccessCopy::save() {
  const Result<> saved = list_->save(path_);
  const bool was_failing = std::exchange(failing_, !saved);
  if (saved) return;
  if (!was_failing) log("sshd here does not yet know of a change in keys or admins: {}", describe(saved.error()));
  retries_.retry([this] { save(); });
}

}  // namespace muster::agent
