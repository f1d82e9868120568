#include "cli/common/host_file.h"

#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"

namespace muster::cli {
namespace {

using Names = std::vector<std::string>;

Result<Names> each_once(Result<Names> names) {
  std::set<std::string> seen;
  if (names) std::erase_if(*names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

// Between the commas that are outside brackets.
std::vector<std::string_view> entries_of(std::string_view line) {
  std::vector<std::string_view> entries;
  std::size_t start = 0;
  bool in_brackets = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '[' || line[i] == ']') in_brackets = line[i] == '[';
    if (line[i] != ',' || in_brackets) continue;
    entries.push_back(line.substr(start, i - start));
    start = i + 1;
  }
  entries.push_back(line.substr(start));
  return entries;
}

enum class TaskCounts : bool { kDropped, kSpeltOut };

Result<Names> hosts_in_file(const std::string& path, TaskCounts counts) {
  MUSTER_ASSIGN(std::string bytes, read_file(path, limits::kScriptBytes));
  const CleanText clean = clean_saved_text(std::move(bytes));
  std::string hostlist;
  for (const std::string_view line : split(clean.text, '\n')) {
    for (const std::string_view entry : entries_of(trim(cut(line, '#').first))) {
      const auto [hosts, tasks] = cut(entry, '*');
      const auto times =
          tasks && counts == TaskCounts::kSpeltOut ? parse_unsigned(trim(*tasks), limits::kTasksPerHost) : 1;
      if (!times || hostlist.size() > limits::kScriptBytes) {
        return fail(Errc::kBadValue,
                    fmt::format("{} has too many tasks, or no count of them, at {}", in_quotes(path), in_quotes(entry)),
                    fmt::format("write HOST*TASKS, with up to {}", limits::kTasksPerHost));
      }
      for (std::uint64_t i = 0; i < *times && hostlist.size() <= limits::kScriptBytes; ++i)
        hostlist.append(hosts).append(",");
    }
  }
  MUSTER_ASSIGN(Names names, expand_hostlist(hostlist));
  if (names.empty()) {
    return fail(Errc::kBadValue, fmt::format("{} names no hosts", in_quotes(path)), "write one on each line");
  }
  return names;
}

}  // namespace

Result<Names> read_host_file(const std::string& path) { return each_once(hosts_in_file(path, TaskCounts::kDropped)); }

Result<Names> read_hosts(const std::string& text) {
  return text.contains('/') ? read_host_file(text) : each_once(expand_hostlist(text));
}

Result<Names> read_task_hosts(const std::string& text) {
  return text.contains('/') ? hosts_in_file(text, TaskCounts::kSpeltOut) : expand_hostlist(text);
}

}  // namespace muster::cli
