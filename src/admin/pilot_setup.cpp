#include "admin/pilot_setup.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "admin/commands.h"
#include "base/files.h"
#include "base/in_words.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "cli/admin/reload.h"
#include "cli/admin/up.h"
#include "model/config_file.h"
#include "pilots/site_call.h"
#include "pilots/slurm.h"

namespace muster::admin {
namespace {

using importer::toml_string;
using importer::TomlTable;

Result<std::string> saved_configuration(const wire::Home& home) {
  Result<std::string> saved = read_file(home.config(), limits::kConfigBytes);
  if (!saved && saved.error().code != Errc::kNotFound) return saved;
  return clean_saved_text(std::move(saved).value_or("")).text;
}

// The site's own name lets scripts that ask for it run unchanged.
std::string name_of_partition(const PilotSetup& setup) {
  if (!setup.name.empty()) return setup.name;
  return is_name(setup.site_partition) ? setup.site_partition : "site";
}

Result<std::string> site_table(const PilotSetup& setup, const ConfigEntry& file) {
  MUSTER_ASSIGN(const std::string here, current_folder());
  const ConfigEntry* written = file.find("pilots");
  TomlTable table("[pilots]");
  const auto whole_path = [&](const std::string& path) { return path.empty() ? path : absolute_path(path, here); };
  for (const auto& [key, given] :
       {std::pair("commands", whole_path(setup.commands)), std::pair("cluster", setup.cluster),
        std::pair("folder", whole_path(setup.folder))}) {
    if (given.empty()) continue;
    if (written != nullptr && written->place_of(key).text != given) {
      return fail(Errc::kWrongState, fmt::format("--{} does not agree with [pilots] in muster.toml", key),
                  "leave out the flag, and change the file instead");
    }
    table.set(key, toml_string(given));
  }
  if (written != nullptr) return "";
  if (setup.commands.empty()) {
    MUSTER_ASSIGN(const std::string found, pilots::find_slurm_commands());
    table.set("commands", toml_string(found));
  }
  return table.text();
}

// Tables go at the end, so nothing that the user wrote is touched. Empty if this very partition is there already.
Result<std::string> tables_to_add(const PilotSetup& setup, const std::string& written, bool has_hosts) {
  const ConfigEntry file = ConfigEntry::parse(written).value_or(ConfigEntry{});
  const std::span<const ConfigEntry> others = file.elements_of("partitions");
  const std::string name = name_of_partition(setup);
  TomlTable terms = setup.terms;
  if (!setup.sbatch_options.empty()) terms.set("options", importer::toml_strings(setup.sbatch_options));
  const std::string terms_text = terms.text().empty() ? "\n[partitions.pilots]\n" : terms.text();
  MUSTER_ASSIGN(std::string text, site_table(setup, file));

  const auto is_namesake = [&](const ConfigEntry& other) { return other.place_of("name").text == name; };
  if (std::ranges::any_of(others, is_namesake)) {
    if (written.ends_with(terms_text) && is_namesake(others.back())) return "";
    return fail(Errc::kWrongState, fmt::format("muster.toml has a partition {} already", name),
                "change it there and run `muster reload`, or add another with --name");
  }
  TomlTable partition("[[partitions]]");
  partition.set("name", toml_string(name));
  if (others.empty()) partition.set("default", "true");
  if (others.empty() && has_hosts && name != "general") text += "\n[[partitions]]\nname = \"general\"\n";
  return text + partition.text() + terms_text;
}

Result<> ask_whether_site_agrees(const PilotRules& rules, const PilotTerms& terms) {
  const auto work = [&]() -> Result<pilots::SiteCall::Sightings> {
    for (const bool with_gpus : {false, true}) {
      if (terms.hosts(with_gpus).empty()) continue;
      Result<> taken = pilots::Provider::of(rules)->check({.name = "muster", .terms = terms, .with_gpus = with_gpus});
      if (taken) continue;
      if (taken.error().remedy.empty()) taken.error().remedy = "nothing is set up; change the options, and try again";
      return fail_within(with_gpus ? "the site would refuse a pilot with GPUs" : "the site would refuse a pilot",
                         taken.error());
    }
    return {};
  };
  MUSTER_TRY(pilots::SiteCall::await("sbatch", work));
  return {};
}

// Many users share a login node, so the port is any that is free.
Result<> open_to_pilots(const PilotSetup& setup, bool has_hosts) {
  std::vector<std::string> arguments{"--no-start", fmt::format("--port={}", setup.port.value_or(0))};
  for (const std::string& address : setup.addresses) arguments.push_back("--address=" + address);
  if (!has_hosts) arguments.emplace_back("--no-jobs");
  return init(arguments) == 0 ? Result<>() : fail(Errc::kWrongState, "no pilots are set up");
}

void describe_partition(const PilotTerms& terms, const PartitionConfig& partition) {
  const PilotSize& size = terms.size;
  cli::print(fmt::format("The {}partition {} has up to {} of {} and {}{}, for {} each.\n",
                         partition.is_default ? "default " : "", terms.backs, counted(terms.most, "pilot"),
                         counted(count_of(size.cpus), "CPU"), format_memory(size.memory),
                         size.gpus > 0 ? fmt::format(", with {} if work needs any", counted(size.gpus, "GPU")) : "",
                         in_words(terms.time)));
  cli::print(fmt::format("A job may run for {}, and gets {} without --time. Submit one with `muster sbatch`.\n",
                         in_words(partition.max_time), in_words(*partition.default_time)));
}

}  // namespace

Result<> set_up_pilots(const PilotSetup& setup) {
  if (::geteuid() == 0)
    return fail(Errc::kDenied, "pilots are for a personal cluster", "run this as the user whose jobs they will be");
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  MUSTER_ASSIGN(std::string written, saved_configuration(home));
  MUSTER_ASSIGN(const Config before, parse_config(written, home.config(), detect_this_host()));
  // A cluster that is here already keeps its hosts. A new one runs nothing on the login node.
  const bool has_hosts =
      (!written.empty() || path_exists(home.state())) && !std::ranges::all_of(before.hosts, &HostConfig::is_for_pilots);
  MUSTER_ASSIGN(const std::string tables, tables_to_add(setup, written, has_hosts));
  MUSTER_ASSIGN(const Config after,
                parse_config(written + tables, "muster.toml as it would be", detect_this_host(), Hostnames::kAny));
  const PilotTerms& terms = *after.pilots->find(name_of_partition(setup));
  MUSTER_TRY(ask_whether_site_agrees(*after.pilots, terms));

  MUSTER_TRY(open_to_pilots(setup, has_hosts));
  MUSTER_ASSIGN(written, saved_configuration(home));
  MUSTER_TRY(replace_file(home.config(), written + tables, 0644));
  if (Result<wire::Client> running = wire::Client::connect(home, Milliseconds{0}))
    MUSTER_TRY(cli::reload_configuration(*running));
  MUSTER_TRY(cli::bring_up(home));
  describe_partition(terms, *std::ranges::find(after.partitions, terms.backs, &PartitionConfig::name));
  return {};
}

}  // namespace muster::admin
