#include <algorithm>
#include <array>
#include <iterator>

#include "base/in_words.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/watch/figures.h"
#include "cli/watch/job_report.h"
#include "cli/watch/views_json.h"

namespace muster::cli {
namespace {

constexpr std::size_t kWidth = 80;
constexpr std::int64_t kChartColumns = 64;

using Value = std::optional<std::int64_t>;

struct JobReportSettings {
  bool json{};
  bool help{};
};

constexpr auto kReportOptions = std::to_array<Option<JobReportSettings>>({
    {{"json", 0, "", "print as one JSON object, with the load over time"}, turn_on<&JobReportSettings::json>},
    {kHelpFlag, turn_on<&JobReportSettings::help>},
});

void append_section(Lines& lines, Lines more) {
  if (more.empty()) return;
  lines.emplace_back();
  std::ranges::move(more, std::back_inserter(lines));
}

std::string heading(const JobReport& report) {
  const Job& job = report.runs.front().job;
  std::vector<std::string> parts;
  parts.reserve(report.states.size());
  for (const auto& [state, count] : report.states) {
    parts.push_back(report.is_array ? fmt::format("{} {}", count, name_of(state)) : std::string(name_of(state)));
  }
  if (!report.is_array) parts.back() += " on " + hostlist_of(job.allocation);
  if (!report.is_array && job.attempt > 0) parts.push_back("after " + counted(job.attempt, "restart"));
  return fmt::format("{} {} ({}) of {}: {}", report.is_array ? "Array" : "Job", report.id, report.name,
                     user_name(report.uid), join(parts, ", "));
}

Lines comparison_table(const JobReport& report) {
  std::vector<Cells> rows{report.is_array ? Cells{"EACH TASK", "ASKED", "LEAST", "MEDIAN", "MOST", "MEASURED"}
                                          : Cells{"", "ASKED", "USED", "SHARE"}};
  for (const Comparison& one : compare(report.runs)) {
    Cells& row = rows.emplace_back(Cells{std::string(one.label), one.asked ? one.spell(*one.asked) : "-"});
    if (one.used.empty()) {
      row.emplace_back(kAbsent);
    } else if (report.is_array) {
      row.insert(row.end(), {one.spell(one.used.front()), one.spell(one.median()), one.spell(one.used.back()),
                             counted(one.used.size(), "task")});
    } else {
      const bool floor = one.key == "memory_mib" && !report.runs.front().memory_is_certain;
      row.push_back((floor ? "at least " : "") + one.spell(one.median()));
      if (one.asked > 0 && !floor)
        row.push_back(fmt::format("{}%", (one.median() * 100 + *one.asked / 2) / *one.asked));
    }
  }
  return format_table(rows);
}

Lines device_table(const Run& run) {
  if (run.usage.devices.empty()) return {};
  std::vector<Cells> rows{{"HOST", "DEVICE", "MEAN_LOAD", "PEAK_MEMORY"}};
  for (const DeviceUsage& device : run.usage.devices) {
    rows.push_back({device.host, std::to_string(device.index),
                    figure(device.mean_load ? Value((device.mean_load->value + 5) / 10) : std::nullopt, "%"),
                    fmt::format("{}/{}", memory_figure(device.peak_memory), memory_figure(device.memory))});
  }
  return format_table(rows);
}

// Each column has the highest of the points that reach into it.
template <class Read>
void append_chart(Lines& lines, const Run& run, std::string_view title, const Comparison& scale, bool unicode,
                  Read read) {
  const std::vector<UsagePoint>& points = run.usage.points;
  const TimePoint start = points.front().start;
  const Milliseconds span = std::max(points.back().start + points.back().span - start, Milliseconds{1});
  std::vector<Value> columns(kChartColumns);
  for (const UsagePoint& point : points) {
    const std::int64_t from = std::max<std::int64_t>((point.start - start) * kChartColumns / span, 0);
    const std::int64_t until = std::max((point.start + point.span - start) * kChartColumns / span, from + 1);
    for (std::int64_t i = from; i < std::min(until, kChartColumns); ++i) {
      Value& column = columns[static_cast<std::size_t>(i)];
      column = std::max(column, read(point));
    }
  }
  const Value top = std::ranges::max(columns);
  if (!top) return;
  const std::int64_t full = std::max({*top, scale.asked.value_or(0), std::int64_t{1}});
  Lines drawn = chart(columns, full, unicode);
  for (std::string& line : drawn) line = fmt::format("{:>7} {}", &line == drawn.data() ? scale.spell(full) : "", line);
  const auto since_start = [&](TimePoint time) {
    return format_duration(std::max(std::chrono::floor<Seconds>(time - *run.job.start_time), Seconds{0}));
  };
  drawn.insert(drawn.begin(), std::string(title));
  drawn.push_back(fmt::format("{:9}{:32}{:>32}", "", since_start(start), since_start(start + span)));
  append_section(lines, std::move(drawn));
}

void append_charts(Lines& lines, const Run& run, bool unicode) {
  if (run.usage.points.empty()) return;
  const Totals held = totals_of(run.job.allocation);
  const auto cpus = [](std::int64_t load) { return cpu_figure(Milli{load}); };
  const auto size = [](std::int64_t amount) { return memory_figure(Mebibytes{amount}); };
  const auto percent = [](std::int64_t load) { return fmt::format("{}%", load); };
  append_chart(lines, run, "CPUs busy", {.spell = cpus, .asked = held.cpus.value}, unicode,
               [](const UsagePoint& point) { return point.cpu_load ? Value(point.cpu_load->value) : std::nullopt; });
  append_chart(lines, run, "Memory", {.spell = size, .asked = held.memory.value}, unicode,
               [](const UsagePoint& point) { return point.memory ? Value(point.memory->value) : std::nullopt; });
  append_chart(lines, run, "Device load", {.spell = percent, .asked = 100}, unicode,
               [](const UsagePoint& point) { return Value(point.device_load_percent); });
}

bool locale_is_unicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = to_lower(environment_value(name).value_or(""));
    if (!locale.empty()) return locale.contains("utf-8") || locale.contains("utf8");
  }
  return false;
}

