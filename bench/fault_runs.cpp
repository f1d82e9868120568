// The program behind bench/faults.
#include <algorithm>
#include <cstdio>
#include <span>

#include <fmt/core.h>

#include "base/text.h"
#include "faults/simulation.h"

namespace muster::faults {
namespace {

constexpr auto kUsage = R"(Usage: bench/faults [--runs=COUNT] [--first=NUMBER] [--plant=BUG]
       bench/faults --replay=NUMBER [--plant=BUG]

Runs the fault simulation for each of COUNT numbers, or once with a trace. Exits 1 if a promise is broken.
)";
constexpr std::uint64_t kMostExplained = 10;

struct Plan {
  std::uint64_t first = 1;
  std::uint64_t runs = 5000;
  Bug bug{};
  bool traced{};
};

Result<> apply(Plan& plan, std::string_view argument) {
  const auto [flag, value] = cut(argument, '=');
  if (flag == "--plant") {
    const auto* const name = std::ranges::find(kBugNames, value.value_or(""));
    if (name == kBugNames.end()) return fail(Errc::kBadValue, "no such bug", "docs/faults.md lists them");
    plan.bug = static_cast<Bug>(name - kBugNames.begin());
    return {};
  }
  if (flag != "--runs" && flag != "--first" && flag != "--replay")
    return fail(Errc::kBadValue, "no such option", "see --help");
  const std::uint64_t number = parse_unsigned(value.value_or("")).value_or(0);
  if (number == 0) return fail(Errc::kBadValue, "it takes a number above 0");
  (flag == "--runs" ? plan.runs : plan.first) = number;
  plan.traced = plan.traced || flag == "--replay";
  return {};
}

Result<bool> replay(const Plan& plan) {
  const Scenario scenario{
      .seed = plan.first, .bug = plan.bug, .trace = [](std::string_view line) { fmt::print("{}\n", line); }};
  MUSTER_ASSIGN(const Outcome outcome, simulate(scenario));
  fmt::print("{}\n", outcome.breach ? explain_breach(scenario, outcome) : "Every promise is kept.");
  return !outcome.breach;
}

Result<bool> run_all(const Plan& plan) {
  EventCounts counts{};
  Milliseconds length{};
  std::uint64_t broken = 0;
  for (std::uint64_t run = 0; run < plan.runs; ++run) {
    const Scenario scenario{.seed = plan.first + run, .bug = plan.bug};
    MUSTER_ASSIGN(const Outcome outcome, simulate(scenario));
    std::ranges::transform(counts, outcome.counts, counts.begin(), std::plus());
    length += outcome.length;
    if (outcome.breach && ++broken <= kMostExplained) fmt::print("{}\n", explain_breach(scenario, outcome));
  }
  for (std::size_t event = 0; event < counts.size(); ++event)
    fmt::print("{:>10} {}\n", counts.at(event), kEventNames.at(event));
  fmt::print("{} runs, {} simulated hours: {} broke a promise; target 0\n", plan.runs,
             std::chrono::floor<std::chrono::hours>(length).count(), broken);
  return broken == 0;
}

Result<bool> run(std::span<char*> arguments) {
  Plan plan;
  for (const std::string_view argument : arguments) {
    if (argument == "--help") {
      fmt::print(kUsage);
      return true;
    }
    if (const Result<> applied = apply(plan, argument); !applied) return fail_within(argument, applied.error());
  }
  return plan.traced ? replay(plan) : run_all(plan);
}

}  // namespace
}  // namespace muster::faults

int main(int count, char** arguments) {
  (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);  // A trace must survive a crash.
  const muster::Result<bool> kept = muster::faults::run(std::span(arguments, count).subspan(1));
  if (kept) return *kept ? 0 : 1;
  fmt::print(stderr, "faults: {}\n", describe(kept.error()));
  return 2;
}
