#include "cli/visit/login_address.h"

#include <unistd.h>

#include <array>

#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"

namespace muster::cli {
namespace {

// A name with a domain outlasts an address, and the address at which the user has just come in beats a bare name.
SshAddress guess_login_address() {
  std::array<char, limits::kHostNameBytes + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  SshAddress guess{.host = name.data()};
  enum Part : std::uint8_t { kOwnAddress = 2, kOwnPort, kParts };
  const std::vector<std::string_view> connection = split(environment_value("SSH_CONNECTION").value_or(""), ' ');
  if (connection.size() != kParts) return guess;
  const Result<SshAddress> used =
      parse_ssh_address("[" + std::string(connection[kOwnAddress]) + "]:" + std::string(connection[kOwnPort]));
  if (!used) return guess;
  return {.host = guess.host.contains('.') ? guess.host : used->host, .port = used->port};
}

}  // namespace

Result<LoginPlace> find_login_place(wire::Client& client) {
  MUSTER_ASSIGN(const ClusterView view, client.call(DescribeCluster{.most_hosts = 0}));
  const Settings& settings = view.settings;
  if (settings.ssh_address.empty())
    return LoginPlace{.cluster = settings.name, .address = guess_login_address(), .is_guess = true};
  MUSTER_ASSIGN(SshAddress address, parse_ssh_address(settings.ssh_address));
  return LoginPlace{.cluster = settings.name, .address = std::move(address)};
}

}  // namespace muster::cli
