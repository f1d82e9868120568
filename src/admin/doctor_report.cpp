#include "admin/doctor_report.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/text.h"
#include "cli/admin/json.h"
#include "cli/common/command.h"

namespace muster::admin {
namespace {

using cli::Json;

constexpr std::size_t kWidestName = 32;  // A longer one pushes only its own line out.

std::string_view name_of(Grade grade) {
  if (grade == Grade::kPass) return "pass";
  return grade == Grade::kWarn ? "warn" : "fail";
}

void print_line(std::string_view text) { cli::print(printable(text) + "\n"); }

void print_checks(std::span<const Check> checks) {
  std::size_t width = 0;
  for (const Check& check : checks) {
    if (check.name.size() <= kWidestName) width = std::max(width, check.name.size());
  }
  for (const Check& check : checks) {
    print_line(fmt::format("{}  {:{}}  {}", to_upper(name_of(check.grade)), check.name, width,
                           describe({.cause = check.found, .remedy = check.remedy})));
  }
}

Json to_json(const HostReport& host) {
  const Checkup& checkup = host.checkup;
  Json json{{"host", checkup.host},    {"role", name_of(host.role)}, {"fit", is_fit(host)}, {"checked", nullptr},
            {"checks", Json::array()}, {"facts", Json::object()},    {"hardware", nullptr}};
  if (checkup.time != TimePoint{}) json["checked"] = cli::json_time(checkup.time);
  for (const Check& check : checkup.checks) {
    json["checks"].push_back(
        {{"name", check.name}, {"result", name_of(check.grade)}, {"found", check.found}, {"remedy", check.remedy}});
  }
  for (const Fact& fact : checkup.facts) json["facts"][fact.name] = fact.value;
  if (checkup.hardware) json["hardware"] = cli::to_json(*checkup.hardware);
  return json;
}

Json to_json(const Difference& difference) {
  Json json{{"role", name_of(difference.role)}, {"name", difference.name}, {"majority", nullptr}};
  if (difference.has_majority()) json["majority"] = difference.groups.front().value;
  for (const Difference::Group& group : difference.groups)
    json["values"].push_back({{"value", group.value}, {"hosts", group.hosts}});
  return json;
}

// Hosts with the same problem share a line. Failures come first.
void print_problems(std::span<const HostReport> hosts) {
  std::vector<std::pair<Check, std::vector<std::string>>> problems;
  std::map<std::tuple<Grade, std::string, std::string>, std::size_t> places;
  for (const HostReport& host : hosts) {
    for (const Check& check : host.checkup.checks) {
      if (check.grade == Grade::kPass) continue;
      const auto [place, added] = places.try_emplace({check.grade, check.name, check.found}, problems.size());
      if (added) problems.emplace_back().first = check;
      problems[place->second].second.push_back(host.checkup.host);
    }
  }
  std::vector<Check> lines;
  for (auto& [check, names] : problems) {
    check.name = fmt::format("{}: {}", compress_hostlist(names), check.name);
    lines.push_back(check);
  }
  std::ranges::stable_sort(lines, std::greater(), &Check::grade);
  print_checks(lines);
}

void print_difference(const Difference& difference) {
  std::vector<std::string> parts;
  for (const Difference::Group& group : std::span(difference.groups).subspan(difference.has_majority() ? 1 : 0))
    parts.push_back(fmt::format("{} on {}", group.value, compress_hostlist(group.hosts)));
  const Difference::Group& most = difference.groups.front();
  parts.push_back(difference.has_majority() ? fmt::format("most {} hosts ({}) have {}", name_of(difference.role),
                                                          most.hosts.size(), most.value)
                                            : fmt::format("no majority among {} hosts", name_of(difference.role)));
  print_line(fmt::format("DIFF  {}: {}", difference.name, join(parts, "; ")));
}

}  // namespace

bool is_fit(const HostReport& host) {
  return std::ranges::none_of(host.checkup.checks, [](const Check& check) { return check.grade >= Grade::kFail; });
}

std::vector<Fact> facts_of(const Checkup& checkup) {
  std::vector<Fact> facts = checkup.facts;
  if (const std::optional<Hardware>& hardware = checkup.hardware) {
    facts.push_back({.name = "cpus", .value = std::to_string(count_of(hardware->cpus))});
    // Rounded, since like hosts differ by what their firmware and kernel keep back.
    facts.push_back({.name = "memory", .value = fmt::format("{} GiB", (hardware->memory.value + 512) / 1024)});
    facts.push_back({.name = "sockets", .value = std::to_string(hardware->sockets)});
    facts.push_back({.name = "cores", .value = std::to_string(hardware->cores)});
    facts.push_back({.name = "numa nodes", .value = std::to_string(hardware->numa_nodes.size())});
  }
  return facts;
}

void print_host_report(const HostReport& host, const std::string& source, bool json) {
  if (json) {
    Json object = to_json(host);
    object["requirements"] = source;
    cli::print_json(object);
    return;
  }
  print_line(fmt::format("{}, a {} host, against {}:", host.checkup.host, name_of(host.role), source));
  print_checks(host.checkup.checks);
}

void print_cluster_report(std::span<const HostReport> hosts, std::span<const Difference> differences, bool json) {
  const auto fit = static_cast<std::size_t>(std::ranges::count_if(hosts, is_fit));
  if (json) {
    Json object{{"fit", fit == hosts.size()}, {"hosts", Json::array()}, {"differences", Json::array()}};
    for (const HostReport& host : hosts) object["hosts"].emplace_back(to_json(host))["connected"] = host.connected;
    for (const Difference& difference : differences) object["differences"].push_back(to_json(difference));
    cli::print_json(object);
    return;
  }
  print_problems(hosts);
  for (const Difference& difference : differences) print_difference(difference);
  print_line(fmt::format("{}, {} failing, {}.", counted(hosts.size(), "host"), hosts.size() - fit,
                         counted(differences.size(), "difference")));
}

}  // namespace muster::admin
