#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"

// Names that the operating system keeps: users, groups, signals, variables and this host's own.
namespace muster {

struct Account {
  Uid uid{};
  Gid gid{};
  std::string name;
  std::string home;
  std::string shell;
  MUSTER_FIELDS(uid, gid, name, home, shell)
};

[[nodiscard]] std::optional<Account> find_account(Uid uid);

// These remember their answers, for reports of many rows. An id with no name is given as its number.
[[nodiscard]] const std::string& user_name(Uid uid);
[[nodiscard]] const std::string& group_name(Gid gid);

// A name or a number.
[[nodiscard]] Result<Uid> parse_user(std::string_view text);
[[nodiscard]] Result<Gid> parse_group(std::string_view text);

// "USR1", "SIGUSR1", "usr1" or "10".
[[nodiscard]] Result<int> parse_signal(std::string_view text);

[[nodiscard]] std::optional<std::string_view> environment_value(const char* name);

[[nodiscard]] std::uint64_t random_bits();

// Without its domain.
[[nodiscard]] std::string this_host_name();

}  // namespace muster
