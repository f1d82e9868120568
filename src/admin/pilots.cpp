#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "admin/commands.h"
#include "admin/network_options.h"
#include "admin/pilot_setup.h"
#include "base/files.h"
#include "base/in_words.h"
#include "base/limits.h"
#include "base/system.h"
#include "cli/admin/invocation.h"
#include "cli/admin/json.h"
#include "cli/report/plain_table.h"
#include "model/config_file.h"
#include "network/leader_finder.h"
#include "pilots/kit.h"
#include "pilots/site_call.h"
#include "wire/client.h"

namespace muster::admin {
namespace {

constexpr std::string_view kPilotsSummary =
    "Lists the pilots: jobs at a Slurm site in which your own cluster's jobs run.\n"
    "`setup` starts a personal cluster with a partition that submits pilots when work waits, and releases idle\n"
    "ones; its options go into muster.toml. `cancel` ends every pilot, as `muster down` does.";

struct PilotOptions : PilotSetup {
  std::map<std::string_view, std::string> keys;  // Of [partitions.pilots], with their values as TOML.
  bool json{};
  bool if_alone{};
  bool help{};
};

Result<std::string> as_toml_text(std::string_view value) { return importer::toml_string(value); }

Result<std::string> as_toml_count(std::string_view value) {
  if (const auto count = parse_unsigned(value, limits::kCount)) return std::to_string(*count);
  return fail(Errc::kBadValue, muster::in_quotes(value) + " is not a count", "give a whole number");
}

Result<std::string> as_toml_memory(std::string_view value) {
  MUSTER_ASSIGN(const Mebibytes memory, parse_memory(value));
  return importer::toml_memory(memory);
}

// A bare number is minutes, as for sbatch.
Result<std::string> as_toml_span(std::string_view value) {
  MUSTER_ASSIGN(const Seconds span, parse_unsigned(value) ? parse_duration(value) : parse_span(value));
  return importer::toml_span(span);
}

struct PilotKey {
  std::string_view name;
  Result<std::string> (*convert)(std::string_view);
};

constexpr auto kPilotKeys = std::to_array<PilotKey>({{"account", as_toml_text},
                                                     {"partition", as_toml_text},
                                                     {"gpu_partition", as_toml_text},
                                                     {"qos", as_toml_text},
                                                     {"cpus", as_toml_count},
                                                     {"memory", as_toml_memory},
                                                     {"gpus", as_toml_count},
                                                     {"gpu_type", as_toml_text},
                                                     {"time", as_toml_span},
                                                     {"most", as_toml_count},
                                                     {"idle_time", as_toml_span}});

consteval std::size_t pilot_key(std::string_view name) {
  return std::ranges::find(kPilotKeys, name, &PilotKey::name) - kPilotKeys.begin();
}

template <std::size_t Place>
Result<> set_pilot_key(PilotOptions& options, std::string_view value) {
  const PilotKey& key = std::get<Place>(kPilotKeys);
  MUSTER_ASSIGN(options.keys[key.name], key.convert(value));
  if (key.name == "partition") options.site_partition = value;
  return {};
}

template <std::string PilotSetup::* Member>
Result<> set_pilot_text(PilotOptions& options, std::string_view value) {
  options.*Member = value;
  return {};
}

Result<> add_sbatch_option(PilotOptions& options, std::string_view value) {
  options.sbatch_options.emplace_back(value);
  return {};
}

constexpr auto kPilotOptions = std::to_array<cli::Option<PilotOptions>>({
    {{"json", 0, "", "print the list as one JSON object"}, cli::turn_on<&PilotOptions::json>},
    {{"if-alone", 0, "", "with cancel: leave them if the cluster has another controller"},
     cli::turn_on<&PilotOptions::if_alone>},
    {cli::kHelpFlag, cli::turn_on<&PilotOptions::help>},
    {{"account", 'A', "NAME", "with setup, as are the rest: your account at the site (default: SBATCH_ACCOUNT)"},
     set_pilot_key<pilot_key("account")>},
    {{"partition", 'p', "NAME", "the site's partition (default: SBATCH_PARTITION)"},
     set_pilot_key<pilot_key("partition")>},
    {{"gpu-partition", 0, "NAME", "another, for pilots with GPUs"}, set_pilot_key<pilot_key("gpu_partition")>},
    {{"qos", 'q', "NAME", "the site's QOS (default: SBATCH_QOS)"}, set_pilot_key<pilot_key("qos")>},
    {{"cpus", 'c', "COUNT", "each pilot's CPUs (default 8)"}, set_pilot_key<pilot_key("cpus")>},
    {{"memory", 0, "SIZE", "each pilot's memory (default: 2000M for each CPU)"}, set_pilot_key<pilot_key("memory")>},
    {{"gpus", 'G', "COUNT", "GPUs of a pilot for work that needs any (default 0)"}, set_pilot_key<pilot_key("gpus")>},
    {{"gpu-type", 0, "TYPE", "their type at the site"}, set_pilot_key<pilot_key("gpu_type")>},
    {{"time", 't', "TIME", "each pilot's time limit (default 4h)"}, set_pilot_key<pilot_key("time")>},
    {{"most", 0, "COUNT", "how many pilots there may be at once (default 4)"}, set_pilot_key<pilot_key("most")>},
    {{"idle-time", 0, "TIME", "how long an idle pilot is kept (default 2m)"}, set_pilot_key<pilot_key("idle_time")>},
    {{"sbatch-option", 0, "OPTION", "one more for the site's sbatch, such as --constraint=ib; may be repeated"},
     add_sbatch_option},
    {{"name", 0, "NAME", "the name of Muster's partition (default: as the site's)"}, set_name},
    {{"commands", 0, "FOLDER", "where the site's sbatch is (default: sought on PATH)"},
     set_pilot_text<&PilotSetup::commands>},
    {{"cluster", 'M', "NAME", "which of the site's clusters (default: SLURM_CLUSTERS)"},
     set_pilot_text<&PilotSetup::cluster>},
    {{"folder", 0, "FOLDER", "one that the site's nodes can write (default: inside MUSTER_HOME)"},
     set_pilot_text<&PilotSetup::folder>},
    {{"address", 0, "ADDRESS", "where the nodes reach this host; may be repeated (default: its addresses and name)"},
     add_address},
    {{"port", 0, "PORT", "the controller's TCP port (default: any that is free)"}, set_port},
});

std::string_view state_of_pilot(const PilotView& view) {
  switch (view.pilot.state) {
    case PilotState::kSubmitting: return "submitting";
    case PilotState::kQueued: return "queued";
    case PilotState::kRunning: break;
    default: return "ending";
  }
  return view.ready ? "running" : "connecting";
}

void print_pilots_as_json(const PilotPage& page) {
  using cli::Json;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json listed = Json::array();
  for (const PilotView& view : page.pilots) {
    const Pilot& pilot = view.pilot;
    listed.push_back({{"host", view.host},
                      {"partition", pilot.partition},
                      {"site_job", or_null(pilot.id)},
                      {"state", state_of_pilot(view)},
                      {"reason", or_null(view.reason)},
                      {"node", or_null(pilot.node)},
                      {"cpus", count_of(pilot.size.cpus)},
                      {"memory_mib", pilot.size.memory.value},
                      {"gpus", pilot.size.gpus},
                      {"jobs", view.jobs},
                      {"submitted", cli::json_time(view.submitted)},
                      {"ends", pilot.ends ? Json(cli::json_time(*pilot.ends)) : Json()},
                      {"log", absolute_path(pilots::kLogName, pilot.folder)}});
  }
  Json problems = Json::array();
  for (const PilotTrouble& trouble : page.troubles) {
    problems.push_back({{"partition", or_null(trouble.partition)},
                        {"with_gpus", trouble.with_gpus},
                        {"message", trouble.message},
                        {"next_try", cli::json_time(trouble.next_try)}});
  }
  cli::print_json({{"partitions", page.partitions}, {"pilots", listed}, {"problems", problems}});
}

void print_pilots_as_table(const PilotPage& page) {
  std::vector<cli::Cells> rows{{"HOST", "SITE_JOB", "STATE", "CPUS", "MEMORY", "GPUS", "JOBS", "LEFT", "NODE(REASON)"}};
  for (const PilotView& view : page.pilots) {
    const Pilot& pilot = view.pilot;
    const Seconds left = std::chrono::floor<Seconds>(std::max(pilot.ends.value_or(page.time), page.time) - page.time);
    rows.push_back({view.host, pilot.id.empty() ? "-" : pilot.id, std::string(state_of_pilot(view)),
                    std::to_string(count_of(pilot.size.cpus)), format_memory(pilot.size.memory),
                    std::to_string(pilot.size.gpus), std::to_string(view.jobs),
                    pilot.ends ? format_duration(left) : "-",
                    view.reason.empty() ? pilot.node : fmt::format("({})", view.reason)});
  }
  if (!page.pilots.empty()) {
    cli::print_lines(cli::format_table(rows));
  } else {
    cli::print(page.partitions.empty() ? "No partition is backed by pilots; `muster pilots setup` makes one.\n"
                                       : "There is no pilot now.\n");
  }
  for (const PilotTrouble& trouble : page.troubles) {
    cli::print(fmt::format(
        "Problem{}: {}{}\n", trouble.partition.empty() ? "" : " in " + trouble.partition, printable(trouble.message),
        trouble.next_try > page.time ? format_time(trouble.next_try, "; next try at %H:%M:%S") : ""));
  }
}

Result<> show_pilots(bool json) {
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  MUSTER_ASSIGN(const PilotPage page, client.call(ListPilots{}));
  json ? print_pilots_as_json(page) : print_pilots_as_table(page);
  return {};
}

// The second listing finds one whose sbatch was under way. Without its folder, one that is later still ends at once.
Result<pilots::SiteCall::Sightings> cancel_at_site(const wire::Home& home, const PilotRules& rules,
                                                   const std::string& prefix) {
  const std::string kits = pilots::folder_of_kits(home, rules);
  for (const std::string& name : list_folder(kits)) {
    if (name.starts_with(prefix)) pilots::remove_folder(absolute_path(name, kits));
  }
  const auto provider = pilots::Provider::of(rules);
  pilots::SiteCall::Sightings cancelled;
  for (int round = 0; round < 2; ++round) {
    MUSTER_ASSIGN(const pilots::SiteCall::Sightings listed, provider->list(prefix));
    std::vector<std::string> ids;
    for (const pilots::Sighting& sighting : listed) {
      if (sighting.state == PilotState::kEnded || std::ranges::count(cancelled, sighting.id, &pilots::Sighting::id) > 0)
        continue;
      ids.push_back(sighting.id);
      cancelled.push_back(sighting);
    }
    MUSTER_TRY(provider->cancel(ids));
  }
  return cancelled;
}

// It needs no controller, which may have crashed.
Result<> cancel_pilots(bool if_alone) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  const Result<Config> config = load_config(home.config());
  if (!config) cli::warn(describe(config.error()));
  const PilotRules rules = config ? *config->pilots : PilotRules{};
  if (!path_exists(pilots::folder_of_kits(home, {}))) {
    cli::print("This cluster has never had a pilot.\n");
    return {};
  }
  if (if_alone && network::load_leadership(home.leadership()).controllers.size() > 1) {
    cli::print("Pilots are left, since another controller may lead. If none does, run `muster pilots cancel`.\n");
    return {};
  }
  MUSTER_ASSIGN(const trust::Authority authority, trust::Authority::load(home.trust()));
  const std::string prefix = pilots::name_prefix(authority);
  const auto cancelled =
      pilots::SiteCall::await("squeue or scancel", [&] { return cancel_at_site(home, rules, prefix); });
  if (!cancelled) {
    return fail(cancelled.error().code, "pilots may be left at the site: " + describe(cancelled.error()),
                fmt::format("run `muster pilots cancel` again; with no controller, they end by themselves in {}",
                            in_words(rules.controller_wait)));
  }
  cli::print(cancelled->empty() ? "No pilot is left at the site.\n"
                                : fmt::format("Cancelled {} at the site.\n", counted(cancelled->size(), "pilot")));
  return {};
}

// Many sites have their users set these. They go into the file, so that no later shell's can redirect a pilot.
Result<> take_sites_variables(PilotOptions& options) {
  for (const auto& [flag, variable] :
       {std::pair("account", "SBATCH_ACCOUNT"), std::pair("partition", "SBATCH_PARTITION"),
        std::pair("qos", "SBATCH_QOS"), std::pair("cluster", "SLURM_CLUSTERS")}) {
    const auto is_it = [wanted = flag](const auto& option) { return option.flag.name == wanted; };
    if (const std::string_view value = environment_value(variable).value_or(""); !value.empty())
      MUSTER_TRY(std::ranges::find_if(kPilotOptions, is_it)->apply(options, value));
  }
  return {};
}

std::string_view verb_for(std::string_view option) {
  if (option == "if-alone") return "cancel";
  return option == "json" ? "list" : "setup";
}

Result<std::string> read_pilots_verb(cli::Arguments arguments, PilotOptions& options) {
  MUSTER_ASSIGN(const auto line, parse_command_line(arguments, cli::flags_of(kPilotOptions), cli::Operands::kAnywhere));
  std::string verb = line.operands.empty() ? "list" : line.operands.front();
  if (verb != "list" && verb != "setup" && verb != "cancel")
    return fail(Errc::kBadValue, "there is no action " + muster::in_quotes(verb), "write list, setup or cancel");
  if (!line.operands.empty()) MUSTER_TRY(cli::expect_no_operands(std::span(line.operands).subspan(1)));
  MUSTER_TRY(take_sites_variables(options));
  for (const cli::FlagUse& use : line.flags) {
    const cli::Option<PilotOptions>& option = kPilotOptions.at(use.index);
    const std::string_view its_verb = verb_for(option.flag.name);
    if (option.flag.name != "help" && verb != its_verb) {
      return fail(Errc::kBadValue, fmt::format("--{} is for `muster pilots {}`", option.flag.name, its_verb),
                  "leave it out");
    }
    if (Result<> applied = option.apply(options, use.value.value_or("")); !applied)
      return fail_within(fmt::format("--{}", option.flag.name), std::move(applied).error());
  }
  for (const PilotKey& key : kPilotKeys) {
    if (options.keys.contains(key.name)) options.terms.set(key.name, options.keys.at(key.name));
  }
  return verb;
}

Result<> carry_out_for_pilots(std::string_view verb, const PilotOptions& options) {
  if (verb == "setup") return set_up_pilots(options);
  return verb == "cancel" ? cancel_pilots(options.if_alone) : show_pilots(options.json);
}

}  // namespace

int manage_pilots(cli::Arguments arguments) {
  PilotOptions options;
  const Result<std::string> verb = read_pilots_verb(arguments, options);
  if (!verb) return cli::report(verb.error(), 2);
  if (options.help) {
    cli::print(cli::format_help("muster pilots [OPTION]... [list|setup|cancel]", kPilotsSummary,
                                cli::flags_of(kPilotOptions)));
    return 0;
  }
  const Result<> outcome = carry_out_for_pilots(*verb, options);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