Result<> add_job(JobReport& report, wire::Client& client, const JobView& view) {
  const Job& job = view.job;
  report.is_array = !report.states.empty() || job.task_count() > 1;
  if (report.modules.empty() && !view.modules.empty()) {
    for (const std::string_view name : split(view.modules, ':')) report.modules.emplace_back(name);
  }
  report.states[job.state] += job.task_count();
  if (!job.start_time || job.allocation.empty()) return {};
  MUSTER_ASSIGN(JobUsage usage, client.call(GetUsage{.attempt = job.key()}));
  Run& run = report.runs.emplace_back(assess(view, std::move(usage), current_time()));
  if (report.is_array) run.usage.points = std::vector<UsagePoint>();
  return {};
}

}  // namespace

Result<JobReport> make_report(wire::Client& client, const JobRef& ref) {
  JobReport report{.id = format_job_ref(ref)};
  MUSTER_TRY(for_each_record(client, {.filter = {.jobs = {ref}}, .with_steps = true, .with_submit_line = true},
                             [&](const JobView& view) { return add_job(report, client, view); }));
  if (report.states.empty()) return fail(Errc::kNotFound, "there is no job " + report.id, "sacct lists your jobs");
  if (report.runs.empty()) {
    return fail(Errc::kWrongState, fmt::format("job {} has not run, so it has used nothing", report.id),
                fmt::format("`muster why {}` says why", report.id));
  }
  const Job& job = report.runs.front().job;
  report.name = job.spec->name;
  report.uid = job.uid;
  MUSTER_ASSIGN(const ClusterView cluster, fetch_cluster(client));
  report.suggestion = suggest(report.runs, ceilings_of(cluster, job.partition));
  return report;
}

Lines chart(std::span<const Value> values, std::int64_t top, bool unicode) {
  using Glyphs = std::array<std::string_view, 9>;
  constexpr Glyphs kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr Glyphs kPlain{" ", ".", ".", ".", ":", ":", ":", "#", "#"};
  constexpr std::int64_t kRows = 3;
  Lines lines;
  for (std::int64_t row = kRows - 1; row >= 0; --row) {
    std::string& line = lines.emplace_back("|");
    for (const Value& value : values) {
      const std::int64_t eighths = (value.value_or(0) * kRows * 8 + top / 2) / top - row * 8;
      line += (unicode ? kBlocks : kPlain).at(static_cast<std::size_t>(std::clamp<std::int64_t>(eighths, 0, 8)));
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  std::string& axis = lines.emplace_back("+");
  for (const Value& value : values) axis += value ? '-' : '?';
  return lines;
}

Lines report_lines(const JobReport& report, bool unicode) {
  Lines lines;
  append_wrapped(lines, heading(report), kWidth);
  if (!report.modules.empty()) append_wrapped(lines, "Modules: " + printable(join(report.modules, " ")), kWidth, 2);
  append_section(lines, comparison_table(report));
  if (!report.is_array) {
    append_section(lines, device_table(report.runs.front()));
    append_charts(lines, report.runs.front(), unicode);
  }
  const Advice& suggestion = report.suggestion;
  Lines advice{suggestion.flags.empty() ? "No request is suggested."
                                        : "Suggested request: " + printable(join(suggestion.flags, " "))};
  for (const std::string& text : suggestion.notes) append_wrapped(advice, text, kWidth, 2);
  append_section(lines, std::move(advice));
  return lines;
}

int report_job(Arguments arguments) {
  JobReportSettings settings;
  const auto words = apply_options(arguments, kReportOptions, settings);
  if (!words) return report(words.error(), 2);
  if (settings.help) {
    print(format_help("muster report JOB [--json]",
                      "Compares what a job asked for with what it used, and suggests a request. JOB may be running or "
                      "have ended; 12_3 is one task of an array, and 12 sums up all of them.",
                      flags_of(kReportOptions)));
    return 0;
  }
  if (words->size() != 1) return report({.cause = "it needs one job", .remedy = "write `muster report JOB`"}, 2);
  const Result<JobRef> ref = parse_job_ref(words->front());
  if (!ref) return report(ref.error(), 2);
  if (ref->step) return report({.cause = "it reports on whole jobs", .remedy = "leave out the step, or use sacct"}, 2);
  Result<wire::Client> client = wire::Client::connect();
  if (!client) return report(client.error());
  const Result<JobReport> made = make_report(*client, *ref);
  if (!made) return report(made.error());
  if (settings.json) {
    print(report_json(*made));
  } else {
    print_lines(report_lines(*made, locale_is_unicode()));
  }
  return 0;
}

}  // namespace muster::cli
