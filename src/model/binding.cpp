#include "model/binding.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/option_values.h"

namespace muster {
namespace {

constexpr std::uint32_t kMostNumbered = 8192;  // The CPUs that Linux can be built for.

// The words that say how much to tell, and the rest, which may have commas of its own.
std::string take_verbosity(std::string_view text, bool& verbose) {
  std::vector<std::string> rest;
  for (const std::string_view word : split(text, ',')) {
    if (all_among(word, "v,verbose,q,quiet")) {
      verbose = all_among(word, "v,verbose");
    } else {
      rest.emplace_back(word);
    }
  }
  return join(rest, ",");
}

std::optional<std::uint32_t> number_in_base(std::string_view digits, int base) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  return error == std::errc() && end == digits.end() && number < kMostNumbered ? std::optional(number) : std::nullopt;
}

std::optional<Numbers> one_of_a_list(std::string_view text, bool is_mask) {
  const bool has_prefix = text.starts_with("0x");
  if (has_prefix) text.remove_prefix(2);
  if (!is_mask) {
    const std::optional<std::uint32_t> number = number_in_base(text, has_prefix ? 16 : 10);
    return number ? std::optional(Numbers{{*number}}) : std::nullopt;
  }
  Numbers bits;
  for (std::uint32_t first = 0; !text.empty(); text.remove_suffix(1), first += 4) {
    const std::optional<std::uint32_t> digit = number_in_base(text.substr(text.size() - 1), 16);
    if (!digit || first >= kMostNumbered) return std::nullopt;
    for (std::uint32_t bit = 0; bit < 4; ++bit) {
      if ((*digit >> bit & 1U) != 0) bits.values.push_back(first + bit);
    }
  }
  return bits.values.empty() ? std::nullopt : std::optional(bits);
}

// "0,1*3" or "0x3,0xc"
Result<std::vector<Numbers>> parse_listed(std::string_view text, bool are_masks) {
  const auto unreadable_part = [&](std::string_view part) {
    return fail(
        Errc::kBadValue, "cannot read " + in_quotes(part),
        are_masks ? "give a hexadecimal mask for each task, as in 0x3,0xc" : "give a number for each task, as in 0,2");
  };
  std::vector<Numbers> listed;
  for (const std::string_view part : split(text, ',')) {
    const auto [value, times] = cut(part, '*');
    const std::optional<Numbers> numbers = one_of_a_list(value, are_masks);
    const auto count = parse_unsigned(times.value_or("1"), limits::kTasksPerHost - listed.size());
    if (!numbers || count.value_or(0) == 0) return unreadable_part(part);
    listed.insert(listed.end(), *count, *numbers);
  }
  if (listed.empty()) return unreadable_part(text);
  return listed;
}

}  // namespace

Result<CpuBinding> parse_cpu_binding(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, CpuUnit>>({
      {"none,no", CpuUnit::kNone},
      {"threads,thread,rank,map_cpu,mapcpu,mask_cpu,maskcpu", CpuUnit::kThread},
      {"cores,core", CpuUnit::kCore},
      {"sockets,socket", CpuUnit::kSocket},
      {"ldoms,ldom,rank_ldom,map_ldom,mask_ldom", CpuUnit::kNumaNode},
  });
  CpuBinding binding;
  std::string rest = take_verbosity(to_lower(text), binding.verbose);
  if (rest.empty()) return binding;
  std::ranges::replace(rest, '=', ':');
  const auto [type, list] = cut(rest, ':');
  const auto* unit = std::ranges::find_if(kUnits, [&](const auto& entry) { return all_among(type, entry.first); });
  if (unit == kUnits.end() || type.contains(',') || list.has_value() != type.starts_with("ma")) {
    return fail(Errc::kBadValue, "cannot read " + in_quotes(text),
                "use none, threads, cores, sockets, ldoms, rank, map_cpu:LIST or mask_cpu:LIST");
  }
  binding.unit = unit->second;
  binding.by_rank = type.starts_with("rank");
  if (list) {
    MUSTER_ASSIGN(binding.listed, parse_listed(*list, type.starts_with("mask")));
  }
  return binding;
}

Result<GpuBinding> parse_gpu_binding(std::string_view text) {
  using Kind = GpuBinding::Kind;
  GpuBinding binding;
  const std::string rest = take_verbosity(to_lower(text), binding.verbose);
  const auto [type, value] = cut(rest, ':');
  const auto count = parse_unsigned(value.value_or(""), limits::kCount);
  if (rest == "none" || rest == "closest") {
    binding.kind = rest == "none" ? Kind::kNone : Kind::kClosest;
  } else if ((type == "single" || type == "per_task") && count > 0) {
    binding.kind = type == "single" ? Kind::kSingle : Kind::kPerTask;
    binding.count = static_cast<std::uint32_t>(*count);
  } else if ((type == "map_gpu" || type == "mask_gpu") && value) {
    binding.kind = Kind::kListed;
    MUSTER_ASSIGN(binding.listed, parse_listed(*value, type == "mask_gpu"));
  } else if (!rest.empty()) {
    return fail(Errc::kBadValue, "cannot read " + in_quotes(text),
                "use none, closest, single:TASKS, per_task:GPUS, map_gpu:LIST or mask_gpu:LIST");
  }
  return binding;
}

}  // namespace muster
