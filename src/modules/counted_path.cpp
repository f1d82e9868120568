#include "modules/counted_path.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.h"

namespace muster::modules {
namespace {

bool is_tidy(std::string_view path) {
  return path.size() < 2 || !(path.ends_with('/') || path.ends_with("/.") || path.starts_with("./") ||
                              path.contains("//") || path.contains("/./"));
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view delimiter) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(delimiter); end != std::string_view::npos; end = text.find(delimiter)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.push_back(text);
  return parts;
}

// Only lists of folders are tidied.
std::string entry_from(std::string_view part, std::string_view delimiter) {
  return delimiter == ":" ? tidy_entry(part) : std::string(part);
}

}  // namespace

CountedPath::CountedPath(std::optional<std::string_view> value, std::string delimiter, PathCounts& counts,
                         Repeats repeats)
    : delimiter_(std::move(delimiter)) {
  if (value.value_or("").empty()) return;
  ByName<int> seen;
  for (const std::string_view part : split_at(*value, delimiter_)) {
    std::string entry = entry_from(part, delimiter_);
    const bool may_repeat = repeats == Repeats::kDuplicate || entry.empty();
    if (may_repeat || ++seen[entry] == 1) entries_.push_back(std::move(entry));
  }
  if (repeats == Repeats::kDuplicate) return;
  std::erase_if(counts, [&](const auto& count) { return !seen.contains(count.first); });
  for (const auto& [entry, times] : seen) {
    if (times > 1) counts.try_emplace(entry, PathCount{.holders = times});
  }
}

void CountedPath::change(const PathChange& change, PathCounts& counts) {
  std::vector<std::string_view> parts = split_at(change.entries, delimiter_);
  if (change.edit == PathEdit::kPrepend) std::ranges::reverse(parts);
  // Two empty entries mean more than one: ";;" in LUA_PATH stands for the usual folders.
  const bool repeats_empty = std::ranges::count(parts, "") > 1;
  for (const std::string_view part : parts) {
    const std::string entry = entry_from(part, delimiter_);
    if (change.edit == PathEdit::kPrepend || change.edit == PathEdit::kAppend) {
      PathChange addition = change;
      if (entry.empty() && repeats_empty) addition.repeats = Repeats::kDuplicate;
      add(entry, addition, counts);
    } else {
      release(entry, change, counts);
    }
    if (const auto count = counts.find(entry); count != counts.end() && count->second == PathCount{}) {
      counts.erase(count);
    }
  }
  order_by_priority(counts);
}

void CountedPath::add(const std::string& entry, const PathChange& change, PathCounts& counts) {
  const bool first = change.edit == PathEdit::kPrepend;
  if (change.priority != 0) counts[entry].priority = first ? change.priority : -change.priority;
  if (const auto old = std::ranges::find(entries_, entry);
      old != entries_.end() && change.repeats != Repeats::kDuplicate) {
    ++counts[entry].holders;
    if (change.repeats == Repeats::kStay) return;
    entries_.erase(old);
  }
  entries_.insert(first ? entries_.begin() : entries_.end(), entry);
}

void CountedPath::release(const std::string& entry, const PathChange& change, PathCounts& counts) {
  if (const auto count = counts.find(entry); count != counts.end()) {
    if (change.edit != PathEdit::kRemove && --count->second.holders > 0) return;
    counts.erase(count);
  }
  if (change.edit == PathEdit::kReleaseFirst) {
    if (const auto found = std::ranges::find(entries_, entry); found != entries_.end()) entries_.erase(found);
  } else if (change.edit == PathEdit::kReleaseLast) {
    const auto found = std::ranges::find(entries_ | std::views::reverse, entry);
    if (found != entries_.rend()) entries_.erase(std::next(found).base());
  } else {
    std::erase(entries_, entry);
  }
}

void CountedPath::order_by_priority(const PathCounts& counts) {
  if (std::ranges::none_of(counts, [](const auto& count) { return count.second.priority != 0; })) return;
  std::ranges::stable_sort(entries_, std::greater{}, [&](const std::string& entry) {
    const auto count = counts.find(entry);
    return count == counts.end() ? 0 : count->second.priority;
  });
}

std::optional<std::string> CountedPath::value() const {
  if (entries_.empty()) return std::nullopt;
  return join(entries_, delimiter_);
}

std::string tidy_path(std::string_view path) {
  if (is_tidy(path)) return std::string(path);
  std::string tidy = path.starts_with('/') ? "/" : "";
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (!tidy.empty() && tidy.back() != '/') tidy += '/';
    tidy += part;
  }
  return tidy.empty() ? "." : tidy;
}

std::string tidy_entry(std::string_view entry) {
  if (entry.starts_with("//")) return std::string(entry);
  if (!trim(entry).empty()) entry = trim(entry);
  return tidy_path(entry) + (entry.ends_with("//") && !entry.ends_with("///") ? "//" : "");
}

std::string with_home(std::string_view paths, std::string_view home) {
  if (home.empty() || !paths.contains('~')) return std::string(paths);
  std::vector<std::string> entries;
  for (const std::string_view path : split_at(paths, ":")) {
    std::string& entry = entries.emplace_back(path);
    if (path == "~" || path.starts_with("~/")) entry.replace(0, 1, home);
  }
  return join(entries, ":");
}

}  // namespace muster::modules
