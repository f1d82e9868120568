#pragma once

#include <map>
#include <string>

#include "model/orders.h"

namespace muster {

// What sshd has to know of users, kept on each host so that it serves while the daemons are down.
class AccessList {
 public:
  // Empty if there is no file.
  [[nodiscard]] static Result<AccessList> load(const std::string& path);
  [[nodiscard]] Result<> save(const std::string& path) const;

  void apply(const SetAccess& order);

  // What makes this of `earlier`, and what makes it of any list.
  [[nodiscard]] SetAccess changes_since(const AccessList& earlier) const;
  [[nodiscard]] SetAccess whole() const;

  [[nodiscard]] UserAccess of(Uid uid) const;

  // Zero for an empty list.
  [[nodiscard]] std::uint64_t checksum() const;

 private:
  std::map<Uid, UserAccess> users_;
};

}  // namespace muster
