#include "model/store_settings.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace muster {
namespace {

constexpr auto kStoreKeys = std::to_array<std::string_view>({"postgresql"});
constexpr auto kSecretKeys =
    std::to_array<std::string_view>({"password", "oauth_client_secret", "scram_client_key", "scram_server_key"});

bool is_postgres_uri(std::string_view text) {
  return text.starts_with("postgresql://") || text.starts_with("postgres://");
}

// A password may have either of the marks that end a URI's hosts. libpq would misread it, and quote it in its error.
bool has_password_before_hosts(std::string_view uri) {
  return std::ranges::any_of(std::array{'/', '?'}, [&](char end) {
    const auto [user, hosts] = cut(cut(uri.substr(uri.find("//") + 2), end).first, '@');
    return hosts && user.contains(':');
  });
}

bool holds_password(std::string_view connection) {
  if (is_postgres_uri(connection) && has_password_before_hosts(connection)) return true;
  return std::ranges::any_of(split(connection, '='), [&](std::string_view part) {
    const auto is_its_key = [&](std::string_view key) { return to_lower(trim(part)).ends_with(key); };
    return std::ranges::any_of(kSecretKeys, is_its_key) && part.end() != connection.end();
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
