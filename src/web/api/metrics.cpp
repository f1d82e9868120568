// Prometheus's text format. A reading that cannot be had is left out, and never given as zero.

#include <array>
#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/connection.h"
#include "cli/watch/live.h"
#include "web/api/call.h"
#include "web/api/values.h"

namespace muster::web::api {
namespace {

// A gauge's name, without "muster_", and its help.
struct Gauge {
  std::string_view name;
  std::string_view help;
};

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : printable(value)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

// Keeps each gauge's lines together, as the format requires.
class Exposition {
 public:
  void add(Gauge gauge, std::string_view labels, double value) {
    std::string& text = families_[gauge.name];
    if (text.empty()) text = fmt::format("# HELP muster_{0} {1}\n# TYPE muster_{0} gauge\n", gauge.name, gauge.help);
    text += labels.empty() ? fmt::format("muster_{} {}\n", gauge.name, value)
                           : fmt::format("muster_{}{{{}}} {}\n", gauge.name, labels, value);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

double as_bytes(Mebibytes amount) { return static_cast<double>(amount.value) * 1024 * 1024; }

void expose_device(Exposition& out, const std::string& host, const cli::LiveDevice& device) {
  const std::string labels = fmt::format("{},{},{},{}", host, label("index", std::to_string(*device.index)),
                                         label("kind", device.info.kind), label("type", device.info.type));
  const DeviceReading& now = device.reading;
  if (now.load_percent)
    out.add({"device_load_ratio", "How busy it is, from 0 to 1."}, labels, *now.load_percent / 100.0);
  if (device.info.memory) out.add({"device_memory_bytes", "Its memory."}, labels, as_bytes(*device.info.memory));
  if (now.memory_used) out.add({"device_memory_used_bytes", "Its memory in use."}, labels, as_bytes(*now.memory_used));
  if (now.celsius) out.add({"device_temperature_celsius", "Its temperature."}, labels, *now.celsius);
  if (now.milliwatts) out.add({"device_power_watts", "The power that it draws."}, labels, *now.milliwatts / 1000.0);
}

void expose_host(Exposition& out, const LiveHost& live) {
  const HostView& view = live.host;
  const std::string host = label("host", view.config.name);
  for (const std::string_view state : {"up", "drained", "down", "not responding"}) {
    out.add({"host_state", "1 for the state that the host is in."}, host + ',' + label("state", state),
            cli::state_of(live) == state ? 1 : 0);
  }
  out.add({"host_cpus", "CPUs that jobs may be given."}, host, as_number(view.config.cpus));
  out.add({"host_cpus_allocated", "CPUs that jobs hold."}, host, as_number(view.cpus_used));
  out.add({"host_memory_bytes", "Memory that jobs may be given."}, host, as_bytes(view.config.memory));
  out.add({"host_memory_allocated_bytes", "Memory that jobs hold."}, host, as_bytes(view.memory_used));
  const Sample sample = live.sample.value_or(Sample{});
  if (sample.cpu_load) out.add({"host_cpus_busy", "CPUs that are busy."}, host, as_number(*sample.cpu_load));
  if (sample.memory_used) out.add({"host_memory_used_bytes", "Memory in use."}, host, as_bytes(*sample.memory_used));
  for (const cli::LiveDevice& device : cli::devices_of(live)) {
    if (device.index) expose_device(out, host, device);
  }
}

void expose_stock(Exposition& out, const cli::Inventory& inventory) {
  for (const auto& [gres, stock] : inventory.types) {
    const auto [kind, type] = cut(gres, ':');
    for (const auto& [state, count] :
         {std::pair("free", stock.free), std::pair("held", stock.held),
          std::pair("out of service", stock.out_of_service), std::pair("unavailable", stock.unavailable)}) {
      out.add({"devices", "Devices in each state."},
              fmt::format("{},{},{}", label("kind", kind), label("type", type.value_or("")), label("state", state)),
              count);
    }
  }
  for (const auto& [user, holding] : inventory.users)
    out.add({"user_gpus", "Whole GPUs that a user's jobs hold."}, label("user", user), holding.devices.gpus);
}

Result<> expose_jobs(Exposition& out, wire::Client& client) {
  const std::vector states{JobState::kPending, JobState::kRunning, JobState::kSuspended, JobState::kCompleting};
  MUSTER_ASSIGN(const ClusterView cluster, client.call(DescribeCluster{.most_hosts = 0}));
  std::map<std::pair<std::string, JobState>, double> counts;
  for (const PartitionView& partition : cluster.partitions) {
    for (const JobState state : states) counts[{partition.config.name, state}] = 0;
  }
  MUSTER_TRY(cli::for_each_page(client, {.filter = {.states = states}}, [&](const JobPage& page) -> Result<> {
    for (const JobView& view : page.jobs) {
      const Job& job = view.job;
      counts[{std::string(cut(partition_text(job), ',').first), job.state}] += job.task_count();
    }
    return {};
  }));
  for (const auto& [key, count] : counts) {
    out.add({"jobs", "Unfinished jobs and array tasks. One that waits counts in the first partition that it names."},
            label("partition", key.first) + ',' + label("state", to_lower(name_of(key.second))), count);
  }
  return {};
}

Result<> send_metrics(Call& call) {
  MUSTER_ASSIGN(wire::Client* const client, call.controller());
  MUSTER_ASSIGN(const ControllerStatus status, client->call(Ping{}));
  MUSTER_ASSIGN(const bool with_samples, call.flag("samples"));
  MUSTER_ASSIGN(const LivePage live, cli::fetch_live(*client, {.with_samples = with_samples}));
  Exposition out;
  out.add({"info", "Always 1."}, label("cluster", status.cluster) + ',' + label("version", status.version), 1);
  out.add({"controller_start_time_seconds", "When the controller started, since 1970."}, "",
          std::chrono::duration<double>(status.started.time_since_epoch()).count());
  out.add({"accepting_jobs", "0 while the controller's disk is full."}, "", status.store_problem.empty() ? 1 : 0);
  MUSTER_TRY(expose_jobs(out, *client));
  expose_stock(out, cli::take_inventory(live));
  for (const LiveHost& host : live.hosts) expose_host(out, host);
  return call.exchange().reply(typed_response("text/plain; version=0.0.4; charset=utf-8", out.text()));
}

constexpr auto kMetricRoutes = std::to_array<Route>({{"GET", "/metrics", send_metrics, "samples"}});

}  // namespace

std::span<const Route> metric_routes() { return kMetricRoutes; }

}  // namespace muster::web::api
