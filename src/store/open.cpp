#include "store/open.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "store/log_room.h"
#include "store/postgres/leader_session.h"
#include "store/postgres/lease.h"
#include "store/schema.h"
#include "store/sql_store.h"
#include "store/whereabouts.h"

namespace muster::store {
namespace {

constexpr std::chrono::minutes kUpgradePatience{30};  // A new index takes a while, and shows no progress.

Result<Whereabouts> locate_as_configured(const Config& config, const std::string& folder) {
  MUSTER_ASSIGN(Whereabouts place, Whereabouts::of(folder));
  if (config.postgresql.empty() && place.in_postgresql()) {
    return fail(Errc::kWrongState,
                fmt::format("the cluster's store is in PostgreSQL, at \"{}\", but muster.toml names none",
                            printable(place.signpost->target)),
                "put [store] back, or move the cluster to SQLite with `muster store migrate`");
  }
  if (!config.postgresql.empty() && place.has_file) {
    return fail(Errc::kWrongState,
                fmt::format("muster.toml names PostgreSQL, but the cluster's store is {}", printable(place.file())),
                "move it there with `muster store migrate`, or take [store] out");
  }
  return place;
}

// For a folder that has had no store: a new cluster's, or a new standby's.
Result<postgres::Head> find_or_create(Database& database, const std::string& cluster) {
  std::optional<postgres::Head> head;
  const auto find = [&]() -> Result<> {
    MUSTER_TRY(postgres::lock_store(database));
    MUSTER_ASSIGN(head, postgres::read_head(database));
    if (head) return {};
    head = {.id = static_cast<std::int64_t>(random_bits()), .cluster = cluster};
    return postgres::create_store(database, head->id, cluster);
  };
  MUSTER_TRY(database.transaction(find));
  if (head->cluster == cluster) return *std::move(head);
  return fail(Errc::kWrongState,
              fmt::format("the database belongs to the cluster {}, and this is {}", in_quotes(head->cluster),
                          in_quotes(cluster)),
              "give each cluster a database of its own; a standby has its leader's [cluster] name");
}

Result<postgres::Head> attach(Database& database, const Config& config, const std::string& folder) {
  MUSTER_ASSIGN(Whereabouts place, locate_as_configured(config, folder));
  MUSTER_ASSIGN(postgres::Head head,
                place.signpost ? place.read_own_head(database) : find_or_create(database, config.settings.name));
  MUSTER_TRY(postgres::check_not_moved(head));
  MUSTER_TRY(place.point_to({.id = head.id, .target = config.postgresql}));
  return head;
}

Result<std::unique_ptr<Store>> open_postgres(const Config& config, const std::string& folder, Epoch epoch) {
  auto session = std::make_unique<postgres::LeaderSession>(config.postgresql, epoch);
  MUSTER_ASSIGN(const postgres::Head head, attach(*session, config, folder));
  if (head.version != 0 && head.version < migrations().size()) session->set_patience(kUpgradePatience);
  const auto bring_up_to_date = [&]() -> Result<> {
    MUSTER_TRY(postgres::upgrade(*session, head.version, migrations()));
    return session->run("UPDATE head SET cluster = ?", {config.settings.name});
  };
  MUSTER_TRY(session->transaction(bring_up_to_date));
  session->set_patience(postgres::LeaderSession::kPatience);
  MUSTER_ASSIGN(const std::vector<std::string> warnings, postgres::durability_warnings(*session));
  for (const std::string& warning : warnings) log_line(warning);
  return store_in(std::move(session));
}

}  // namespace

Result<std::unique_ptr<Lease>> open_lease(const Config& config, const std::string& folder) {
  std::unique_ptr<postgres::Session> session = postgres::lease_session(config.postgresql);
  MUSTER_ASSIGN(const postgres::Head head, attach(*session, config, folder));
  return postgres::lease_in(std::move(session), head.id);
}

Result<std::unique_ptr<Store>> open_store(const Config& config, const std::string& folder, Epoch epoch) {
  if (!config.postgresql.empty()) return open_postgres(config, folder, epoch);
  MUSTER_ASSIGN(const Whereabouts place, locate_as_configured(config, folder));
  MUSTER_ASSIGN(std::unique_ptr<Store> store, open_sqlite(place.file()));
  make_room_in_log(place.file());
  return store;
}

}  // namespace muster::store
