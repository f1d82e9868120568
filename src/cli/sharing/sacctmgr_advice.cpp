#include "cli/sharing/sacctmgr_advice.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/control/pairs.h"
#include "cli/sharing/sacctmgr_rows.h"
#include "cli/sharing/sacctmgr_show.h"

namespace muster::cli {
namespace {

using Advice = std::vector<std::string>;

enum class Form : std::uint8_t { kNumber, kText, kList, kTime, kTres };

struct Counterpart {
  std::string_view heading;
  std::string_view key;
  Form form{};
  std::string_view only_in{};  // The table, unless it is either.
};

constexpr auto kCounterparts = std::to_array<Counterpart>({
    {"ParentName", "parent", Form::kText, "accounts"},
    {"Share", "shares", Form::kNumber, "accounts"},
    {"QOS", "qos", Form::kList, "accounts"},
    {"Def QOS", "default_qos", Form::kText, "accounts"},
    {"Priority", "priority", Form::kNumber, "qos"},
    {"Descr", "description", Form::kText},
    {"MaxWall", "max_time", Form::kTime},
    {"GrpJobs", "limits.total.jobs"},
    {"GrpSubmit", "limits.total.submitted_jobs"},
    {"GrpCPUs", "limits.total.cpus"},
    {"GrpNodes", "limits.total.nodes"},
    {"GrpTRES", "limits.total", Form::kTres},
    {"MaxJobs", "limits.user.jobs"},
    {"MaxJobsPU", "limits.user.jobs"},
    {"MaxSubmit", "limits.user.submitted_jobs"},
    {"MaxSubmitPU", "limits.user.submitted_jobs"},
    {"MaxCPUsPU", "limits.user.cpus"},
    {"MaxNodesPU", "limits.user.nodes"},
    {"MaxTRESPU", "limits.user", Form::kTres},
    {"MaxJobsPA", "limits.account.jobs"},
    {"MaxSubmitPA", "limits.account.submitted_jobs"},
    {"MaxTRESPA", "limits.account", Form::kTres},
    {"MaxCPUs", "limits.job.cpus"},
    {"MaxNodes", "limits.job.nodes"},
    {"MaxTRES", "limits.job", Form::kTres},
});

struct Setting {
  std::string key;  // As it was written.
  std::string_view heading;
  std::string value;
  char sign{};  // Of += or -=.
};

struct Wish {
  std::vector<std::string> names;
  std::vector<std::string> accounts;  // Beside the names, unless those are accounts.
  std::vector<Setting> settings;
};

Wish read_wish(std::span<const std::string> words, std::string_view own_heading) {
  Wish wish;
  for (const std::string& word : words) {
    if (equals_ignoring_case(word, "where") || equals_ignoring_case(word, "set")) continue;
    auto [key, value] = cut(word, '=');
    const char sign = key.ends_with('+') || key.ends_with('-') ? key.back() : '\0';
    if (sign != 0) key.remove_suffix(1);
    const NamedField* field = find_named_field(key, sacctmgr_fields());
    if (field == nullptr && key.size() > 1) field = find_named_field(key.substr(0, key.size() - 1), sacctmgr_fields());
    const std::string_view heading = field != nullptr ? field->key() : "";
    if (!value || heading == "Name" || heading == own_heading) {
      std::ranges::move(split_list(value.value_or(word)), std::back_inserter(wish.names));
    } else if (heading == "Account") {
      std::ranges::move(split_list(*value), std::back_inserter(wish.accounts));
    } else if (heading != "Cluster") {
      wish.settings.push_back(
          {.key = std::string(key), .heading = heading, .value = std::string(*value), .sign = sign});
    }
  }
  if (wish.names.empty()) wish.names = {"NAME"};
  return wish;
}

std::string toml_text(std::string_view value) {
  std::string text = "\"";
  for (const char letter : value)
    text += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return text + '"';
}

std::string toml_list(std::vector<std::string> items) {
  for (std::string& item : items) item = toml_text(item);
  return "[" + join(items, ", ") + "]";
}

// In Slurm, -1 clears a setting.
std::string assignment(std::string_view key, std::string_view value, const std::string& spelled) {
  return value == "-1" ? fmt::format("# remove {}", key) : fmt::format("{} = {}", key, spelled);
}

std::string tres_line(std::string_view table, const std::string& item) {
  constexpr auto kKeys = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"cpu", "cpus"}, {"mem", "memory"}, {"node", "nodes"}, {"gres/gpu", "gpus"}});
  const auto [name, amount] = cut(item, '=');
  const auto [kind, type] = cut(name, ':');
  const auto* const found = std::ranges::find(kKeys, to_lower(kind), [](const auto& entry) { return entry.first; });
  if (found == kKeys.end() || !amount) return fmt::format("# {} has no counterpart", item);
  const std::string key =
      type ? fmt::format("{}.gpu_types.{}", table, toml_text(*type)) : fmt::format("{}.{}", table, found->second);
  if (found->first != "mem") return assignment(key, *amount, std::string(*amount));
  const Result<Mebibytes> memory = parse_memory(*amount);
  return assignment(key, *amount, toml_text(memory ? fmt::format("{}M", memory->value) : std::string(*amount)));
}

