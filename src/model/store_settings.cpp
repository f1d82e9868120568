#include "model/store_settings.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace muster {
namespace {

constexpr auto kStoreKeys = std::to_array<std::string_view>({"postgresql"});

bool is_postgres_uri(std::string_view text) {
  return text.starts_with("postgresql://") || text.starts_with("postgres://");
}

bool holds_password(std::string_view connection) {
  if (is_postgres_uri(connection)) {
    const std::string_view authority = cut(connection.substr(connection.find("//") + 2), '/').first;
    if (const auto [user, host] = cut(authority, '@'); host && user.contains(':')) return true;
  }
  return std::ranges::any_of(split(connection, '='), [&](std::string_view part) {
    return trim(part).ends_with("password") && part.end() != connection.end();
  });
}

}  // namespace

Result<std::string> read_store_settings(const ConfigEntry& table) {
  MUSTER_TRY(table.expect_keys(kStoreKeys));
  const ConfigEntry* entry = table.find("postgresql");
  if (entry == nullptr) return "";
  const std::string_view connection = trim(entry->text);
  if (holds_password(connection)) {
    return entry->mistake("postgresql holds a password, and every user can read this file",
                          "put it in a private file in the form of ~/.pgpass, and name that with passfile=PATH");
  }
  if (entry->type != ConfigEntry::Type::kText || printable(connection) != connection ||
      !(is_postgres_uri(connection) || connection.contains('='))) {
    return entry->mistake("postgresql is not one line with a connection string or URI",
                          R"(write it as "host=db.example.org dbname=muster user=muster")");
  }
  return std::string(connection);
}

}  // namespace muster
