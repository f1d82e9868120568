#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "launch/identity.h"

namespace muster::agent {

// What supervisors have lately found out about users. A look-up costs as much as the rest of a launch, and can
// hang on a directory server, so the agent makes none itself and spares the next supervisors theirs.
class IdentityCache {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Seconds kLifetime{10};

  void add(launch::Identity identity, Clock::time_point now) {
    std::erase_if(entries_, [&](const auto& entry) { return entry.second.expiry <= now; });
    const std::pair key(identity.account.uid, identity.account.gid);
    entries_[key] = {.identity = std::move(identity), .expiry = now + kLifetime};
  }

  [[nodiscard]] std::optional<launch::Identity> find(Uid uid, Gid gid, Clock::time_point now) const {
    const auto found = entries_.find({uid, gid});
    if (found == entries_.end() || found->second.expiry <= now) return std::nullopt;
    return found->second.identity;
  }

 private:
  struct Entry {
    launch::Identity identity;
    Clock::time_point expiry;
  };
  std::map<std::pair<Uid, Gid>, Entry> entries_;
};

}  // namespace muster::agent
