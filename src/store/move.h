#pragma once

#include <string>
#include <vector>

#include "store/postgres/session.h"
#include "store/whereabouts.h"

// Moves a cluster between SQLite and PostgreSQL. The caller keeps this folder's controller from running. Until its
// last step, which is one rename, a move leaves the cluster where it was, and may be begun again.
namespace muster::store {

struct Moved {
  std::uint64_t rows{};
  std::string original;  // Where that is now.
  std::vector<std::string> warnings;
};

[[nodiscard]] Result<Moved> move_to_postgresql(Whereabouts place, const std::string& target,
                                               const std::string& cluster);
[[nodiscard]] Result<Moved> move_to_sqlite(const Whereabouts& place);

// What follows is for a cluster that is in PostgreSQL.

// For a command, which holds no lease.
[[nodiscard]] postgres::Session visit_database(std::string target);

struct Download {
  postgres::Head head;
  std::uint64_t rows{};
};

// Copies the store as it is at one moment into the empty file at `path`, and verifies that. It holds up no writer.
[[nodiscard]] Result<Download> download(const Whereabouts& place, const std::string& path);

// Marks the store as left behind, so that no controller starts on it. Errc::kBusy while one leads, or if there has been
// a write since `last_write`.
[[nodiscard]] Result<> vacate(const Whereabouts& place, std::optional<std::int64_t> last_write = {});

}  // namespace muster::store
