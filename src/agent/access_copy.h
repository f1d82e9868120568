#pragma once

#include <optional>

#include "model/access_list.h"
#include "wire/backoff.h"

namespace muster::agent {

// A joined host's copy of the cluster's AccessList.
class AccessCopy {
 public:
  AccessCopy(wire::EventLoop& loop, std::string path);

  // For a damaged file, one that makes the controller send the whole list.
  [[nodiscard]] std::uint64_t checksum() const { return list_ ? list_->checksum() : UINT64_MAX; }

  void apply(const SetAccess& order);

 private:
  void save();

  std::string path_;
  std::optional<AccessList> list_;
  bool failing_ = false;
  wire::Backoff retries_;
};

}  // namespace muster::agent
