#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace muster::porter {

// One transaction with the host's PAM. The library is loaded when it is needed, since only the host's own fits its
// modules and a personal cluster can do without. Everything here may block.
class Pam {
 public:
  [[nodiscard]] static Result<Pam> start(const std::string& service, const std::string& user,
                                         const std::string& address);

  // Gives the user's name, which a module may have changed. The error is for the log, not for whoever is trying.
  [[nodiscard]] Result<std::string> authenticate(const std::string& password);

  // Whether the account may be used now: it is not expired, say, or barred by pam_access.
  [[nodiscard]] Result<> check_account();

  // Gives the variables that modules have set. The session closes with the transaction.
  [[nodiscard]] Result<std::vector<std::string>> open_session();

 private:
  struct Transaction;
  std::shared_ptr<Transaction> transaction_;
};

}  // namespace muster::porter
