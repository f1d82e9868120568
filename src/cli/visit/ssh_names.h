#pragma once

#include <string>
#include <string_view>

#include "model/ssh_address.h"

// How a laptop's ssh names a job: JOB.CLUSTER, in lower case.
namespace muster::cli {

[[nodiscard]] std::string ssh_name_of(std::string_view job, std::string_view cluster);
[[nodiscard]] std::string job_in_ssh_name(std::string_view name, std::string_view cluster);

struct LaptopSettings {
  std::string cluster;
  SshAddress login;
  std::string user;
  std::string program;  // `muster`, on the login host.
  std::string home;     // MUSTER_HOME there; empty for the usual one.
};

// For ~/.ssh/config. It is the same on Linux, macOS and Windows, so it has nothing that one of their shells would
// alter.
[[nodiscard]] Result<std::string> format_ssh_config(const LaptopSettings& settings);

}  // namespace muster::cli
