#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "wire/home.h"

// The host's own sshd asks these, through its AuthorizedKeysCommand and the PAM module.
namespace muster::ssh {

// In the form of authorized_keys.
[[nodiscard]] Result<std::string> registered_keys(const wire::Home& home, const std::string& user);

struct Login {
  std::string user;
  std::optional<pid_t> process;  // To move into the job. Without it, it is only asked whether that could be done.
  std::optional<JobId> job;      // That an earlier call for this login has taken it into.
};

struct Welcome {
  std::vector<std::string> variables;
  std::string remark;
};

// An admin is welcome with no job, and enters none. Every failure is a refusal.
[[nodiscard]] Result<Welcome> admit_login(const wire::Home& home, const Login& login);

}  // namespace muster::ssh
