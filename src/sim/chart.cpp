#include "sim/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::sim {
namespace {

constexpr int kWidth = 960;
constexpr int kLeft = 64;
constexpr int kPlotWidth = kWidth - kLeft - 32;
constexpr int kHead = 92;
constexpr int kPlotHeight = 150;
constexpr int kPanelHeight = kPlotHeight + 62;
constexpr std::size_t kSlices = kPlotWidth / 4;
constexpr auto kColours =
    std::to_array<std::string_view>({"#0072b2", "#d55e00"});  // Colour-blind eyes tell them apart.

// The mean of some amount over each slice of time.
class Series {
 public:
  explicit Series(Span extent) : from_(extent.from), slice_(in_seconds(extent.until - extent.from) / kSlices) {}

  void add(Span span, double amount) {
    const double from = in_seconds(span.from - from_) / slice_;
    const double until = in_seconds(span.until - from_) / slice_;
    for (auto i = static_cast<std::size_t>(from); i < kSlices && static_cast<double>(i) < until; ++i) {
      means_.at(i) += amount * (std::min(until, static_cast<double>(i + 1)) - std::max(from, static_cast<double>(i)));
    }
  }

  [[nodiscard]] std::span<const double> means() const { return means_; }

 private:
  TimePoint from_;
  double slice_;
  std::array<double, kSlices> means_{};
};

struct Panel {
  std::string_view title;
  std::vector<Series> lines;
  std::optional<double> top;  // If absent, what the lines need.
};

Series use_of(Milli Run::* amount, Milli all, const Schedule& schedule, Span extent) {
  Series series(extent);
  for (const Run& run : schedule.runs)
    series.add(run.span, 100 * static_cast<double>((run.*amount).value) / static_cast<double>(all.value));
  return series;
}

Series queue_of(const Workload& workload, const Schedule& schedule, Span extent) {
  Series series(extent);
  std::vector<std::optional<TimePoint>> stopped(workload.jobs.size());
  for (const Run& run : schedule.runs) {
    series.add({.from = stopped[run.job].value_or(workload.jobs[run.job].arrival), .until = run.span.from}, 1);
    stopped[run.job] = run.span.until;
  }
  return series;
}

// 1, 2 or 5 times a power of ten, and not less than `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const int times : {1, 2, 5}) {
    if (times * power >= least) return times * power;
  }
  return 10 * power;
}

std::string escaped(std::string_view raw) {
  const std::string shown = printable(raw);
  std::string text;
  for (std::string_view rest = shown; !rest.empty();) {
    const std::string_view letter = rest.substr(0, std::max<std::size_t>(utf8_length(rest), 1));
    rest.remove_prefix(letter.size());
    if (letter == "<" || letter == ">" || letter == "&") {
      text += fmt::format("&#{};", int{letter[0]});
    } else {
      text += letter == "\uFFFE" || letter == "\uFFFF" ? "?" : letter;  // XML has no way to write these two.
    }
  }
  return text;
}

std::string label(double x, double y, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes, escaped(text));
}

std::string rule(double x, double y, double right, double down, std::string_view attributes = "stroke='#ddd'") {
  return fmt::format("<path d='M{:.1f} {:.1f}l{:.1f} {:.1f}' {}/>\n", x, y, right, down, attributes);
}

struct TimeUnit {
  std::string_view name;
  double seconds{};
};

