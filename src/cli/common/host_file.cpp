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

Result<std::vector<std::string>> distinct_hosts(std::string_view hostlist) {
  MUSTER_ASSIGN(std::vector<std::string> names, expand_hostlist(hostlist));
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

}  // namespace

Result<std::vector<std::string>> read_host_file(const std::string& path) {
  MUSTER_ASSIGN(std::string bytes, read_file(path, limits::kScriptBytes));
  const CleanText clean = clean_saved_text(std::move(bytes));
  std::string hostlist;
  for (const std::string_view line : split(clean.text, '\n')) {
    for (const std::string_view entry : split(trim(cut(line, '#').first), ',')) {
      hostlist.append(cut(entry, '*').first).append(",");
    }
  }
  MUSTER_ASSIGN(std::vector<std::string> names, distinct_hosts(hostlist));
  if (names.empty()) {
    return fail(Errc::kBadValue, fmt::format("{} names no hosts", in_quotes(path)), "write one on each line");
  }
  return names;
}

Result<std::vector<std::string>> read_hosts(const std::string& text) {
  return text.contains('/') ? read_host_file(text) : distinct_hosts(text);
}

}  // namespace muster::cli
