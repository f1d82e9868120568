#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/audit_entry.h"
#include "model/commands.h"
#include "model/member.h"

// What `muster`'s own commands ask of the controller, each with its answer as `Reply`.
namespace muster {

struct Invited {
  std::string token;
  TimePoint expiry;
  MUSTER_FIELDS(token, expiry)
};

struct Invite {
  using Reply = Invited;
  Role role{};
  bool admin{};
  Seconds lifetime{};
  std::uint32_t uses{};
  bool standby{};  // For a controller, in place of a host.
  MUSTER_FIELDS(role, admin, lifetime, uses, standby)
};

struct RemoveHosts {
  using Reply = Done;
  std::string hosts;  // A hostlist.
  bool force{};       // Even if jobs run there.
  MUSTER_FIELDS(hosts, force)
};

struct HostEntry {
  std::string name;
  std::optional<Member> member;  // Absent if its agent runs on the controller's own host.
  bool connected{};
  HostStatus status;
  Milli cpus;  // This and the memory are what jobs may be given.
  Mebibytes memory;
  std::uint32_t gpus{};
  std::optional<Checkup> checkup;           // The latest, if asked for.
  bool checked{};                           // It is connected, and no job waits for its first Checkup.
  std::optional<std::string> port_problem;  // Why the controller cannot call it; absent until that has been tried.
  MUSTER_FIELDS(name, member, connected, status, cpus, memory, gpus, checkup, checked, port_problem)
};

struct HostPage {
  std::vector<HostEntry> hosts;
  bool more{};
  MUSTER_FIELDS(hosts, more)
};

// Compute and login hosts, in hostlist order.
struct ListHosts {
  using Reply = HostPage;
  std::string after;
  bool with_checkups{};
  std::string only;  // One host, in place of them all.
  MUSTER_FIELDS(after, with_checkups, only)
};

// Has every connected host check itself now. Answered at once; each Checkup's time shows when it has come.
struct RecheckHosts {
  using Reply = Done;
};

struct ConfigurationText {
  std::string text;  // The muster.toml in force.
  TimePoint now;     // By the controller's clock.
  MUSTER_FIELDS(text, now)
};

struct GetConfiguration {
  using Reply = ConfigurationText;
};

struct Reloaded {
  std::vector<std::string> warnings;
  MUSTER_FIELDS(warnings)
};

// Reads muster.toml again. If that fails, nothing has changed.
struct Reload {
  using Reply = Reloaded;
};

struct AuditPage {
  std::vector<AuditEntry> entries;
  bool more{};
  MUSTER_FIELDS(entries, more)
};

struct ListAudit {
  using Reply = AuditPage;
  std::uint64_t after{};  // A serial.
  std::optional<TimePoint> from;
  MUSTER_FIELDS(after, from)
};

// For the audit log: something that an admin's command did by itself, such as a backup.
struct NoteAction {
  using Reply = Done;
  std::string action;
  MUSTER_FIELDS(action)
};

}  // namespace muster
