#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "store/postgres/schema.h"

// Where a cluster's store is, by what its private folder holds. The configuration only says where it should be.
namespace muster::store {

// The file `postgresql`: which store this folder's cluster was last in, and how that was reached.
struct Signpost {
  std::int64_t id{};
  std::string target;
  bool operator==(const Signpost&) const = default;
};

struct Whereabouts {
  std::string folder;
  bool has_file{};  // If SQLite's file is there it is the store, whatever the signpost says. So one rename moves it.
  std::optional<Signpost> signpost;

  [[nodiscard]] static Result<Whereabouts> of(const std::string& folder);

  [[nodiscard]] bool in_postgresql() const { return !has_file && signpost; }
  [[nodiscard]] std::string file() const { return folder + "/muster.db"; }
  [[nodiscard]] std::string signpost_file() const { return folder + "/postgresql"; }

  [[nodiscard]] Result<> point_to(Signpost place);

  // Refuses any store but the signpost's.
  [[nodiscard]] Result<postgres::Head> read_own_head(Database& database) const;
};

}  // namespace muster::store
