#include "base/system.h"

#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include "base/signal_names.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::uint64_t kHighestId = 0xfffffffe;

std::mutex look_up_mutex;  // getpwuid() and its kin answer in memory that all threads share.

}  // namespace

std::optional<Account> find_account(Uid uid) {
  const std::scoped_lock lock(look_up_mutex);
  const passwd* entry = ::getpwuid(uid);
  if (entry == nullptr) return std::nullopt;
  return Account{
      .uid = uid, .gid = entry->pw_gid, .name = entry->pw_name, .home = entry->pw_dir, .shell = entry->pw_shell};
}

const std::string& user_name(Uid uid) {
  static std::map<Uid, std::string> names;
  const std::scoped_lock lock(look_up_mutex);
  const auto [entry, added] = names.try_emplace(uid);
  if (added) {
    const passwd* user = ::getpwuid(uid);
    entry->second = user != nullptr ? user->pw_name : std::to_string(uid);
  }
  return entry->second;
}

const std::string& group_name(Gid gid) {
  static std::map<Gid, std::string> names;
  const std::scoped_lock lock(look_up_mutex);
  const auto [entry, added] = names.try_emplace(gid);
  if (added) {
    const group* found = ::getgrgid(gid);
    entry->second = found != nullptr ? found->gr_name : std::to_string(gid);
  }
  return entry->second;
}

Result<Uid> parse_user(std::string_view text) {
  const std::scoped_lock lock(look_up_mutex);
  if (const passwd* user = ::getpwnam(std::string(text).c_str())) return user->pw_uid;
  if (const auto number = parse_unsigned(text, kHighestId)) return static_cast<Uid>(*number);
  return fail(Errc::kNotFound, fmt::format("Invalid user: {}", in_quotes(text)), "give a login name or a user id");
}

Result<Gid> parse_group(std::string_view text) {
  const std::scoped_lock lock(look_up_mutex);
  if (const group* found = ::getgrnam(std::string(text).c_str())) return found->gr_gid;
  if (const auto number = parse_unsigned(text, kHighestId)) return static_cast<Gid>(*number);
  return fail(Errc::kNotFound, fmt::format("Invalid group: {}", in_quotes(text)), "give a group's name or id");
}

Result<int> parse_signal(std::string_view text) {
  if (const auto number = parse_unsigned(text, NSIG - 1); number && *number > 0) return static_cast<int>(*number);
  const std::string_view name = equals_ignoring_case(text.substr(0, 3), "SIG") ? text.substr(3) : text;
  for (const NamedSignal& signal : kSignals) {
    if (equals_ignoring_case(signal.name, name)) return signal.number;
  }
  return fail(Errc::kBadValue, fmt::format("Unknown job signal: {}", in_quotes(text)),
              "give a name such as USR1 or TERM, or a number");
}

std::optional<std::string_view> environment_value(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  while (::getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR) {
  }
  return bits;
}

std::string this_host_name() {
  std::array<char, 256> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0 || name.front() == 0) return "localhost";
  return std::string(cut(name.data(), '.').first);
}

}  // namespace muster
