#include "model/option_values.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::uint64_t kLongestWarning = 65'535;

struct NamedLimit {
  std::string_view name;
  int resource;
};

constexpr auto kLimits = std::to_array<NamedLimit>({
    {"AS", RLIMIT_AS},
    {"CORE", RLIMIT_CORE},
    {"CPU", RLIMIT_CPU},
    {"DATA", RLIMIT_DATA},
    {"FSIZE", RLIMIT_FSIZE},
    {"MEMLOCK", RLIMIT_MEMLOCK},
    {"NOFILE", RLIMIT_NOFILE},
    {"NPROC", RLIMIT_NPROC},
    {"RSS", RLIMIT_RSS},
    {"STACK", RLIMIT_STACK},
});

std::unexpected<Error> unreadable(std::string_view text, std::string remedy) {
  return fail(Errc::kBadValue, fmt::format("cannot read {}", in_quotes(text)), std::move(remedy));
}

std::optional<std::uint32_t> parse_node_count(std::string_view text) {
  const std::uint32_t unit = text.ends_with('k') || text.ends_with('K') ? 1024 : 1;
  if (unit > 1) text.remove_suffix(1);
  const auto count = parse_unsigned(text, limits::kCount / unit);
  if (!count) return std::nullopt;
  return static_cast<std::uint32_t>(*count) * unit;
}

Result<TaskLayout> parse_plane(std::string_view text) {
  const auto size = parse_unsigned(cut(text, '=').second.value_or(""), limits::kCount);
  if (size.value_or(0) == 0) return unreadable(text, "give the plane's size, as in plane=2");
  return TaskLayout{.distribution = Distribution::kPlane, .plane_size = static_cast<std::uint32_t>(*size)};
}

}  // namespace

Result<NodeRange> parse_node_range(std::string_view text) {
  const auto [first, second] = cut(text, '-');
  const auto min = parse_node_count(first);
  const auto max = parse_node_count(second.value_or(first));
  if (!min || !max) {
    return fail(Errc::kBadValue, fmt::format("{} is not a valid node count", in_quotes(text)),
                fmt::format("give a number up to {}, or a range such as 2-4", limits::kCount));
  }
  if (*max < *min) {
    return fail(Errc::kBadValue, fmt::format("Maximum node count {} is less than minimum node count {}", *max, *min),
                fmt::format("write {}-{}", *max, *min));
  }
  return NodeRange{.min = *min, .max = *max};
}

Result<Warning> parse_warning(std::string_view text) {
  const auto [first, second] = cut(text, ':');
  const std::string targets = second ? to_upper(first) : "";
  const auto [name, lead] = cut(second.value_or(first), '@');
  const auto before = parse_unsigned(lead.value_or("60"), kLongestWarning);
  if (!before || targets.find_first_not_of("BR") != std::string::npos) {
    return unreadable(text, fmt::format("write one such as USR1@90 or B:TERM@30, with at most {} s", kLongestWarning));
  }
  MUSTER_ASSIGN(const int signal, parse_signal(name));
  return Warning{.signal = signal, .before = Seconds(*before), .batch_only = targets.contains('B')};
}

Result<TaskLayout> parse_distribution(std::string_view text) {
  constexpr std::string_view kRemedy = "use block, cyclic, plane=SIZE or arbitrary";
  const auto [levels, packing] = cut(text, ',');
  if (!packing && all_among(levels, "pack,nopack")) return TaskLayout{.packed = all_among(levels, "pack")};
  const auto [hosts, within] = cut(levels, ':');
  const auto known = [](std::string_view level) { return all_among(level, "*,block,cyclic,fcyclic"); };
  if (!std::ranges::all_of(split(within.value_or(""), ':'), known) ||
      (packing && !all_among(*packing, "pack,nopack"))) {
    return unreadable(text, std::string(kRemedy));
  }
  TaskLayout layout{.packed = packing && all_among(*packing, "pack")};
  const std::string sockets = to_lower(cut(within.value_or(""), ':').first);
  if (sockets == "block") layout.sockets = SocketOrder::kBlock;
  if (sockets == "cyclic") layout.sockets = SocketOrder::kCyclic;
  if (sockets == "fcyclic") layout.sockets = SocketOrder::kFullCyclic;
  if (equals_ignoring_case(hosts, "block")) layout.distribution = Distribution::kBlock;
  if (equals_ignoring_case(hosts, "cyclic")) layout.distribution = Distribution::kCyclic;
  if (equals_ignoring_case(hosts, "arbitrary")) layout.distribution = Distribution::kArbitrary;
  if (hosts == "*" || layout.distribution != Distribution::kDefault) return layout;
  if (equals_ignoring_case(cut(hosts, '=').first, "plane")) return parse_plane(hosts);
  return unreadable(text, std::string(kRemedy));
}

Result<OpenMode> parse_open_mode(std::string_view text) {
  if (all_among(text, "a,append")) return OpenMode::kAppend;
  if (all_among(text, "t,truncate")) return OpenMode::kTruncate;
  return unreadable(text, "use append or truncate");
}

Result<bool> parse_switch(std::string_view text) {
  if (text.empty() || all_among(text, "yes,y,on,true,set")) return true;
  if (all_among(text, "no,n,off,false")) return false;
  if (const auto number = parse_unsigned(text)) return *number != 0;
  return unreadable(text, "use yes or no");
}

Result<Seconds> parse_seconds(std::string_view text) {
  if (text.empty()) return Seconds{0};
  if (const auto count = parse_unsigned(text, limits::kCount)) return Seconds(*count);
  return unreadable(text, fmt::format("give a number of seconds up to {}", limits::kCount));
}

Result<std::int32_t> parse_nice(std::string_view text) {
  constexpr std::int32_t kUsual = 100;
  constexpr std::int64_t kMost = 2'147'483'645;
  if (text.empty()) return kUsual;
  const auto nice = parse_signed(text);
  if (!nice || *nice > kMost || *nice < -kMost) return unreadable(text, fmt::format("give a number up to {}", kMost));
  return static_cast<std::int32_t>(*nice);
}

Result<std::uint32_t> parse_priority(std::string_view text) {
  constexpr std::uint32_t kTop = 0xfffffffd;
  if (equals_ignoring_case(text, "top")) return kTop;
  if (const auto priority = parse_unsigned(text, kTop)) return static_cast<std::uint32_t>(*priority);
  return unreadable(text, "give a number, or TOP");
}

Result<std::vector<int>> parse_limit_names(std::string_view text) {
  std::vector<int> resources;
  if (equals_ignoring_case(text, "none")) return resources;
  if (text.empty() || equals_ignoring_case(text, "all")) {
    for (const NamedLimit& limit : kLimits) resources.push_back(limit.resource);
    return resources;
  }
  for (const std::string& given : split_list(to_upper(text))) {
    const std::string_view name = std::string_view(given).substr(given.starts_with("RLIMIT_") ? 7 : 0);
    const auto* const limit = std::ranges::find(kLimits, name, &NamedLimit::name);
    if (limit == kLimits.end()) {
      return fail(Errc::kBadValue, fmt::format("Bad rlimit name: {}", in_quotes(given)),
                  "use ALL, NONE, or names such as NOFILE,STACK,MEMLOCK");
    }
    resources.push_back(limit->resource);
  }
  return resources;
}

bool all_among(std::string_view list, std::string_view choices) {
  const std::vector<std::string_view> known = split(choices, ',');
  return !list.empty() && std::ranges::all_of(split(list, ','), [&](std::string_view part) {
    return std::ranges::any_of(known, [&](std::string_view choice) { return equals_ignoring_case(part, choice); });
  });
}

}  // namespace muster