void add_setting(Advice& advice, const Setting& setting, std::string_view table) {
  const auto* const found = std::ranges::find(kCounterparts, setting.heading, &Counterpart::heading);
  if (found == kCounterparts.end() || (!found->only_in.empty() && found->only_in != table)) {
    advice.push_back(fmt::format("# {} has no counterpart", setting.key));
    return;
  }
  const std::string& value = setting.value;
  if (setting.sign != 0) {
    advice.push_back(fmt::format("# {} {} {} {}", setting.sign == '+' ? "add" : "remove", value,
                                 setting.sign == '+' ? "to" : "from", found->key));
    return;
  }
  std::string spelled = found->form == Form::kNumber ? value : toml_text(value);
  if (found->form == Form::kList) spelled = toml_list(split_list(value));
  if (const Result<Seconds> time = parse_time_limit(value); time && found->form == Form::kTime)
    spelled = toml_text(format_padded_duration(*time));
  if (found->form != Form::kTres) {
    advice.push_back(assignment(found->key, value, spelled));
    return;
  }
  for (const std::string& item : split_list(value)) advice.push_back(tres_line(found->key, item));
}

Advice for_table(Amendment amendment, const Wish& wish, std::string_view table) {
  constexpr auto kRemarks = std::to_array<std::string_view>({"", "  # change this entry", "  # remove this entry"});
  Advice advice;
  for (const std::string& name : wish.names) {
    advice.push_back(fmt::format("[[{}]]{}", table, kRemarks.at(std::to_underlying(amendment))));
    advice.push_back("name = " + toml_text(name));
    if (amendment == Amendment::kDelete) continue;
    for (const Setting& setting : wish.settings) add_setting(advice, setting, table);
  }
  return advice;
}

Advice for_members(Amendment amendment, const Wish& wish, std::string_view key) {
  Advice advice;
  for (const std::string& account : wish.accounts.empty() ? std::vector<std::string>{"ACCOUNT"} : wish.accounts) {
    advice.insert(advice.end(), {"[[accounts]]  # change this entry", "name = " + toml_text(account)});
    advice.push_back(amendment == Amendment::kAdd
                         ? fmt::format("{} = {}  # beside those that it has", key, toml_list(wish.names))
                         : fmt::format("# remove {} from {}", join(wish.names, ", "), key));
    if (key != "members") continue;
    for (const std::string& user : wish.names) {
      advice.push_back(amendment == Amendment::kAdd
                           ? fmt::format("# or, with no reload: muster access grant {} {}", user, account)
                           : fmt::format("# if {0} was let in: muster access list --user={0}, and revoke", user));
    }
  }
  return advice;
}

Advice unescaped_advice(Amendment amendment, std::string_view entity, std::span<const std::string> words) {
  if (abbreviates(entity, "Accounts", 2) || equals_ignoring_case(entity, "acct"))
    return for_table(amendment, read_wish(words, "Account"), "accounts");
  if (abbreviates(entity, "QOS", 1)) return for_table(amendment, read_wish(words, "Name"), "qos");
  if (abbreviates(entity, "Coordinators", 2)) return for_members(amendment, read_wish(words, "User"), "sponsors");
  if (abbreviates(entity, "Clusters", 2))
    return {"# the cluster's name is under [cluster], and its limits under [limits]"};
  if (!abbreviates(entity, "Users", 1)) return {};
  const Wish wish = read_wish(words, "User");
  if (amendment != Amendment::kModify) return for_members(amendment, wish, "members");
  return {"# limits and QOS are set on a user's account; their default is the first that names them",
          "# admins are listed under [cluster]",
          fmt::format("# for more GPUs: muster quota grant {} GPUS --for=SPAN", wish.names.front())};
}

}  // namespace

std::vector<std::string> advice_for(Amendment amendment, std::span<const std::string> words) {
  if (words.empty()) return {};
  Advice advice = unescaped_advice(amendment, words.front(), words.subspan(1));
  for (std::string& line : advice) line = printable(line);
  return advice;
}

}  // namespace muster::cli
