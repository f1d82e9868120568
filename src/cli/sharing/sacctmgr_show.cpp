#include "cli/sharing/sacctmgr_show.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/version.h"
#include "cli/common/connection.h"
#include "cli/control/pairs.h"
#include "cli/sharing/sacctmgr_rows.h"

namespace muster::cli {
namespace {

struct Entity {
  std::string_view name;
  std::size_t least{};                         // Letters of the name that are needed.
  std::vector<NamedRow> (*rows)(const Site&);  // Null if there never are any.
  std::string_view key;                        // The heading that a bare word is compared with.
  std::string_view format;
  std::string_view association_format{};  // What WithAssoc adds, if it can.
};

constexpr auto kEntities = std::to_array<Entity>({
    {"Accounts", 2, account_rows, "Account", "Account,Description,Organization",
     "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,"
     "MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"},
    {"Associations", 2, association_rows, "ID",
     "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
     "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
    {"Clusters", 2, cluster_rows, "Cluster",
     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,"
     "DefaultQOS"},
    {"Federations", 1, nullptr, "Federation", "Federation,Cluster,ID%2,Features,FedState"},
    {"Problems", 1, nullptr, "Account", "Cluster,Account,User,Problem"},
    {"QOS", 1, qos_rows, "Name",
     "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThres,UsageFactor,GrpTRES,"
     "GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,"
     "MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES"},
    {"Reservations", 4, reservation_rows, "Name", "Cluster,Name%15,TRES%30,TimeStart,TimeEnd,UnusedWall"},
    {"TRES", 3, tres_rows, "Name", "Type,Name%15,ID"},
    {"Users", 1, user_rows, "User", "User,DefaultAccount,AdminLevel",
     "Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"},
    {"WCKeys", 1, nullptr, "WCKey", "WCKey,Cluster,User"},
});

// What Slurm keeps, and where to look instead.
constexpr auto kEntitiesElsewhere = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Events", "`sinfo -R` shows why hosts are out of service, and `muster audit` who took them out"},
    {"Transactions", "`muster audit` shows what admins and sponsors have done"},
    {"Resources", "there are no licences to list"},
    {"Stats", "`muster status` shows how the controller is"},
});

struct Condition {
  std::string_view heading;
  std::vector<std::string> values;  // Alternatives. With none, the field must be empty.

  [[nodiscard]] bool admits(const NamedRow& row) const {
    const std::string text = value_in(row, heading);
    if (values.empty()) return text.empty();
    const bool in_any_case = heading != "User";
    const auto same = [&](std::string_view a, std::string_view b) {
      return in_any_case ? equals_ignoring_case(a, b) : a == b;
    };
    std::vector<std::string_view> items = split(text, ',');
    items.emplace_back(text);
    return std::ranges::find_first_of(values, items, same) != values.end();
  }
};

struct Query {
  const Entity* entity{};
  std::vector<Condition> conditions;
  std::string format;
  bool with_associations{};
  bool with_coordinators{};
  bool with_subaccounts{};
  bool only_defaults{};
  bool tree{};

