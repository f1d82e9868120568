#include "admin/import/slurm_qos.h"

#include <algorithm>
#include <cmath>

#include "admin/import/slurm_keys.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/policy.h"

namespace muster::admin::importer {
namespace {

Result<std::int64_t> number_or_zero(const Setting* setting) {
  return setting != nullptr && !setting->value.empty() ? number_in(*setting, UINT32_MAX) : 0;
}

// Slurm gives the highest QOS all of PriorityWeightQOS. That keeps its proportion to the weight of fair share.
Result<> scale_priorities(std::vector<SlurmQos>& all, const Record& settings) {
  constexpr double kMostProportion = 20;
  MUSTER_ASSIGN(const std::int64_t weight, number_or_zero(settings.find("PriorityWeightQOS")));
  MUSTER_ASSIGN(const std::int64_t fair_share, number_or_zero(settings.find("PriorityWeightFairshare")));
  const double proportion = static_cast<double>(weight) / static_cast<double>(std::max<std::int64_t>(fair_share, 1));
  const double top = std::min(proportion, kMostProportion) * Scheduling{}.fair_share_weight;
  std::int64_t highest = 1;
  for (const SlurmQos& qos : all) highest = std::max(highest, qos.priority);
  for (SlurmQos& qos : all)
    qos.priority = std::llround(top * static_cast<double>(qos.priority) / static_cast<double>(highest));
  return {};
}

void mark_preemptible(const Record& record, bool by_qos, std::vector<SlurmQos>& all, Remarks& remarks) {
  const Setting* victims = record.find("Preempt");
  if (victims == nullptr) return;
  if (!by_qos) {
    remarks.add(*victims, Fate::kNotNeeded, "Slurm did not preempt by QOS either");
    return;
  }
  for (const std::string& victim : split_list(victims->value)) {
    const std::string name = qos_named(victim, *victims, all, remarks);
    std::ranges::find(all, name, &SlurmQos::name)->preemptible = true;
  }
  remarks.add(*victims, Fate::kChanged, "these are preemptible, so they give way to a job of any other QOS");
}

}  // namespace

Result<std::vector<SlurmQos>> read_qos(std::span<const Record> accounting, const Record& settings, Remarks& remarks) {
  std::vector<std::string_view> translated = limit_keys(Holder::kQos);
  translated.insert(translated.end(), {"QOS", "Description", "Priority", "Preempt"});
  std::vector<SlurmQos> all;
  std::vector<const Record*> records;
  for (const Record& record : accounting) {
    if (!record.head().is("QOS")) continue;
    SlurmQos qos{.name = allowed_name(to_lower(record.head().value), record.head(), remarks),
                 .description = description_in(record)};
    if (std::ranges::count(all, qos.name, &SlurmQos::name) > 0) {
      remarks.add(record.head(), Fate::kNotNeeded, "an earlier line describes this QOS");
      continue;
    }
    account_for(record, Section::kQos, translated, remarks);
    MUSTER_ASSIGN(qos.limits, read_limits(record, Holder::kQos, remarks));
    MUSTER_ASSIGN(qos.priority, number_or_zero(record.find("Priority")));
    if (qos.priority > 0)
      remarks.add(*record.find("Priority"), Fate::kChanged,
                  "it is scaled by PriorityWeightQOS, and is nothing without");
    all.push_back(std::move(qos));
    records.push_back(&record);
  }
  MUSTER_TRY(scale_priorities(all, settings));
  const Setting* type = settings.find("PreemptType");
  const bool by_qos = type != nullptr && to_lower(type->value).ends_with("qos");
  for (const Record* record : records) mark_preemptible(*record, by_qos, all, remarks);
  return all;
}

std::string qos_named(std::string_view name, const Setting& source, std::vector<SlurmQos>& known, Remarks& remarks) {
  std::string allowed = allowed_name(to_lower(name), source, remarks);
  if (std::ranges::count(known, allowed, &SlurmQos::name) > 0) return allowed;
  known.push_back({.name = allowed});
  remarks.warn(source, Fate::kChanged,
               "no file describes the QOS " + allowed +
                   ", so it has no limits; add --accounting with the output of `sacctmgr -P show qos`");
  return allowed;
}

std::string qos_toml(std::span<const SlurmQos> all, std::string_view default_name) {
  std::string text;
  for (const SlurmQos& qos : all) {
    TomlTable table("[[qos]]");
    table.set("name", toml_string(qos.name));
    if (!qos.description.empty()) table.set("description", toml_string(qos.description));
    if (qos.name == default_name) table.set("default", "true");
    if (qos.priority != 0) table.set("priority", std::to_string(qos.priority));
    if (qos.preemptible) table.set("preemptible", "true");
    if (qos.limits.max_time != kUnlimited) table.set("max_time", toml_span(qos.limits.max_time));
    qos.limits.write(table);
    text += table.text();
  }
  return text;
}

std::string description_in(const Record& record) {
  const Setting* description = record.find("Description", "Descr");
  if (description == nullptr || equals_ignoring_case(description->value, record.head().value)) return {};
  return printable(description->value.substr(0, limits::kLabelBytes / 4));  // An escape takes four bytes.
}

}  // namespace muster::admin::importer
