#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/commands.h"
#include "admin/import/from_environment.h"
#include "admin/import/from_slurm.h"
#include "base/files.h"
#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "model/config_entry.h"
#include "model/config_file.h"

namespace muster::admin {
namespace {

using cli::Json;
using importer::Fate;
using importer::Remark;
using importer::Translation;

constexpr std::string_view kUsage = "muster import [OPTION]... [SLURM.CONF]";

struct ImportSettings {
  std::optional<std::string> slurm;
  std::optional<std::string> gres;
  std::vector<std::string> accounting;
  bool from_env{};
  std::vector<std::string> hosts;
  bool json{};
  bool help{};
};

Result<> set_gres(ImportSettings& settings, std::string_view path) {
  settings.gres = path;
  return {};
}

Result<> add_accounting(ImportSettings& settings, std::string_view path) {
  settings.accounting.emplace_back(path);
  return {};
}

Result<> set_hosts(ImportSettings& settings, std::string_view hostlist) {
  MUSTER_ASSIGN(settings.hosts, expand_hostlist(hostlist));
  if (!settings.hosts.empty() && std::ranges::all_of(settings.hosts, is_name)) return {};
  return fail(Errc::kBadValue, muster::in_quotes(hostlist) + " is not a list of hosts", "write one such as gpu[1-4]");
}

constexpr auto kImportOptions = std::to_array<cli::Option<ImportSettings>>({
    {{"gres", 0, "FILE", "read this gres.conf, not the one beside SLURM.CONF"}, set_gres},
    {{"accounting", 0, "FILE", "read accounts from `sacctmgr dump`, or QOS from `sacctmgr -P show qos`; repeatable"},
     add_accounting},
    {{"from-env", 0, "", "read Deep Learning Impact's variables: CLUSTERADMIN, DLI_SHARED_FS..."},
     cli::turn_on<&ImportSettings::from_env>},
    {{"hosts", 0, "HOSTS", "the hosts that the RDMA variables describe; this one by default"}, set_hosts},
    {{"json", 0, "", "print one JSON object, with the configuration and the list"},
     cli::turn_on<&ImportSettings::json>},
    {cli::kHelpFlag, cli::turn_on<&ImportSettings::help>},
});

struct FateName {
  Fate fate;
  std::string_view json;
  std::string_view heading;
};

// The most pressing come last, where a terminal still shows them.
constexpr auto kFates = std::to_array<FateName>({{Fate::kNotNeeded, "not_needed", "Not needed in Muster"},
                                                 {Fate::kNoEquivalent, "no_equivalent", "No equivalent"},
                                                 {Fate::kChanged, "changed", "Changed in meaning"}});

Result<> choose_sources(std::span<const std::string> operands, ImportSettings& settings) {
  if (operands.size() > 1) return fail(Errc::kBadValue, "it reads one slurm.conf", "name gres.conf with --gres");
  if (!operands.empty()) settings.slurm = operands.front();
  if (!settings.slurm && !settings.from_env)
    return fail(Errc::kBadValue, "there is nothing to import", "name a slurm.conf, or give --from-env");
  if (settings.gres && !settings.slurm) return fail(Errc::kBadValue, "--gres needs a slurm.conf", "name that too");
  if (!settings.accounting.empty() && !settings.slurm)
    return fail(Errc::kBadValue, "--accounting needs a slurm.conf", "name that too");
  if (!settings.hosts.empty() && !settings.from_env)
    return fail(Errc::kBadValue, "--hosts is only for --from-env", "leave it out");
  return {};
}

importer::Environment this_environment() {
  importer::Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto [name, value] = cut(*entry, '=');
    environment.emplace(name, value.value_or(""));
  }
  return environment;
}

Result<Translation> translate(const ImportSettings& settings, const std::string& this_host) {
  Translation whole;
  if (settings.slurm) {
    MUSTER_ASSIGN(whole, importer::from_slurm(*settings.slurm, settings.gres, this_host, settings.accounting));
  }
  if (!settings.from_env) return whole;
  const std::vector<std::string> hosts = settings.hosts.empty() ? std::vector{this_host} : settings.hosts;
  MUSTER_ASSIGN(const Translation part, importer::from_environment(this_environment(), hosts));
  whole.toml += (settings.slurm ? "\n" : "") + part.toml;
  for (const Remark& remark : part.remarks.all()) whole.remarks.add(remark);
  return whole;
}

Json to_json(const Translation& translation) {
  Json remarks = Json::array();
  for (const Remark& remark : translation.remarks.all()) {
    const importer::Origin& origin = remark.origin;
    remarks.push_back({{"file", origin.file.empty() ? Json() : Json(origin.file)},
                       {"line", origin.line == 0 ? Json() : Json(origin.line)},
                       {"setting", remark.setting},
                       {"kind", std::ranges::find(kFates, remark.fate, &FateName::fate)->json},
                       {"why", remark.why},
                       {"warning", remark.warning}});
  }
  return {{"configuration", translation.toml}, {"not_carried_over", std::move(remarks)}};
}

// Each reason once, above the settings that it holds for.
std::string list_by_reason(const std::set<Remark>& remarks, Fate fate) {
  std::vector<std::string_view> reasons;
  std::map<std::string_view, std::string> settings;
  for (const Remark& remark : remarks) {
    if (remark.fate != fate || remark.warning) continue;
    if (!settings.contains(remark.why)) reasons.push_back(remark.why);
    settings[remark.why] += fmt::format("      {}\n", printable(cite(remark.origin, remark.setting)));
  }
  std::string text;
  for (const std::string_view why : reasons) text += fmt::format("  - {}\n{}", printable(why), settings[why]);
  return text;
}

Result<> print_remarks(const std::set<Remark>& remarks) {
  cli::flush_output();
  for (const FateName& name : kFates) {
    const std::string list = list_by_reason(remarks, name.fate);
    if (!list.empty()) MUSTER_TRY(write_all(STDERR_FILENO, fmt::format("{}:\n{}\n", name.heading, list)));
  }
  for (const Remark& remark : remarks) {
    if (remark.warning) cli::warn(fmt::format("{}: {}", cite(remark.origin, remark.setting), remark.why));
  }
  return {};
}

Result<> run_import(const ImportSettings& settings) {
  const HostConfig this_host = detect_this_host();
  MUSTER_ASSIGN(const Translation translation, translate(settings, this_host.name));
  MUSTER_ASSIGN(const Config config, parse_config(translation.toml, "the translation would not be valid", this_host));
  if (settings.json) {
    cli::print_json(to_json(translation));
    return {};
  }
  cli::print(translation.toml);
  const std::set<Remark>& remarks = translation.remarks.all();
  MUSTER_TRY(print_remarks(remarks));
  if (settings.slurm) {
    cli::note(fmt::format("imported {} and {}, with {}", counted(config.hosts.size(), "host"),
                          counted(config.partitions.size(), "partition"),
                          counted(std::ranges::count(remarks, true, &Remark::warning), "warning")));
  }
  return {};
}

}  // namespace

int import_settings(cli::Arguments arguments) {
  ImportSettings settings;
  const auto operands = cli::apply_options(arguments, kImportOptions, settings);
  if (!operands) return cli::report(operands.error(), 2);
  if (settings.help) {
    cli::print(cli::format_help(
        kUsage, "Prints the equivalent muster.toml, and lists on standard error what did not carry over.",
        cli::flags_of(kImportOptions)));
    return 0;
  }
  if (const Result<> chosen = choose_sources(*operands, settings); !chosen) return cli::report(chosen.error(), 2);
  const Result<> outcome = run_import(settings);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
