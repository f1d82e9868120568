#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/mean.h"
#include "model/telemetry.h"

namespace muster::controller {

// Makes one attempt's JobUsage from its hosts' samples. Its points start a second wide, and are merged in pairs
// whenever there would be too many.
class UsageSeries {
 public:
  static constexpr std::size_t kMostPoints = 120;

  // Goes on from `stored`, which may be empty.
  UsageSeries(const Job& job, const JobUsage& stored, std::size_t most_points = kMostPoints);

  // The sample stands for the time since that host's last. `found` may be null.
  void add(const HostShare& share, const Sample& sample, const HostDevices* found);

  [[nodiscard]] JobUsage usage() const;

 private:
  struct Figures {
    Mean cpu_load;  // Of each host's, times the number of hosts: so one that has yet to report makes no dip.
    Mean device_load;
    std::optional<Mebibytes> memory;
    std::optional<Mebibytes> device_memory;
  };
  // Figures in a third of the room, since each running job has many.
  class Point {
   public:
    void merge(const Figures& more);
    [[nodiscard]] Figures figures() const;

   private:
    float cpu_load_{};
    float cpu_milliseconds_{};
    float device_load_{};
    float device_milliseconds_{};
    std::int32_t memory_ = -1;  // Negative if absent.
    std::int32_t device_memory_ = -1;
  };
  struct DeviceState {
    DeviceUsage usage;
    Mean load;
  };
  struct HostState {
    std::optional<TimePoint> sampled;
    Mebibytes memory;
    std::vector<DeviceState> devices;
  };

  void add_steps(HostState& host, const Sample& sample, Milliseconds span, Figures& figures);
  void add_device(DeviceState& device, const DeviceShare& held, const DeviceReading& reading, Milliseconds span,
                  Figures& figures);
  void spread(const Figures& figures, TimePoint from, TimePoint to);
  void widen();

  AttemptKey attempt_;
  TimePoint start_;
  TimePoint end_;  // Of what has been measured.
  std::int64_t host_count_;
  std::size_t most_points_;
  Milliseconds width_{1000};
  std::vector<Point> points_;
  std::map<std::string, HostState> hosts_;
  Mebibytes memory_;  // The hosts' latest, together.
  std::optional<Mebibytes> peak_host_memory_;
};

}  // namespace muster::controller
