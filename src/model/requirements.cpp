#include "model/requirements.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

using Entry = ConfigEntry;

constexpr auto kCheckKeys =
    std::to_array<std::string_view>({"interval", "retry", "time_limit", "clock_skew", "health", "health_time_limit"});
constexpr auto kRequirementKeys =
    std::to_array<std::string_view>({"role", "hosts", "architecture", "os", "admin", "admin_uid", "conda_home",
                                     "packages", "container_runtime", "driver", "sdk", "cgroups", "rdma", "folders"});
constexpr auto kFolderKeys = std::to_array<std::string_view>({"path", "type", "access", "apart_from", "shared"});
constexpr auto kRdmaKeys = std::to_array<std::string_view>({"device", "port", "buffer"});

constexpr auto kArchitectures = std::to_array<std::string_view>(
    {"x86_64", "aarch64", "ppc64le", "ppc64", "s390x", "riscv64", "loongarch64", "i686", "armv7l", "mips64"});
constexpr auto kArchitectureAliases = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"amd64", "x86_64"}, {"x86-64", "x86_64"}, {"arm64", "aarch64"}, {"ppc64el", "ppc64le"}});

// Each is checked on every round, most of them by a process of their own.
constexpr std::size_t kMostOfAKind = 200;

template <class T>
using Converter = Result<T> (*)(const Entry&);

// Sets `target` if the table has the key, to its one value or its list of them.
template <class T>
Result<> read_list(const Entry& table, std::string_view key, Converter<T> convert, std::vector<T>& target) {
  if (table.find(key) != nullptr) target.clear();
  for (const Entry& element : table.elements_of(key)) {
    if (target.size() == kMostOfAKind)
      return element.mistake(fmt::format("{} may have {} entries", key, kMostOfAKind), "keep those that jobs need");
    MUSTER_ASSIGN(T value, convert(element));
    target.push_back(std::move(value));
  }
  return {};
}

// One with the name of an earlier one takes its place.
template <class T>
void add_up(std::vector<T>& sum, std::vector<T> more, std::string T::* name) {
  for (T& added : more) {
    const auto earlier = std::ranges::find(sum, added.*name, name);
    (earlier != sum.end() ? *earlier : sum.emplace_back()) = std::move(added);
  }
}

Result<VersionRule> as_rule(const Entry& entry) {
  Result<VersionRule> rule = VersionRule::parse(entry.text);
  if (!rule) return entry.mistake(fmt::format("{}: {}", entry.key, rule.error().cause), rule.error().remedy);
  return rule;
}

// A full path may stand for the name.
Result<VersionRule> as_sdk(const Entry& entry) {
  const std::string_view text = trim(entry.text);
  const auto ends_name = [](unsigned char c) { return c <= ' ' || c == '<' || c == '>' || c == '=' || c == '!'; };
  const std::string_view path(text.begin(), std::ranges::find_if(text, ends_name));
  if (!path.contains('/')) return as_rule(entry);
  Result<VersionRule> rule = VersionRule::parse(fmt::format("sdk{}", text.substr(path.size())));
  if (!rule || !path.starts_with('/') || text.size() > limits::kLabelBytes) {
    return entry.mistake(fmt::format("sdk: {} is not a full path with or without a version", in_quotes(text)),
                         R"(write one such as "/opt/cuda >= 12.2", with no space in the path)");
  }
  rule->name = path;
  rule->text = text;
  return rule;
}

Result<std::string> as_architecture(const Entry& entry) {
  std::string name = to_lower(entry.text);
  for (const auto& [alias, meant] : kArchitectureAliases) {
    if (name == alias) return std::string(meant);
  }
  if (std::ranges::count(kArchitectures, name) > 0) return name;
  return entry.mistake(in_quotes(entry.text) + " is not an architecture",
                       "write what `uname -m` prints, such as x86_64, aarch64 or ppc64le");
}