TimeUnit unit_for(double seconds) {
  for (const TimeUnit unit : {TimeUnit{"days", 86'400}, TimeUnit{"hours", 3600}, TimeUnit{"minutes", 60}}) {
    if (seconds >= 3 * unit.seconds) return unit;
  }
  return {"seconds", 1};
}

std::string draw_panel(const Panel& panel, double duration, int y) {
  double highest = 4;
  for (const Series& line : panel.lines) highest = std::max(highest, std::ranges::max(line.means()));
  const double step = panel.top ? *panel.top / 4 : round_step(highest / 5);
  const int steps = panel.top ? 4 : static_cast<int>(std::ceil(highest / step));
  const auto height_of = [&](double value) { return y + (kPlotHeight * (1 - std::min(value / step / steps, 1.0))); };

  std::string svg = label(kLeft, y - 10, panel.title, "font-weight='bold'");
  for (int i = 0; i <= steps; ++i) {
    svg += rule(kLeft, height_of(i * step), kPlotWidth, 0);
    svg += label(kLeft - 8, height_of(i * step) + 4, fmt::format("{:.0f}", i * step), "text-anchor='end'");
  }
  const double tick = round_step(duration / 10);
  for (int i = 0; i * tick <= duration; ++i) {
    const double x = kLeft + (kPlotWidth * i * tick / duration);
    svg += rule(x, y + kPlotHeight, 0, 5, "stroke='#888'");
    svg += label(x, y + kPlotHeight + 19, fmt::format("{:g}", i * tick), "text-anchor='middle'");
  }
  for (std::size_t line = 0; line < panel.lines.size(); ++line) {
    svg += fmt::format("<polyline fill='none' stroke='{}' stroke-width='1.5' stroke-opacity='0.85' points='",
                       kColours.at(line % kColours.size()));
    for (double slice = 0.5; const double mean : panel.lines[line].means())
      svg += fmt::format("{:.1f},{:.1f} ", kLeft + (kPlotWidth * slice++ / kSlices), height_of(mean));
    svg += "'/>\n";
  }
  return svg;
}

}  // namespace

std::string draw_chart(std::string_view title, const Workload& workload, std::span<const Scenario> scenarios,
                       Capacity capacity) {
  Span extent = extent_of(workload, {});
  extent.until += Milliseconds{1};
  for (const Scenario& each : scenarios)
    extent.until = std::max(extent.until, extent_of(workload, each.schedule).until);
  std::vector<Panel> panels;
  const auto add_panel = [&](std::string_view name, std::optional<double> top, const auto& series_of) {
    Panel& panel = panels.emplace_back(Panel{.title = name, .top = top});
    for (const Scenario& each : scenarios) panel.lines.push_back(series_of(each.schedule));
  };
  if (capacity.cpus > Milli{})
    add_panel("CPUs allocated, %", 100,
              [&](const Schedule& s) { return use_of(&Run::cpus, capacity.cpus, s, extent); });
  if (capacity.gpus > Milli{})
    add_panel("GPUs allocated, %", 100,
              [&](const Schedule& s) { return use_of(&Run::gpus, capacity.gpus, s, extent); });
  add_panel("Jobs waiting", std::nullopt, [&](const Schedule& s) { return queue_of(workload, s, extent); });

  const int height = kHead + (kPanelHeight * static_cast<int>(panels.size()));
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13' fill='#222'>\n<title>{2}</title>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n",
      kWidth, height, escaped(title));
  svg += label(kLeft, 28, title, "font-size='17' font-weight='bold'");
  for (std::size_t i = 0; i < scenarios.size(); ++i) {
    const double x = kLeft + (150 * static_cast<double>(i));
    svg += rule(x, 48, 22, 0, fmt::format("stroke='{}' stroke-width='3'", kColours.at(i % kColours.size())));
    svg += label(x + 28, 52, scenarios[i].label);
  }
  const double seconds = in_seconds(extent.until - extent.from);
  const TimeUnit unit = unit_for(seconds);
  for (int y = kHead; const Panel& panel : panels)
    svg += draw_panel(panel, seconds / unit.seconds, std::exchange(y, y + kPanelHeight));
  // A trace that gives no start begins at the epoch.
  const bool dated = extent.from >= TimePoint(std::chrono::years{1});
  svg +=
      label(kLeft + (kPlotWidth / 2.0), height - 18,
            fmt::format("{} since {}", unit.name, dated ? format_time(extent.from, "%Y-%m-%d %H:%M") : "the first job"),
            "text-anchor='middle'");
  return svg + "</svg>\n";
}

}  // namespace muster::sim
