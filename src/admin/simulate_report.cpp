#include "admin/simulate_report.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/in_words.h"
#include "cli/admin/json.h"
#include "cli/common/command.h"
#include "cli/report/plain_table.h"

namespace muster::admin {
namespace {

using cli::Cells;
using cli::Json;
using sim::Figures;
using sim::Waits;

std::string duration(double seconds) { return format_duration(Seconds(std::llround(seconds))); }
std::string percent(double part) { return fmt::format("{:.2f}%", 100 * part); }
double rounded(double value) { return std::round(value * 1e6) / 1e6; }

template <class Key>
using Breakdown = std::map<Key, Waits> Figures::*;

// Gives `take` the waits of each user or account, replayed and actual. One whose jobs were all refused has none.
template <class Key>
void for_each_part(const ReplayReport& report, Breakdown<Key> parts, const auto& take) {
  for (const auto& [key, waits] : report.actual ? (*report.actual).*parts : report.replayed.*parts) {
    const auto replayed = (report.replayed.*parts).find(key);
    take(key, replayed != (report.replayed.*parts).end() ? replayed->second : Waits{},
         report.actual ? &waits : nullptr);
  }
}

std::vector<Cells> summary_table(const ReplayReport& report) {
  std::vector<Cells> rows{{""}};
  const auto add = [&](std::string_view name, const auto& cell_of) {
    Cells& row = rows.emplace_back(Cells{std::string(name)});
    if (report.actual) row.push_back(cell_of(*report.actual));
    row.push_back(cell_of(report.replayed));
  };
  add("Jobs run", [](const Figures& f) { return std::to_string(f.waits.jobs); });
  add("Mean wait", [](const Figures& f) { return duration(f.waits.mean); });
  add("Median wait", [](const Figures& f) { return duration(f.waits.median); });
  add("95th percentile wait", [](const Figures& f) { return duration(f.waits.p95); });
  add("Longest wait", [](const Figures& f) { return duration(f.waits.longest); });
  add("Mean bounded slowdown", [](const Figures& f) { return fmt::format("{:.2f}", f.waits.mean_bounded_slowdown); });
  add("CPU utilisation", [](const Figures& f) { return percent(f.cpu_utilisation); });
  if (report.capacity.gpus > Milli{})
    add("GPU utilisation", [](const Figures& f) { return percent(f.gpu_utilisation); });
  if (report.replayed.preemptions > 0 || (report.actual && report.actual->preemptions > 0))
    add("Preemptions", [](const Figures& f) { return std::to_string(f.preemptions); });
  add("First arrival to last end", [](const Figures& f) { return duration(f.makespan); });
  if (report.actual) {
    rows.front() = {"", "ACTUAL", "REPLAYED"};
  } else {
    rows.erase(rows.begin());
  }
  return rows;
}

template <class Key>
void print_parts(const ReplayReport& report, std::string heading, Breakdown<Key> parts, const auto& name_of) {
  std::vector<Cells> rows{{std::move(heading), "JOBS", "MEAN WAIT", "LONGEST WAIT", "SLOWDOWN"}};
  for_each_part(report, parts, [&](const Key& key, const Waits& replayed, const Waits* actual) {
    const auto cell = [&](const auto& text_of) {
      const std::string text = replayed.jobs > 0 ? text_of(replayed) : "none";
      return actual != nullptr ? text_of(*actual) + " -> " + text : text;
    };
    rows.push_back({name_of(key), cell([](const Waits& w) { return std::to_string(w.jobs); }),
                    cell([](const Waits& w) { return duration(w.mean); }),
                    cell([](const Waits& w) { return duration(w.longest); }),
                    cell([](const Waits& w) { return fmt::format("{:.2f}", w.mean_bounded_slowdown); })});
  });
  cli::print("\n");
  cli::print_lines(cli::format_table(rows));
}

Json json_of(const Waits& waits) {
  return {{"jobs", waits.jobs},
          {"mean_wait_s", rounded(waits.mean)},
          {"mean_bounded_slowdown", rounded(waits.mean_bounded_slowdown)},
          {"max_wait_s", rounded(waits.longest)},
          {"median_wait_s", rounded(waits.median)},
          {"p95_wait_s", rounded(waits.p95)}};
}

Json json_of(const Figures& figures, const ReplayReport& report) {
  Json json = json_of(figures.waits);
  json["utilisation"] = rounded(figures.cpu_utilisation);
  if (report.capacity.gpus > Milli{}) json["gpu_utilisation"] = rounded(figures.gpu_utilisation);
  json["makespan_s"] = rounded(figures.makespan);
  json["preemptions"] = figures.preemptions;
  if (!report.look_up) return json;
  json["users"] = json["accounts"] = Json::object();
  for (const auto& [uid, waits] : figures.by_user) json["users"][report.look_up(uid).name] = json_of(waits);
  for (const auto& [account, waits] : figures.by_account) {
    if (!account.empty()) json["accounts"][account] = json_of(waits);
  }
  return json;
}

double mean_of(const PackReport& report, double sim::Packed::* part) {
  double total = 0;
  for (const sim::Packed& trial : report.trials) total += trial.*part;
  return total / static_cast<double>(report.trials.size());
}

}  // namespace

void print_text(const ReplayReport& report) {
  cli::print_lines(cli::format_table(std::vector<Cells>{{report.title}}));
  cli::print("\n");
  cli::print_lines(cli::format_table(summary_table(report)));
  if (!report.look_up) return;
  print_parts(report, "USER", &Figures::by_user, [&](Uid uid) { return report.look_up(uid).name; });
  const auto& accounts = (report.actual ? *report.actual : report.replayed).by_account;
  if (accounts.size() == accounts.count("")) return;
  print_parts(report, "ACCOUNT", &Figures::by_account,
              [](const std::string& account) { return account.empty() ? "(none)" : account; });
}

void print_as_json(const ReplayReport& report) {
  Json json{{"policy", report.policy},
            {"processors", count_of(report.capacity.cpus)},
            {"gpus", count_of(report.capacity.gpus)},
            {"left_out", report.left_out},
            {"refused", report.refused},
            {"never_started", report.replayed.never_started}};
  json.update(json_of(report.replayed, report));
  if (report.actual) json["actual"] = json_of(*report.actual, report);
  cli::print_json(json);
}

void print_text(const PackReport& report) {
  cli::print(fmt::format("{} on {} with {}, until they have asked for {}% of those\n\n", counted(report.pods, "pod"),
                         counted(report.nodes, "node"), counted(count_of(report.gpus), "GPU"),
                         report.first.load_percent));
  std::vector<Cells> rows{{"SEED", "GPUS", "CPUS", "MEMORY", "PLACED", "DROPPED"}};
  for (std::uint64_t seed = report.first.seed; const sim::Packed& trial : report.trials) {
    rows.push_back({std::to_string(seed++), percent(trial.gpus), percent(trial.cpus), percent(trial.memory),
                    std::to_string(trial.placed), std::to_string(trial.dropped)});
  }
  rows.push_back({"mean", percent(mean_of(report, &sim::Packed::gpus)), percent(mean_of(report, &sim::Packed::cpus)),
                  percent(mean_of(report, &sim::Packed::memory)), "", ""});
  cli::print_lines(cli::format_table(rows));
}

void print_as_json(const PackReport& report) {
  Json shuffles = Json::array();
  for (std::uint64_t seed = report.first.seed; const sim::Packed& trial : report.trials) {
    shuffles.push_back({{"seed", seed++},
                        {"gpu_allocated_percent", rounded(100 * trial.gpus)},
                        {"cpu_allocated_percent", rounded(100 * trial.cpus)},
                        {"memory_allocated_percent", rounded(100 * trial.memory)},
                        {"placed", trial.placed},
                        {"dropped", trial.dropped}});
  }
  cli::print_json({{"nodes", report.nodes},
                   {"gpus", count_of(report.gpus)},
                   {"pods", report.pods},
                   {"load_percent", report.first.load_percent},
                   {"mean_gpu_allocated_percent", rounded(100 * mean_of(report, &sim::Packed::gpus))},
                   {"shuffles", shuffles}});
}

}  // namespace muster::admin