  void add(std::string_view heading, std::string_view list) {
    auto found = std::ranges::find(conditions, heading, &Condition::heading);
    if (found == conditions.end()) found = conditions.insert(found, {.heading = heading});
    std::ranges::move(split_list(list), std::back_inserter(found->values));
  }
};

struct Switch {
  std::string_view name;
  std::size_t least{};
  bool Query::* member{};  // Null if the listing is already so.
};

constexpr auto kSwitches = std::to_array<Switch>({
    {"Where", 5},
    {"WithAssociations", 5, &Query::with_associations},
    {"WithCoordinators", 5, &Query::with_coordinators},
    {"WithSubAccounts", 5, &Query::with_subaccounts},
    {"WithDeleted", 5},
    {"WithFed", 5},
    {"OnlyDefaults", 5, &Query::only_defaults},
    {"Tree", 4, &Query::tree},
});

Result<const Entity*> find_entity(std::string_view word) {
  for (const Entity& entity : kEntities) {
    if (abbreviates(equals_ignoring_case(word, "acct") ? "account" : word, entity.name, entity.least)) return &entity;
  }
  for (const auto& [name, remedy] : kEntitiesElsewhere) {
    if (abbreviates(word, name, 1))
      return fail(Errc::kNotFound, fmt::format("Muster keeps no {}", to_lower(name)), std::string(remedy));
  }
  return fail(Errc::kBadValue, "No valid entity in list command",
              "show accounts, associations, users, qos, clusters, tres, reservations or config");
}

Result<> read_condition(Query& query, std::string_view key, std::string_view value) {
  if (abbreviates(key, "Format", 1)) {
    query.format += fmt::format("{},", value);
    return {};
  }
  const NamedField* field = find_named_field(key, sacctmgr_fields());
  if (key.ends_with('s') || key.ends_with('S')) {
    if (const NamedField* singular = find_named_field(key.substr(0, key.size() - 1), sacctmgr_fields()))
      field = singular;
  }
  if (field == nullptr)
    return fail(Errc::kBadValue, fmt::format("Unknown condition: {}={}", key, value),
                "`sacctmgr --helpformat` lists the fields");
  const bool names_entity = field->name == "Name" && query.entity->key != "ID";
  query.add(names_entity ? query.entity->key : field->key(), value);
  return {};
}

Result<Query> read_query(std::span<const std::string> words) {
  Query query;
  MUSTER_ASSIGN(query.entity, find_entity(words.empty() ? "" : words.front()));
  for (const std::string& word : words.subspan(1)) {
    const auto [key, value] = cut(word, '=');
    const auto is_meant = [&](const Switch& each) { return abbreviates(word, each.name, each.least); };
    if (value) {
      MUSTER_TRY(read_condition(query, key, *value));
    } else if (const auto* found = std::ranges::find_if(kSwitches, is_meant); found != kSwitches.end()) {
      if (found->member != nullptr) query.*found->member = true;
    } else if (abbreviates(word, "WOPLimits", 4) || abbreviates(word, "WOLimits", 3) ||
               abbreviates(word, "WOPInfo", 4) || abbreviates(word, "WithRawQOSLevel", 5)) {
      warn(fmt::format("{} is ignored: rows show all that applies to them, by name", word));
    } else {
      query.add(query.entity->key, word);
    }
  }
  for (const std::string& item : split_list(query.format)) {
    if (const std::string_view name = cut(item, '%').first; find_named_field(name, sacctmgr_fields()) == nullptr)
      return fail(Errc::kBadValue, "Unknown field " + in_quotes(name), "`sacctmgr --helpformat` lists the fields");
  }
  return query;
}

Result<Site> fetch_site(const Query& query) {
  DescribePolicy question{.with_people = true};
  for (const Condition& condition : query.conditions) {
    if (condition.heading != "User") continue;
    for (const std::string& name : condition.values) {
      if (const Result<Uid> uid = parse_user(name)) question.users.push_back(*uid);
    }
  }
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  Site site;
  MUSTER_ASSIGN(site.view, client.call(std::move(question)));
  MUSTER_ASSIGN(site.cluster, fetch_cluster(client));
  MUSTER_ASSIGN(site.status, client.call(Ping{}));
  return site;
}

bool admits(const Query& query, const NamedRow& row) {
  if (query.only_defaults && value_in(row, kIsDefault).empty()) return false;
  return std::ranges::all_of(query.conditions, [&](Condition condition) {
    if (query.with_subaccounts && condition.heading == "Account") condition.heading = kLineage;
    return condition.admits(row);
  });
}

// A user or an account is shown if one of its associations meets the conditions, and with WithAssoc once for each.
std::vector<NamedRow> choose_with_associations(const Query& query, const Site& site) {
  std::map<std::string, std::vector<NamedRow>> associations;
  for (NamedRow& row : association_rows(site)) associations[value_in(row, query.entity->key)].push_back(std::move(row));
  std::vector<NamedRow> chosen;
  for (const NamedRow& owner : query.entity->rows(site)) {
    for (NamedRow& row : associations[value_in(owner, query.entity->key)]) {
      row.insert(owner.begin(), owner.end());
      if (!admits(query, row)) continue;
      chosen.push_back(query.with_associations ? row : owner);
      if (!query.with_associations) break;
    }
  }
  return chosen;
}

std::vector<NamedRow> choose_rows(const Query& query, const Site& site) {
  if (!query.entity->association_format.empty()) return choose_with_associations(query, site);
  if (query.entity->rows == nullptr) return {};
  std::vector<NamedRow> rows = query.entity->rows(site);
  std::erase_if(rows, [&](NamedRow& row) {
    row.try_emplace("Cluster", site.view.cluster);
    return !admits(query, row);
  });
  return rows;
}

std::string format_of(const Query& query) {
  const Entity& entity = *query.entity;
  if (!query.format.empty()) return query.format;
  if (entity.association_format.empty()) return std::string(entity.format);
  return fmt::format("{},{},{}", entity.format, query.with_associations ? entity.association_format : "",
                     query.with_coordinators ? "Coordinators" : "");
}

Result<> show_configuration(std::string_view what) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
  if (abbreviates(what, "RunawayJobs", 2)) {
    print(fmt::format("Runaway Jobs: No runaway jobs found on cluster {}\n", printable(status.cluster)));
    return {};
  }
  MUSTER_ASSIGN(const ClusterView cluster, client.call(DescribeCluster{.most_hosts = 0}));
  const Seconds kept = cluster.settings.history_retention;
  const auto line = [](std::string_view key, std::string_view value) {
    print(fmt::format("{:22} = {}\n", key, printable(value)));
  };
  print(fmt::format("Configuration data as of {}\n", format_time(cluster.time)));
  line("AccountingStorageHost", status.host);
  line("PrivateData", "none");
  line("SlurmUserId", fmt::format("{}({})", user_name(status.owner), status.owner));
  line("SLURM_VERSION", kSlurmVersion);
  line("MUSTER_VERSION", status.version);
  line("TrackWCKey", "No");
  line("BOOT_TIME", format_time(status.started));
  line("PurgeJobAfter", kept == kUnlimited ? "NONE" : format_padded_duration(kept));
  return {};
}

}  // namespace

Result<> show_records(std::span<const std::string> words, const ShowSettings& settings) {
  if (!words.empty() &&
      (abbreviates(words.front(), "Configuration", 2) || abbreviates(words.front(), "RunawayJobs", 2)))
    return show_configuration(words.front());
  MUSTER_ASSIGN(Query query, read_query(words));
  query.with_associations = query.with_associations || settings.with_associations;
  MUSTER_ASSIGN(const Site site, fetch_site(query));
  std::vector<NamedRow> rows = choose_rows(query, site);
  std::vector<NamedField> fields(sacctmgr_fields().begin(), sacctmgr_fields().end());
  if (query.tree) {
    std::ranges::find(fields, "Account", &NamedField::name)->width = -20;
    for (NamedRow& row : rows) row["Account"].insert(0, value_in(row, kIndent));
  }
  return print_named_table(rows, format_of(query), fields, settings);
}

}  // namespace muster::cli
