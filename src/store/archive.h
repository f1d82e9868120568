#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/changes.h"
#include "store/whereabouts.h"

// A store as a whole, for backups, which are SQLite's files wherever the store is. Nothing here needs the controller to
// be down, or migrates a store.
namespace muster::store {

struct ArchivedFile {
  std::string name;
  std::uint32_t mode{};
  std::string bytes;
};

// What an archive holds beside the store.
struct Enclosures {
  TimePoint time;  // Just before the store was read.
  std::vector<ArchivedFile> files;
};

// Copies the store as it is at one moment into the empty file at `archive`, which no controller will take for a store.
[[nodiscard]] Result<> write_archive(const Whereabouts& store, const std::string& archive,
                                     const Enclosures& enclosures);

// Checks an archive, and turns it into a store of the format that it was taken from.
[[nodiscard]] Result<Enclosures> unpack_archive(const std::string& archive);

// Fails on a store whose format is not this release's.
[[nodiscard]] Result<> append_to_audit(const Whereabouts& store, const AuditEntry& entry);

// What can still be read of a store that is about to be replaced, however damaged it is.
struct Salvage {
  std::optional<JobId> last_job_id;
  std::optional<std::vector<Member>> members;
  std::vector<AuditEntry> audit;
  std::optional<std::vector<Credential>> credentials;
};

// Takes the audit entries that follow `audit_after`. It changes nothing, except to finish a journal.
[[nodiscard]] Salvage salvage(const Whereabouts& store, const AuditEntry& audit_after);

}  // namespace muster::store
