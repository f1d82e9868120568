#include "model/dependency.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

// In the order of DependencyKind.
constexpr auto kKinds = std::to_array<std::string_view>(
    {"after", "afterany", "afterok", "afternotok", "aftercorr", "afterburstbuffer", "singleton"});

std::unexpected<Error> problem(std::string_view cause) {
  return fail(
      Errc::kBadValue, fmt::format("Job dependency problem: {}", cause),
      "write after, afterany, afterok, afternotok or aftercorr with job ids, as in afterok:12:13, or singleton");
}

std::unexpected<Error> too_many() {
  return fail(Errc::kTooLarge, fmt::format("Job dependency problem: a job may wait for {}", limits::kDependencies),
              "depend on an array, or on a job that waits for some of them");
}

// "12", "12_3", "12_*" or "12+30"; a verdict in brackets, as squeue prints it, may follow.
Result<Condition> parse_condition(DependencyKind kind, std::string_view text) {
  const auto [target, delay_text] = cut(cut(text, '(').first, '+');
  const auto [job_text, task_text] = cut(target, '_');
  const auto job = parse_unsigned(job_text);
  const auto delay = parse_unsigned(delay_text.value_or("0"), limits::kDays * 24 * 60);
  const bool one_task = task_text && task_text != "*";
  const auto task = parse_unsigned(one_task ? *task_text : "0", limits::kArrayIndex);
  if (!job || !delay || !task) return problem(fmt::format("{} is not a job id", in_quotes(text)));
  if (delay_text && kind != DependencyKind::kAfter) return problem("only 'after' takes a delay");
  Condition condition{.kind = kind, .job = JobId{*job}, .delay = std::chrono::minutes(*delay)};
  if (one_task) condition.task = static_cast<std::uint32_t>(*task);
  return condition;
}

Result<> parse_item(std::string_view item, std::vector<Condition>& conditions) {
  auto [word, targets] = cut(item, ':');
  if (!item.empty() && is_digit(item.front())) {
    word = "afterany";
    targets = item;
  }
  const auto* const known = std::ranges::find(kKinds, to_lower(cut(word, '(').first));
  if (known == kKinds.end()) return problem(fmt::format("{} is not a kind of dependency", in_quotes(word)));
  const auto kind = static_cast<DependencyKind>(known - kKinds.begin());
  if (kind == DependencyKind::kSingleton) {
    if (targets) return problem("singleton takes no job id");
    conditions.push_back({.kind = kind});
    return {};
  }
  if (targets.value_or("").empty()) return problem(fmt::format("{} names no job", in_quotes(item)));
  for (const std::string_view target : split(*targets, ':')) {
    MUSTER_ASSIGN(const Condition condition, parse_condition(kind, target));
    conditions.push_back(condition);
  }
  return {};
}

}  // namespace

Verdict Dependencies::verdict() const {
  const auto some = [&](Verdict wanted) { return std::ranges::count(conditions, wanted, &Condition::verdict) > 0; };
  if (conditions.empty() || (any && some(Verdict::kFulfilled))) return Verdict::kFulfilled;
  if (!any && some(Verdict::kFailed)) return Verdict::kFailed;
  if (some(Verdict::kUnfulfilled)) return Verdict::kUnfulfilled;
  return any ? Verdict::kFailed : Verdict::kFulfilled;
}

Result<Dependencies> parse_dependencies(std::string_view text) {
  Dependencies dependencies{.any = text.contains('?')};
  if (text.empty() || text == "0") return dependencies;
  if (dependencies.any && text.contains(',')) return problem("',' (all) and '?' (any) cannot be mixed");
  // Each job comes with at most two separators, so this bounds the work before it is done.
  const auto separators = std::ranges::count_if(text, [](char c) { return c == ':' || c == ',' || c == '?'; });
  if (std::cmp_greater(separators, 2 * limits::kDependencies)) return too_many();
  for (std::string_view item : split(text, dependencies.any ? '?' : ',')) {
    item = trim(item);
    // "afterok:1,2" is a common way to write "afterok:1:2".
    if (!dependencies.conditions.empty() && !item.empty() && is_digit(item.front()) &&
        dependencies.conditions.back().kind != DependencyKind::kSingleton) {
      MUSTER_ASSIGN(const Condition condition, parse_condition(dependencies.conditions.back().kind, item));
      dependencies.conditions.push_back(condition);
    } else {
      MUSTER_TRY(parse_item(item, dependencies.conditions));
    }
  }
  if (dependencies.conditions.size() > limits::kDependencies) return too_many();
  return dependencies;
}

std::string format_dependencies(const Dependencies& dependencies) {
  if (dependencies.verdict() == Verdict::kFulfilled) return {};
  std::vector<std::string> items;
  for (const Condition& condition : dependencies.conditions) {
    const std::size_t kind = std::to_underlying(condition.kind);
    if (condition.verdict == Verdict::kFulfilled || kind >= kKinds.size()) continue;
    std::string item(kKinds.at(kind));
    if (condition.kind != DependencyKind::kSingleton) item += fmt::format(":{}", condition.job);
    if (condition.task) item += fmt::format("_{}", *condition.task);
    if (condition.whole_array) item += "_*";
    if (condition.delay > Seconds{0}) item += fmt::format("+{}", condition.delay.count() / 60);
    items.push_back(item + (condition.verdict == Verdict::kFailed ? "(failed)" : "(unfulfilled)"));
  }
  return join(items, dependencies.any ? "?" : ",");
}

}  // namespace muster
