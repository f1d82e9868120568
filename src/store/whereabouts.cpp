#include "store/whereabouts.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::store {

Result<Whereabouts> Whereabouts::of(const std::string& folder) {
  Whereabouts found{.folder = folder};
  found.has_file = path_exists(found.file());
  if (!path_exists(found.signpost_file())) return found;
  MUSTER_ASSIGN(const std::string text, read_file(found.signpost_file(), limits::kConfigBytes));
  const auto [id, target] = cut(trim(text), ' ');
  if (!target || !parse_signed(id)) {
    return fail(Errc::kBadValue, in_quotes(found.signpost_file()) + " is damaged",
                "check that [store] in muster.toml names the cluster's database, and remove this file");
  }
  found.signpost = {.id = *parse_signed(id), .target = std::string(*target)};
  return found;
}

Result<> Whereabouts::point_to(Signpost place) {
  if (signpost == place) return {};
  MUSTER_TRY(replace_file(signpost_file(), fmt::format("{} {}\n", place.id, place.target), 0600));
  signpost = std::move(place);
  return {};
}

Result<postgres::Head> Whereabouts::read_own_head(Database& database) const {
  MUSTER_ASSIGN(std::optional<postgres::Head> head, postgres::read_head(database));
  if (head && head->id == signpost->id) return *std::move(head);
  return fail(Errc::kWrongState,
              fmt::format("the database {}, and this cluster's store was last at \"{}\"",
                          head ? "holds another store" : "is empty", printable(signpost->target)),
              fmt::format("mend [store] in muster.toml, or use `muster restore`; to leave that store behind, remove {}",
                          printable(signpost_file())));
}

}  // namespace muster::store
