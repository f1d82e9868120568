#include <array>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/host_rows.h"
#include "cli/report/host_values.h"
#include "cli/report/report_options.h"
#include "cli/report/reservation_values.h"

namespace muster::cli {
namespace {

struct SinfoSettings : ListingSettings {
  bool dead{};
  bool responding{};
  bool exact{};
  bool reasons{};
  bool by_node{};
  bool reservations{};
  bool summary{};
  std::optional<std::vector<std::string>> hosts;  // Sorted.
  std::vector<std::string> partitions;
  StateFilter states;
};

Result<> set_hosts(SinfoSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.hosts, expand_hostlist(value));
  std::ranges::sort(*settings.hosts);
  return {};
}

Result<> set_states(SinfoSettings& settings, std::string_view value) {
  MUSTER_ASSIGN(settings.states, StateFilter::parse(value));
  return {};
}

constexpr auto kSinfoOptions = std::to_array<Option<SinfoSettings>>({
    {{"all", 'a', "", "every partition, which is the default"}, already_so},
    {{"clusters", 'M', "LIST", "this cluster's name, or all"}, keep_text<&SinfoSettings::clusters>},
    {{"dead", 'd', "", "only nodes that do not respond"}, enable<&SinfoSettings::dead>},
    {{"exact", 'e', "", "group nodes only if their CPUs and memory are equal"}, enable<&SinfoSettings::exact>},
    {{"federation", 0, "", ""}, already_so},
    {{"format", 'o', "FORMAT", "columns as %[[.]WIDTH]LETTER[SUFFIX]"}, keep_text<&SinfoSettings::letter_format>},
    {{"Format", 'O', "LIST", "columns as NAME[:[.][WIDTH][SUFFIX]]"}, keep_text<&SinfoSettings::named_format>},
    {{"help", 0, "", "show this help"}, enable<&SinfoSettings::help>},
    {{"hide", 0, "", ""}, already_so},
    {{"iterate", 'i', "SECONDS", "report again and again"}, set_interval},
    kJsonOption<SinfoSettings>,
    {{"list-reasons", 'R', "", "nodes that are down or drained, and why"}, enable<&SinfoSettings::reasons>},
    {{"local", 0, "", ""}, already_so},
    {{"long", 'l', "", "more columns"}, enable<&SinfoSettings::long_form>},
    {{"noconvert", 0, "", "sizes in megabytes, which is the default"}, already_so},
    {{"Node", 'N', "", "a line for each node in each partition"}, enable<&SinfoSettings::by_node>},
    {{"nodes", 'n', "HOSTS", "only these nodes"}, set_hosts},
    {{"noheader", 'h', "", "leave out the header"}, enable<&SinfoSettings::no_header>},
    {{"partition", 'p', "LIST", "only these partitions"}, keep_list<&SinfoSettings::partitions>},
    {{"reservation", 'T', "", "reservations in place of nodes"}, enable<&SinfoSettings::reservations>},
    {{"responding", 'r', "", "only nodes that respond"}, enable<&SinfoSettings::responding>},
    {{"sort", 'S', "LIST", "field letters, with - for descending: #P,-t"}, keep_text<&SinfoSettings::sort>},
    {{"states", 't', "LIST", "only nodes in any of idle,mix, or in all of idle&drain"}, set_states},
    {{"summarize", 's', "", "a line for each partition"}, enable<&SinfoSettings::summary>},
    {{"usage", 0, "", ""}, enable<&SinfoSettings::help>},
    {{"verbose", 'v', "", "add the time of the report"}, enable<&SinfoSettings::verbose>},
    {{"version", 'V', "", "show the Slurm release that this matches"}, enable<&SinfoSettings::version>},
    kYamlOption<SinfoSettings>,
});

constexpr auto kSinfoVariables = std::to_array<OptionVariable>({
    {"SLURM_CLUSTERS", "clusters"},
    {"SINFO_PARTITION", "partition"},
    {"SINFO_SORT", "sort"},
});

Result<SinfoSettings> read_sinfo_settings(Arguments arguments) {
  SinfoSettings settings;
  MUSTER_TRY(apply_variables(kSinfoVariables, kSinfoOptions, settings));
  MUSTER_ASSIGN(const std::vector<std::string> operands, apply_options(arguments, kSinfoOptions, settings));
  for (const std::string& operand : operands) warn(fmt::format("ignoring {}, which is no option", in_quotes(operand)));
  MUSTER_TRY(check_formats(settings));
  if (!settings.has_format() && !settings.summary && !settings.by_node && !settings.reasons) {
    settings.letter_format = variable_text("SINFO_FORMAT");
  }
  return settings;
}

// Columns of partition and node names are this wide at least, and grow to fit.
constexpr std::size_t kNameWidth = 9;

std::string_view usual_format(const SinfoSettings& settings) {
  if (settings.summary) return "%9P %.5a %.10l %.16F %N";
  if (settings.by_node) {
    return settings.long_form ? "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%9N %.6D %.9P %6t";
  }
  if (settings.reasons) return settings.long_form ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
  return settings.long_form ? "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N" : "%9P %.5a %.10l %.6D %.6t %N";
}

void fit_names(Layout& layout, std::span<const HostRow> rows) {
  for (Column& column : layout.columns) {
    const Field<HostRow>& field = host_fields()[column.field];
    if (column.width != kNameWidth || (field.name.letter != 'P' && field.name.letter != 'N')) continue;
    for (const HostRow& row : rows) column.width = std::max(column.width, field.text(row).size());
  }
}

bool is_wanted(const HostView& host, const SinfoSettings& settings) {
  return (!settings.hosts || std::ranges::binary_search(*settings.hosts, host.config.name)) &&
         (!settings.dead || !host.responding) && (!settings.responding || host.responding) &&
         (!settings.reasons || host.status.service != Service::kUp) && settings.states.admits(host);
}

Result<> show_sinfo(const SinfoSettings& settings) {
  const std::vector<FieldName> names = names_of(host_fields());
  const Layout layout = choose_layout(settings, usual_format(settings), names, "node");
  const std::vector<SortKey> order = choose_order(settings.sort.value_or(settings.by_node ? "N" : "#P,-t"), names);
  const HostChoices choices{.partitions = settings.partitions,
                            .admits = [&](const HostView& host) { return is_wanted(host, settings); },
                            .row_per_host = settings.by_node,
                            .exact = settings.exact};
  return run_listing(settings, [&](wire::Client& client) -> Result<> {
    MUSTER_ASSIGN(const ClusterView cluster, fetch_cluster(client));
    if (settings.reservations) {
      print(list_reservations(cluster, !settings.no_header));
      return {};
    }
    const std::vector<HostRow> rows = host_rows(cluster, choices, layout.columns);
    Layout fitted = layout;
    if (!settings.has_format()) fit_names(fitted, rows);
    Table table(host_fields(), fitted, order);
    table.add(rows);
    table.print_all(!settings.no_header);
    return {};
  });
}

void print_sinfo_help() {
  print(format_help("sinfo [OPTION]...", "Lists the partitions and their nodes.", flags_of(kSinfoOptions)));
  print("\nFields:\n" + list_fields(names_of(host_fields())));
}

}  // namespace

int sinfo(Arguments arguments) { return run_report(read_sinfo_settings(arguments), print_sinfo_help, show_sinfo); }

}  // namespace muster::cli