Result<std::string> as_folder(const Entry& entry) {
  MUSTER_ASSIGN(std::string path, entry.as_path());
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

Result<std::string> as_filesystem_type(const Entry& entry) {
  MUSTER_ASSIGN(const std::string name, entry.as_name());
  return to_lower(name);
}

Result<std::string> as_access(const Entry& entry) {
  if (!entry.text.empty() && entry.text.find_first_not_of("rwx-") == std::string::npos) return entry.text;
  return entry.mistake("access must be letters of rwx", R"(write one such as "rwx" or "r")");
}

Result<Uid> as_uid(const Entry& entry) {
  if (entry.type == Entry::Type::kInteger && entry.integer >= 0 && entry.integer < UINT32_MAX)
    return static_cast<Uid>(entry.integer);
  return entry.mistake(fmt::format("{} must be a user id", entry.key), "write the number without quotes");
}

// Directory services give names such as "ada@lab.example.org".
Result<std::string> as_account(const Entry& entry) {
  const auto [name, domain] = cut(entry.text, '@');
  if (is_name(name) && (!domain || is_name(*domain))) return entry.text;
  return entry.mistake(in_quotes(entry.text) + " is not the name of an account", "write a login name, in quotes");
}

class RequirementReader {
 public:
  // With no host, every entry applies and an unknown key is a mistake.
  RequirementReader(std::optional<std::string_view> host, Role role) : host_(host), role_(role) {}

  Result<Requirements> read_file(const Entry& file) {
    Requirements sum;
    if (const Entry* checks = file.find("checks")) MUSTER_TRY(read_settings(*checks, sum.settings));
    for (const Entry& table : file.elements_of("requirements")) {
      MUSTER_ASSIGN(const bool selected, selects(table));
      if (!selected) continue;
      MUSTER_TRY(read_entry(table, sum));
      if (sum.folders.size() > kMostOfAKind || sum.packages.size() > kMostOfAKind) {
        return table.mistake(fmt::format("a file may require {} folders, and as many packages", kMostOfAKind),
                             "keep those that jobs need");
      }
    }
    sum.unknown_keys = std::move(unknown_keys_);
    return sum;
  }

 private:
  Result<> expect_keys(const Entry& table, std::span<const std::string_view> known) {
    if (!host_ || table.type != Entry::Type::kTable) return table.expect_keys(known);
    for (const Entry& child : table.children) {
      if (std::ranges::count(known, child.key) == 0) unknown_keys_.push_back(child.key);
    }
    return {};
  }

  Result<> read_settings(const Entry& table, CheckSettings& settings) {
    MUSTER_TRY(expect_keys(table, kCheckKeys));
    MUSTER_TRY(table.read("interval", &Entry::as_wait, settings.interval));
    settings.retry = std::min(settings.retry, settings.interval);
    MUSTER_TRY(table.read("retry", &Entry::as_wait, settings.retry));
    MUSTER_TRY(table.read("time_limit", &Entry::as_wait, settings.time_limit));
    MUSTER_TRY(table.read("clock_skew", &Entry::as_wait, settings.clock_skew));
    MUSTER_TRY(table.read("health", &Entry::as_path, settings.health));
    return table.read("health_time_limit", &Entry::as_wait, settings.health_time_limit);
  }

  [[nodiscard]] Result<bool> selects(const Entry& table) const {
    std::vector<std::string> hosts;
    MUSTER_TRY(table.read("hosts", &Entry::as_hostlist, hosts));
    Result<Role> role = role_;
    if (const Entry* written = table.find("role")) {
      role = parse_role(written->text);
      if (!role && !host_) return written->mistake(role.error().cause, role.error().remedy);
    }
    return !host_ || (role == role_ && (hosts.empty() || std::ranges::count(hosts, *host_) > 0));
  }

  Result<> read_entry(const Entry& table, Requirements& sum) {
    MUSTER_TRY(expect_keys(table, kRequirementKeys));
    MUSTER_TRY(read_list(table, "architecture", as_architecture, sum.architectures));
    MUSTER_TRY(read_list(table, "os", as_rule, sum.systems));
    MUSTER_TRY(read_admin(table, sum));
    MUSTER_TRY(table.read("conda_home", &Entry::as_path, sum.conda_home));
    MUSTER_TRY(read_list(table, "container_runtime", as_rule, sum.container_runtimes));
    MUSTER_TRY(read_list(table, "driver", as_rule, sum.drivers));
    MUSTER_TRY(read_list(table, "sdk", as_sdk, sum.sdks));
    MUSTER_TRY(table.read("cgroups", &Entry::as_boolean, sum.cgroups));
    if (const Entry* rdma = table.find("rdma")) {
      MUSTER_ASSIGN(sum.rdma, read_rdma(*rdma));
    }

    std::vector<VersionRule> packages;
    MUSTER_TRY(read_list(table, "packages", as_rule, packages));
    MUSTER_TRY(expect_distinct(table, "packages", packages, &VersionRule::name));
    add_up(sum.packages, std::move(packages), &VersionRule::name);

    std::vector<FolderRule> folders;
    for (const Entry& folder : table.elements_of("folders")) {
      MUSTER_ASSIGN(folders.emplace_back(), read_folder(folder));
    }
    MUSTER_TRY(expect_distinct(table, "folders", folders, &FolderRule::path));
    add_up(sum.folders, std::move(folders), &FolderRule::path);
    return {};
  }

  template <class T>
  static Result<> expect_distinct(const Entry& table, std::string_view key, const std::vector<T>& rules,
                                  std::string T::* name) {
    std::set<std::string_view> seen;
    for (std::size_t index = 0; index < rules.size(); ++index) {
      if (seen.insert(rules[index].*name).second) continue;
      return table.elements_of(key)[index].mistake(fmt::format("{} names {} twice", key, in_quotes(rules[index].*name)),
                                                   "say all that is asked of it in one place");
    }
    return {};
  }

  Result<> read_admin(const Entry& table, Requirements& sum) const {
    if (const Entry* admin = table.find("admin")) {
      MUSTER_ASSIGN(std::string name, as_account(*admin));
      if (std::exchange(sum.admin, name) != name) sum.admin_uid.reset();
    }
    if (const Entry* uid = table.find("admin_uid")) {
      MUSTER_ASSIGN(sum.admin_uid, as_uid(*uid));
      if (sum.admin.empty() && !host_) return uid->mistake("admin_uid belongs to no admin", "add admin = \"NAME\"");
    }
    return {};
  }

  Result<std::optional<RdmaRule>> read_rdma(const Entry& entry) {
    RdmaRule rule;
    if (entry.type == Entry::Type::kBoolean) return entry.integer != 0 ? std::optional(rule) : std::nullopt;
    MUSTER_TRY(expect_keys(entry, kRdmaKeys));
    MUSTER_TRY(entry.read("device", &Entry::as_name, rule.device));
    MUSTER_TRY(entry.read("port", &Entry::as_count, rule.port));
    MUSTER_TRY(entry.read("buffer", &Entry::as_memory, rule.buffer));
    return rule;
  }

  Result<FolderRule> read_folder(const Entry& entry) {
    FolderRule rule;
    if (entry.type == Entry::Type::kText) {
      MUSTER_ASSIGN(rule.path, as_folder(entry));
      return rule;
    }
    MUSTER_TRY(expect_keys(entry, kFolderKeys));
    MUSTER_TRY(entry.require("path", "\"/shared\""));
    MUSTER_ASSIGN(rule.path, as_folder(*entry.find("path")));
    MUSTER_TRY(read_list(entry, "type", as_filesystem_type, rule.types));
    MUSTER_TRY(read_list(entry, "apart_from", as_folder, rule.apart_from));
    MUSTER_TRY(entry.read("shared", &Entry::as_boolean, rule.shared));
    if (const Entry* access = entry.find("access")) {
      MUSTER_ASSIGN(rule.access, as_access(*access));
    }
    if (std::ranges::count(rule.apart_from, rule.path) > 0) {
      return entry.find("apart_from")
          ->mistake(in_quotes(rule.path) + " cannot be apart from itself", "name other folders");
    }
    return rule;
  }

  std::optional<std::string_view> host_;
  Role role_;
  std::vector<std::string> unknown_keys_;
};

}  // namespace

Result<> check_requirements(const ConfigEntry& file) {
  MUSTER_TRY(RequirementReader(std::nullopt, Role::kCompute).read_file(file));
  return {};
}

Result<Requirements> requirements_for(std::string_view file_text, std::string_view host, Role role) {
  MUSTER_ASSIGN(const Entry file, Entry::parse(file_text));
  return RequirementReader(host, role).read_file(file);
}

}  // namespace muster
