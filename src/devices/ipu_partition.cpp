#include "devices/ipu_partition.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/saved_text.h"
#include "base/text.h"

namespace muster::devices {
namespace {

constexpr std::uint64_t kMostIpus = 256;
constexpr std::string_view kPartitionKey = "IPUOF_VIPU_API_PARTITION_ID";

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(to_lower(text), [&](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || punctuation.contains(c);
  });
}

std::string_view unquoted(std::string_view value) {
  const bool has_quotes = value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return has_quotes ? value.substr(1, value.size() - 2) : value;
}

Result<> apply(std::string_view key, std::string_view value, IpuPartition& partition) {
  if (key == "IPUS") {
    partition.ipus = static_cast<std::uint32_t>(parse_unsigned(value, kMostIpus).value_or(0));
    if (partition.ipus > 0) return {};
    return fail(Errc::kBadValue, in_quotes(value) + " is not a count of IPUs", fmt::format("give 1 to {}", kMostIpus));
  }
  if ((key == "TYPE" || key == kPartitionKey) && !is_word(value, "._-"))
    return fail(Errc::kBadValue, in_quotes(value) + " is not a name", "use letters, digits, '.', '_' and '-'");
  if (key == "TYPE") {
    partition.type = to_lower(value);
    return {};
  }
  if (!key.starts_with("IPUOF_") || !is_word(key, "_"))
    return fail(Errc::kBadValue, "unknown name " + in_quotes(key), "use IPUS, TYPE and names that start with IPUOF_");
  if (value.empty() || printable(value) != value)
    return fail(Errc::kBadValue, fmt::format("{} has no usable value", key), "give it plain text");
  if (key == kPartitionKey) partition.name = value;
  partition.variables.push_back(fmt::format("{}={}", key, value));
  return {};
}

}  // namespace

Result<IpuPartition> parse_ipu_partition(std::string bytes) {
  const std::string text = clean_saved_text(std::move(bytes)).text;
  IpuPartition partition;
  std::set<std::string_view> seen;
  std::size_t number = 0;
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string where = fmt::format("line {}", ++number);
    std::string_view line = trim(cut(whole_line, '#').first);
    if (line.empty()) continue;
    if (line.starts_with("export ")) line.remove_prefix(std::string_view("export ").size());
    const auto [key, value] = cut(line, '=');
    if (!value) return fail(Errc::kBadValue, where + " has no '='", "write NAME=value");
    if (!seen.insert(trim(key)).second)
      return fail(Errc::kBadValue, fmt::format("{} sets {} again", where, in_quotes(trim(key))),
                  "a host has one partition");
    if (Result<> applied = apply(trim(key), unquoted(trim(*value)), partition); !applied)
      return fail_within(where, std::move(applied).error());
  }
  for (const std::string_view needed :
       {std::string_view("IPUOF_VIPU_API_HOST"), kPartitionKey, std::string_view("IPUS")}) {
    if (!seen.contains(needed)) return fail(Errc::kBadValue, fmt::format("{} is not set", needed), "add a line for it");
  }
  return partition;
}

}  // namespace muster::devices
