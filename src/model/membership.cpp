#include "model/membership.h"

#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "model/config_entry.h"

namespace muster {
namespace {

using Entry = ConfigEntry;

constexpr auto kMembershipKeys =
    std::to_array<std::string_view>({"cluster", "controller", "controller_port", "name", "role", "port", "address"});

Result<Membership> parse(std::string text) {
  MUSTER_ASSIGN(const Entry file, Entry::parse(clean_saved_text(std::move(text)).text));
  MUSTER_TRY(file.expect_keys(kMembershipKeys));
  for (const std::string_view key : {"cluster", "controller", "controller_port", "name", "role"}) {
    if (file.find(key) == nullptr)
      return fail(Errc::kBadValue, fmt::format("{} is missing", key), "put it back, or join again");
  }
  Membership membership{.port = Membership::kUsualPort};
  std::vector<std::string> addresses;
  MUSTER_TRY(file.read("cluster", &Entry::as_name, membership.cluster));
  MUSTER_TRY(file.read("controller", &Entry::as_addresses, membership.controller_addresses));
  MUSTER_TRY(file.read("controller_port", &Entry::as_port, membership.controller_port));
  MUSTER_TRY(file.read("name", &Entry::as_name, membership.name));
  MUSTER_TRY(file.read("port", &Entry::as_port, membership.port));
  MUSTER_TRY(file.read("address", &Entry::as_addresses, addresses));
  if (addresses.size() > 1) return file.find("address")->mistake("a host has one address", "keep one");
  if (!addresses.empty()) membership.address = addresses.front();
  MUSTER_ASSIGN(membership.role, parse_role(file.find("role")->text));
  return membership;
}

}  // namespace

Result<Membership> load_membership(const std::string& path) {
  MUSTER_ASSIGN(std::string text, read_file(path, limits::kConfigBytes));
  Result<Membership> membership = parse(std::move(text));
  if (!membership) return fail_within(path, std::move(membership).error());
  return membership;
}

std::string format_membership(const Membership& membership) {
  std::string text = fmt::format(
      "# Written by `muster join`. The addresses and ports may be changed; the name and role come with the token.\n"
      "cluster = \"{}\"\ncontroller = {}\ncontroller_port = {}\nname = \"{}\"\nrole = \"{}\"\n",
      membership.cluster, format_toml_list(membership.controller_addresses), membership.controller_port,
      membership.name, name_of(membership.role));
  if (membership.role == Role::kCompute) text += fmt::format("port = {}\n", membership.port);
  if (!membership.address.empty()) text += fmt::format("address = \"{}\"\n", membership.address);
  return text;
}

std::string format_toml_list(const std::vector<std::string>& names) {
  return names.empty() ? "[]" : fmt::format("[\"{}\"]", join(names, "\", \""));
}

}  // namespace muster
