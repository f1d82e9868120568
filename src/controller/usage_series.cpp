#include "controller/usage_series.h"

#include <algorithm>
#include <cmath>

#include "base/hostlist.h"

namespace muster::controller {
namespace {

// After a longer silence, a sample says nothing of the time before: that stays a gap.
constexpr Seconds kLongestSpan{15};

// The same mean, weighing as it would over `part` of the `whole` time.
Mean part_of(const Mean& mean, Milliseconds part, Milliseconds whole) {
  Mean less;
  if (const auto value = mean.exact()) less.add(*value, mean.span() * part.count() / whole.count());
  return less;
}

// On a GPU that it shares, only what its own processes hold.
std::optional<Mebibytes> memory_on(const DeviceShare& held, const DeviceReading& reading, AttemptKey attempt) {
  if (held.amount >= kWhole) return reading.memory_used;
  std::optional<Mebibytes> sum;
  for (const DeviceProcess& process : reading.processes) {
    if (process.attempt == attempt && process.memory) sum = sum.value_or(Mebibytes{}) + *process.memory;
  }
  return sum;
}

std::optional<Mebibytes> capacity_of(const HostDevices* found, const std::string& id) {
  if (found == nullptr) return std::nullopt;
  const auto record = std::ranges::find_if(found->records, [&](const DeviceRecord& one) { return one.info.id == id; });
  return record == found->records.end() ? std::nullopt : record->info.memory;
}

}  // namespace

UsageSeries::UsageSeries(const Job& job, const JobUsage& stored, std::size_t most_points)
    : attempt_(job.key()),
      start_(job.start_time.value_or(job.submit_time)),
      end_(start_),
      host_count_(std::ssize(job.allocation)),
      most_points_(most_points),
      peak_host_memory_(stored.peak_host_memory) {
  for (const DeviceUsage& device : stored.devices) {
    DeviceState& state = hosts_[device.host].devices.emplace_back(device);
    if (device.mean_load) state.load.add(static_cast<double>(device.mean_load->value), device.measured);
  }
  for (const UsagePoint& point : stored.points) {
    Figures figures{.memory = point.memory, .device_memory = point.device_memory};
    if (point.cpu_load) figures.cpu_load.add(static_cast<double>(point.cpu_load->value), point.span * host_count_);
    if (point.device_load_percent)
      figures.device_load.add(*point.device_load_percent, point.span * std::ssize(stored.devices));
    spread(figures, point.start, point.start + point.span);
  }
  if (stored.points.empty()) return;
  for (const HostShare& share : job.allocation) hosts_[share.host].sampled = end_;
}

void UsageSeries::add(const HostShare& share, const Sample& sample, const HostDevices* found) {
  HostState& host = hosts_[share.host];
  const TimePoint from = std::max(host.sampled.value_or(start_), sample.time - kLongestSpan);
  if (sample.time <= from) return;
  host.sampled = sample.time;
  Figures figures;
  add_steps(host, sample, sample.time - from, figures);
  for (const DeviceShare& held : share.devices) {
    const auto reading = std::ranges::find(sample.devices, held.id, &DeviceReading::id);
    if (held.kind == kRdma || reading == sample.devices.end()) continue;
    auto device = std::ranges::find_if(host.devices, [&](const DeviceState& one) { return one.usage.id == held.id; });
    if (device == host.devices.end()) {
      host.devices.reserve(share.devices.size());
      device =
          host.devices.insert(host.devices.end(), {.usage = {.host = share.host, .id = held.id, .index = held.index}});
    }
    if (!device->usage.memory) device->usage.memory = capacity_of(found, held.id);
    add_device(*device, held, *reading, sample.time - from, figures);
  }
  spread(figures, from, sample.time);
}

void UsageSeries::add_steps(HostState& host, const Sample& sample, Milliseconds span, Figures& figures) {
  std::optional<Milli> load;
  std::optional<std::uint64_t> kib;
  for (const StepReading& step : sample.steps) {
    if (step.attempt != attempt_) continue;
    if (step.cpu_load) load = load.value_or(Milli{}) + *step.cpu_load;
    kib = kib.value_or(0) + step.memory_kib;
  }
  if (load) figures.cpu_load.add(static_cast<double>(load->value) * static_cast<double>(host_count_), span);
  if (!kib) return;
  const Mebibytes memory{static_cast<std::int64_t>((*kib + 1023) / 1024)};
  memory_ += memory - std::exchange(host.memory, memory);
  figures.memory = memory_;
  peak_host_memory_ = std::max(peak_host_memory_, std::optional(memory));
}

void UsageSeries::add_device(DeviceState& device, const DeviceShare& held, const DeviceReading& reading,
                             Milliseconds span, Figures& figures) {
  if (reading.load_percent) {
    device.load.add(static_cast<double>(*reading.load_percent * kWhole.value) / 100, span);
    figures.device_load.add(*reading.load_percent, span);
  }
  const std::optional<Mebibytes> memory = memory_on(held, reading, attempt_);
  device.usage.peak_memory = std::max(device.usage.peak_memory, memory);
  figures.device_memory = std::max(figures.device_memory, memory);
}

void UsageSeries::spread(const Figures& figures, TimePoint from, TimePoint to) {
  if (from < start_ || to <= from) return;
  end_ = std::max(end_, to);
  while (end_ - start_ > width_ * static_cast<std::int64_t>(most_points_)) widen();
  // Left to itself, the vector would take up to twice the room.
  const auto count = static_cast<std::size_t>((end_ - start_ - Milliseconds{1}) / width_) + 1;
  if (count > points_.capacity()) points_.reserve(std::min(count + (count / 4), most_points_));
  points_.resize(count);
  for (TimePoint time = from; time < to;) {
    const std::int64_t place = (time - start_) / width_;
    const Milliseconds part = std::min(to, start_ + width_ * (place + 1)) - time;
    Figures piece = figures;
    piece.cpu_load = part_of(figures.cpu_load, part, to - from);
    piece.device_load = part_of(figures.device_load, part, to - from);
    points_[place].merge(piece);
    time += part;
  }
}

void UsageSeries::widen() {
  std::vector<Point> wider((points_.size() + 1) / 2);
  for (std::size_t place = 0; place < points_.size(); ++place) wider[place / 2].merge(points_[place].figures());
  points_ = std::move(wider);
  width_ *= 2;
}

void UsageSeries::Point::merge(const Figures& more) {
  const auto merge_mean = [](const Mean& other, float& value, float& milliseconds) {
    Mean both = other;
    both.add(value, Milliseconds{std::llround(milliseconds)});
    value = static_cast<float>(both.exact().value_or(0));
    milliseconds = static_cast<float>(both.span().count());
  };
  const auto merge_peak = [](std::optional<Mebibytes> other, std::int32_t& peak) {
    if (other) peak = static_cast<std::int32_t>(std::clamp<std::int64_t>(other->value, peak, INT32_MAX));
  };
  merge_mean(more.cpu_load, cpu_load_, cpu_milliseconds_);
  merge_mean(more.device_load, device_load_, device_milliseconds_);
  merge_peak(more.memory, memory_);
  merge_peak(more.device_memory, device_memory_);
}

UsageSeries::Figures UsageSeries::Point::figures() const {
  Figures figures;
  figures.cpu_load.add(cpu_load_, Milliseconds{std::llround(cpu_milliseconds_)});
  figures.device_load.add(device_load_, Milliseconds{std::llround(device_milliseconds_)});
  if (memory_ >= 0) figures.memory = Mebibytes{memory_};
  if (device_memory_ >= 0) figures.device_memory = Mebibytes{device_memory_};
  return figures;
}

JobUsage UsageSeries::usage() const {
  JobUsage usage{.attempt = attempt_, .peak_host_memory = peak_host_memory_};
  usage.points.reserve(points_.size());
  TimePoint time = start_;
  for (const Point& kept : points_) {
    const Figures figures = kept.figures();
    const UsagePoint point{.start = time,
                           .span = std::min(width_, end_ - time),
                           .cpu_load = figures.cpu_load.value<Milli>(),
                           .memory = figures.memory,
                           .device_load_percent = figures.device_load.value<std::uint32_t>(),
                           .device_memory = figures.device_memory};
    if (point.cpu_load || point.memory || point.device_load_percent || point.device_memory)
      usage.points.push_back(point);
    time += width_;
  }
  for (const auto& [name, host] : hosts_) {
    for (const DeviceState& device : host.devices) {
      DeviceUsage& listed = usage.devices.emplace_back(device.usage);
      listed.measured = device.load.span();
      listed.mean_load = device.load.value<Milli>();
    }
  }
  std::ranges::sort(usage.devices, [](const DeviceUsage& a, const DeviceUsage& b) {
    return a.host == b.host ? a.index < b.index : host_name_less(a.host, b.host);
  });
  return usage;
}

}  // namespace muster::controller
