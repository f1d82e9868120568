#include "modules/listing/index.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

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
  summary.whatis = std::move(facts.whatis);
  summary.help = std::move(facts.help);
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

// Runs the modulefile. The entry has no stamp if it must not be trusted later.
IndexEntry read_entry(Context& context, const Module& module, const char* file) {
  IndexEntry entry;
  entry.file = file;
  const std::int64_t start = nanoseconds_now();
  Facts so_far;
  Result<Facts> facts = read_facts(module, context.environment(), context.catalogue(), ReadAs::kSpider, &so_far);
  if (!facts) {
    // The cause may pass, as a slow file server does, so it is tried each time. That is worth a word if it is slow.
    entry.summary = summarise(std::move(so_far));
    entry.summary.fault = describe(facts.error());
    if (nanoseconds_now() - start > kNoticeableNanoseconds) context.warn(entry.summary.fault);
    return entry;
  }
  const Stamp stamp = stamp_of(module.file);
  bool settled = is_settled(stamp, start);
  for (const std::string& path : facts->files_read) {
    entry.files.push_back({path, stamp_of(path)});
    settled = settled && is_settled(entry.files.back().stamp, start);
  }
  for (const std::string& name : facts->variables_read) {
    entry.variables.push_back({name, digest_of_variable(context.environment(), name)});
  }
  if (settled) entry.stamp = stamp;
  entry.summary = summarise(*std::move(facts));
  return entry;
}

bool is_worth_keeping(const IndexEntry& entry) { return entry.stamp != Stamp{}; }

// The stored entries, by file. They are usually asked for in the order they were stored.
class StoredEntries {
 public:
  explicit StoredEntries(std::vector<IndexEntry> entries) : entries_(std::move(entries)) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  [[nodiscard]] IndexEntry* find(std::string_view file) {
    if (next_ < entries_.size() && entries_[next_].file == file) return &entries_[next_++];
    if (places_.empty()) {
      for (std::size_t place = next_; place < entries_.size(); ++place) places_.emplace(entries_[place].file, place);
    }
    const auto found = places_.find(std::string(file));
    if (found == places_.end()) return nullptr;
    next_ = found->second + 1;
    return &entries_[found->second];
  }

 private:
  std::vector<IndexEntry> entries_;
  std::unordered_map<std::string, std::size_t> places_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<Summary> summaries_in(Context& context, const IndexedFolder& folder) {
  if (folder.modules().empty()) return {};
  StoredEntries stored(folder.ignores_index() ? std::vector<IndexEntry>() : folder.index().read_entries());
  const std::vector<Stamp> stamps = folder.stamps();

  std::vector<IndexEntry> entries;
  entries.reserve(stamps.size());
  std::size_t reused = 0;
  for (const Module& module : folder.modules()) {
    const char* file = folder.file_of(module);
    IndexEntry* known = stored.find(file);
    if (known && known->stamp == stamps[entries.size()] && inputs_are_unchanged(*known, context.environment())) {
      entries.push_back(std::move(*known));
      ++reused;
    } else {
      entries.push_back(read_entry(context, module, file));
    }
  }

  if (reused != stored.size() || reused != static_cast<std::size_t>(std::ranges::count_if(entries, is_worth_keeping))) {
    std::vector<IndexEntry> kept;
    std::ranges::copy_if(entries, std::back_inserter(kept), is_worth_keeping);
    folder.index().write(std::move(kept));
  }
  std::vector<Summary> summaries;
  summaries.reserve(entries.size());
  for (IndexEntry& entry : entries) summaries.push_back(std::move(entry.summary));
  return summaries;
}

}  // namespace muster::modules::listing
