#include "sim/swf.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/in_words.h"
#include "base/limits.h"

namespace muster::sim {
namespace {

constexpr auto kColumns = std::to_array<std::string_view>(
    {"job number", "submit time", "wait time", "run time", "processors allocated", "CPU time", "memory used",
     "processors requested", "time requested", "memory requested", "status", "user", "group", "program", "queue",
     "partition", "preceding job", "think time"});
enum Column : std::size_t {
  kSubmit = 1,
  kRunTime = 3,
  kAllocated = 4,
  kRequested = 7,
  kTimeLimit = 8,
  kUser = 11,
  kGroup = 12,
};
using Record = std::array<double, kColumns.size()>;

constexpr Seconds kLongest = std::chrono::days(limits::kDays);
constexpr std::string_view kBlanks = " \t";

std::unexpected<Error> bad_field(std::size_t column, std::string_view text, std::string_view fault) {
  return fail(Errc::kBadValue,
              fmt::format("field {} ({}) is {}, which is {}", column + 1, kColumns.at(column), in_quotes(text), fault),
              "mend the line, or put a ; before it; -1 stands for unknown");
}

Result<double> parse_field(std::size_t column, std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value))
    return bad_field(column, text, "not a number");
  const bool is_time = column == kSubmit || column == kRunTime || column == kTimeLimit;
  const bool is_count = column == kAllocated || column == kRequested || column == kUser || column == kGroup;
  if (is_count && value != std::floor(value)) return bad_field(column, text, "not a whole number");
  if ((is_time && value > static_cast<double>(kLongest.count())) || (is_count && value > INT32_MAX))
    return bad_field(column, text, "too large");
  if (column == kSubmit && value < 0 && value != -1) return bad_field(column, text, "negative");
  return value;
}

Result<Record> parse_record(std::string_view line) {
  std::array<std::string_view, kColumns.size()> fields;
  std::size_t count = 0;
  for (; !line.empty(); ++count) {
    const std::string_view field = line.substr(0, line.find_first_of(kBlanks));
    if (count < fields.size()) fields.at(count) = field;
    line = trim(line.substr(field.size()));
  }
  if (count != fields.size()) {
    return fail(
        Errc::kBadValue, fmt::format("it has {}, not {}", counted(count, "field"), fields.size()),
        "a job in the Standard Workload Format is 18 numbers with blanks between them; a comment starts with ;");
  }
  Record record{};
  for (std::size_t column = 0; column < fields.size(); ++column) {
    MUSTER_ASSIGN(record.at(column), parse_field(column, fields.at(column)));
  }
  return record;
}

Milliseconds span_of(double seconds) { return Milliseconds(std::llround(seconds * 1000)); }
std::uint32_t id_of(double number) { return static_cast<std::uint32_t>(std::max(number, 0.0)); }

class Reader {
 public:
  Result<> take(std::string_view line) {
    if (line.starts_with(';')) {
      take_comment(line.substr(1));
      return {};
    }
    MUSTER_ASSIGN(const Record record, parse_record(line));
    take_job(record);
    return {};
  }

  Result<SwfTrace> finish(const std::string& name, std::optional<std::uint32_t> given) {
    const auto processors = static_cast<std::uint32_t>(given.value_or(most_processors_));
    std::vector<TraceJob>& jobs = workload_.jobs;
    if (jobs.empty() && workload_.left_out == 0)
      return fail(Errc::kBadValue, name + " has no jobs", "give a trace in the Standard Workload Format");
    if (processors == 0)
      return fail(Errc::kBadValue, name + " has no MaxProcs in its header",
                  "give the machine's size with --processors");
    workload_.left_out +=
        std::erase_if(jobs, [&](const TraceJob& job) { return job.spec->resources->cpus_per_task > processors; });
    if (jobs.empty()) {
      return fail(Errc::kBadValue, fmt::format("none of the {} jobs in {} can be replayed", workload_.left_out, name),
                  fmt::format("a job needs a run time, a requested time and 1 to {} processors", processors));
    }
    std::ranges::stable_sort(jobs, {}, &TraceJob::arrival);
    for (TraceJob& job : jobs) job.arrival += origin_;
    workload_.look_up = [groups = std::move(groups_)](Uid uid) {
      Person person{.uid = uid, .name = fmt::format("user{}", uid)};
      if (const auto found = groups.find(uid); found != groups.end()) {
        for (const Gid gid : found->second) person.groups.push_back(fmt::format("group{}", gid));
      }
      return person;
    };
    return SwfTrace{.workload = std::move(workload_), .processors = processors};
  }

 private:
  void take_comment(std::string_view comment) {
    const auto [key, rest] = cut(comment, ':');
    const std::string_view value = trim(rest.value_or(""));
    if (trim(key) == "MaxProcs") most_processors_ = parse_unsigned(value, limits::kCount).value_or(0);
    if (trim(key) == "UnixStartTime") origin_ = Seconds(parse_unsigned(value, kLongest.count()).value_or(0));
  }

  void take_job(const Record& record) {
    const std::uint32_t size = id_of(record[kRequested] > 0 ? record[kRequested] : record[kAllocated]);
    if (size == 0 || record[kRunTime] <= 0 || record[kTimeLimit] <= 0 || record[kSubmit] < 0) {
      ++workload_.left_out;
      return;
    }
    std::shared_ptr<const JobSpec>& spec = specs_[size];
    if (!spec)
      spec = std::make_shared<const JobSpec>(JobSpec{.resources = Resources{.cpus_per_task = size}, .work_dir = "/"});
    workload_.jobs.push_back({.arrival = TimePoint(span_of(record[kSubmit])),
                              .run_time = span_of(std::min(record[kRunTime], record[kTimeLimit])),
                              .time_limit = Seconds(std::llround(std::ceil(record[kTimeLimit]))),
                              .uid = id_of(record[kUser]),
                              .gid = id_of(record[kGroup]),
                              .spec = spec});
    groups_[id_of(record[kUser])].insert(id_of(record[kGroup]));
  }

  Workload workload_;
  std::map<std::uint32_t, std::shared_ptr<const JobSpec>> specs_;  // By size.
  std::map<Uid, std::set<Gid>> groups_;
  std::uint64_t most_processors_ = 0;
  Seconds origin_{};
};

}  // namespace

Result<SwfTrace> parse_swf(const TraceFile& file, std::optional<std::uint32_t> processors) {
  Reader reader;
  MUSTER_TRY(file.for_each_line([&](std::string_view line) { return reader.take(line); }));
  return reader.finish(file.name, processors);
}

Config on_processors(Config site, std::uint32_t processors) {
  const HostConfig pool{.name = "pool", .cpus = whole(processors), .memory = {processors}};
  const auto usual = std::ranges::find_if(site.partitions, &PartitionConfig::is_default);
  PartitionConfig partition =
      usual != site.partitions.end() ? *usual : PartitionConfig{.name = "all", .is_default = true};
  partition.hosts = {pool.name};
  partition.policy.default_gpus = 0;
  site.hosts = {pool};
  site.partitions = {partition};
  site.settings.default_memory_per_cpu = {};
  return site;
}

}  // namespace muster::sim
