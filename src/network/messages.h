#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/leadership.h"
#include "model/member.h"
#include "wire/step_messages.h"

// Each TLS connection starts with an Opening and its Answer. It then carries what a local connection would.
namespace muster::network {

// The only one that needs no certificate. The connection ends with the answer.
struct Join {
  std::string secret;
  std::string name;
  std::string public_key;
  Hardware hardware;
  Uid uid{};                 // Whom the host's daemon will run as.
  std::optional<Seat> seat;  // For a standby controller, in place of the name, key and hardware.
  MUSTER_FIELDS(secret, name, public_key, hardware, uid, seat)
};

// The host's own agent, to the controller.
struct Link {
  std::string version;
  std::string address;  // See Membership.
  std::uint16_t port{};
  std::uint64_t process{};  // Random, to tell apart two daemons that have the same key.
  MUSTER_FIELDS(version, address, port, process)
};

// A command, to the controller, with whom the host's kernel says that it is.
struct Vouch {
  Uid uid{};
  Gid gid{};
  // To spare the next command a handshake, the host may end this one with an empty message. The controller answers with
  // one, and awaits another Opening. So the host must let no empty message of the command's through.
  bool reusable{};
  std::string controller;  // With a controller's certificate: the one on whose machine the command runs.
  MUSTER_FIELDS(uid, gid, reusable, controller)
};

// An srun, to a host of its step.
struct Stream {
  std::string host;
  wire::AttachStep attach;
  MUSTER_FIELDS(host, attach)
};

// The controller, to a compute host, only to learn whether its port can be reached.
struct Knock {};

// Any machine, to any of several controllers. The answer is a Leadership, and another comes with each change.
struct Follow {
  std::string controller;  // As in a Vouch.
  MUSTER_FIELDS(controller)
};

// A standby, to the leader, every second. The answer is a Leadership, and then a SetAccess if that is needed.
struct StandBy {
  ControllerEntry entry;
  std::uint64_t access{};  // The checksum of its AccessList.
  MUSTER_FIELDS(entry, access)
};

using Opening = std::variant<std::monostate, Join, Link, Vouch, Stream, Knock, Follow, StandBy>;

struct Accepted {
  bool reusable{};        // As a Vouch has asked. An older controller never says so.
  std::uint64_t epoch{};  // Zero from a controller on SQLite.
  MUSTER_FIELDS(reusable, epoch)
};

struct Joined {
  std::string cluster;
  std::string certificate;
  std::string authority;
  Leadership leadership;
  std::string authority_key;  // This and the text of muster.toml are for a standby controller.
  std::string configuration;
  MUSTER_FIELDS(cluster, certificate, authority, leadership, authority_key, configuration)
};

// A standby's answer to what is meant for the leader.
struct NotLeading {
  Leadership known;
  Error why;
  MUSTER_FIELDS(known, why)
};

// To a host that has been removed, the Error is Errc::kEnded.
using Answer = std::variant<std::monostate, Error, Accepted, Joined, Leadership, NotLeading>;

// What `muster invite` prints.
struct Token {
  std::vector<std::string> addresses;
  std::uint16_t port{};
  std::string authority;  // The fingerprint of its key.
  std::string secret;
  Role role{};     // For the joining host's information: the controller goes by its own record.
  bool standby{};  // The same.
  MUSTER_FIELDS(addresses, port, authority, secret, role, standby)
};

[[nodiscard]] std::string encode(const Opening& opening);
[[nodiscard]] std::string encode(const Answer& answer);
[[nodiscard]] std::string encode(const Token& token);
[[nodiscard]] Result<Opening> decode_opening(std::string_view bytes);
[[nodiscard]] Result<Answer> decode_answer(std::string_view bytes);
[[nodiscard]] Result<Token> decode_token(std::string_view bytes);

}  // namespace muster::network
