#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster::wire {

// A cluster's folder, and the names inside it.
struct Home {
  static constexpr const char* kSystemPath = "/var/lib/muster";

  std::string path;  // Absolute.

  // Where this user's daemons live: MUSTER_HOME; or else /var/lib/muster for root, and
  // ~/.local/state/muster for anyone else.
  [[nodiscard]] static Result<Home> own();

  // Where commands look: the same, but a user with no cluster of their own up uses the host's.
  [[nodiscard]] static Result<Home> in_use();

  // Makes the folder if need be: open to all if root runs the cluster, and otherwise private.
  [[nodiscard]] Result<> create() const;

  [[nodiscard]] std::string config() const { return path + "/muster.toml"; }
  [[nodiscard]] std::string socket() const { return path + "/muster.sock"; }
  [[nodiscard]] std::string streams_socket() const { return path + "/streams.sock"; }
  [[nodiscard]] std::string membership() const { return path + "/member.toml"; }  // On a host that has joined.
  [[nodiscard]] std::string seat() const { return path + "/controller.toml"; }    // On a controller that has joined.
  [[nodiscard]] std::string leadership() const { return path + "/leadership"; }   // Where the leader can change.
  [[nodiscard]] std::string trust() const { return path + "/trust"; }             // Keys and certificates.
  [[nodiscard]] std::string access_list() const { return path + "/access"; }
  [[nodiscard]] std::string log() const { return path + "/musterd.log"; }
  [[nodiscard]] std::string lock() const { return path + "/controller.lock"; }
  [[nodiscard]] std::string relay_lock() const { return path + "/relay.lock"; }
  [[nodiscard]] std::string state() const { return path + "/state"; }
  [[nodiscard]] std::string host(std::string_view name) const { return path + "/hosts/" + std::string(name); }
  [[nodiscard]] std::string agent_socket(std::string_view name) const { return host(name) + "/agent.sock"; }
};

}  // namespace muster::wire
