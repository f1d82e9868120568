#include "modules/listing/index.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "modules/facts.h"
#include "modules/listing/index_file.h"

namespace muster::modules::listing {
namespace {

constexpr std::int64_t kNoticeableNanoseconds = 1'000'000'000;

std::uint64_t digest_of_variable(const Environment& environment, std::string_view name) {
  const std::optional<std::string_view> value = environment.get(name);
  return value ? std::hash<std::string_view>{}(*value) : 0;
}

Summary summarise(Facts facts) {
  Summary summary;
  for (const std::string& line : facts.whatis) summary.whatis.append(line) += '\0';
  summary.extensions = std::move(facts.extensions);
  summary.module_paths = std::move(facts.module_paths);
  for (const Property& property : facts.properties) {
    for (const std::string_view value : split(property.value, ':')) summary.properties.emplace_back(value);
  }
  return summary;
}

bool inputs_are_unchanged(const IndexEntry& entry, const Environment& environment) {
  const auto same_file = [](const FileRead& file) { return stamp_of(file.path) == file.stamp; };
  const auto same_variable = [&](const VariableRead& variable) {
    return digest_of_variable(environment, variable.name) == variable.digest;
  };
  return std::ranges::all_of(entry.files, same_file) && std::ranges::all_of(entry.variables, same_variable);
}

std::uint64_t key_for(std::string_view file, Stamp stamp) {
  return std::hash<std::string_view>{}(file) ^ std::to_underlying(stamp);
}

// Runs the modulefile. The entry has no key if it must not be trusted later.
IndexEntry read_entry(Context& context, const Module& module) {
  const std::int64_t start = nanoseconds_now();
  Facts so_far;
  Result<Facts> facts = read_facts(module, context.environment(), context.catalogue(), ReadAs::kSpider, &so_far);
  if (!facts) {
    // The cause may pass, as a slow file server does, so it is tried each time. That is worth a word if it is slow.
    if (nanoseconds_now() - start > kNoticeableNanoseconds) context.warn(describe(facts.error()));
    return {.summary = summarise(std::move(so_far))};
  }
  IndexEntry entry;
  if (const auto stamp = settled_stamp_of(module.file, start)) entry.key = key_for(module.file, *stamp);
  for (const std::string& path : facts->files_read) {
    const std::optional<Stamp> stamp = settled_stamp_of(path, start);
    if (!stamp) entry.key = 0;
    entry.files.push_back({path, stamp.value_or(Stamp{})});
  }
  for (const std::string& name : facts->variables_read) {
    entry.variables.push_back({name, digest_of_variable(context.environment(), name)});
  }
  entry.summary = summarise(*std::move(facts));
  return entry;
}

}  // namespace

std::vector<Summary> summaries_in(Context& context, const IndexedFolder& folder) {
  if (folder.modules().empty()) return {};
  const StoredEntries stored = folder.ignores_index() ? StoredEntries("") : folder.index().read_entries();
  const std::vector<Stamp> stamps = folder.stamps();
  std::vector<Summary> summaries;
  summaries.reserve(stamps.size());
  std::vector<std::uint64_t> reused;
  std::vector<IndexEntry> to_store;
  for (const Module& module : folder.modules()) {
    Result<IndexEntry> known = stored.find(key_for(module.file, stamps[summaries.size()]));
    if (known && inputs_are_unchanged(*known, context.environment())) {
      reused.push_back(known->key);
      summaries.push_back(std::move(known->summary));
    } else {
      IndexEntry fresh = read_entry(context, module);
      summaries.push_back(fresh.summary);
      if (fresh.key != 0) to_store.push_back(std::move(fresh));
    }
  }
  if (!to_store.empty() || reused.size() != stored.size()) {
    for (const std::uint64_t key : reused) to_store.push_back(*stored.find(key));
    folder.index().write(std::move(to_store));
  }
  return summaries;
}

}  // namespace muster::modules::listing
