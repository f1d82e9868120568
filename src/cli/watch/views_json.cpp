#include "cli/watch/views_json.h"

#include "base/system.h"
#include "cli/admin/json.h"
#include "cli/json_views.h"
#include "cli/watch/live_text.h"

namespace muster::cli {
namespace {

template <class Number>
Json known(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

double thousandths(std::int64_t count) { return static_cast<double>(count) / 1000; }
Json known(std::optional<Mebibytes> amount) { return amount ? Json(amount->value) : Json(); }
Json known(std::optional<Milli> amount) { return amount ? Json(thousandths(amount->value)) : Json(); }
Json known(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Range, class Convert>
Json list_of(const Range& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json problem_json(const VendorProblem& problem) {
  return {{"cause", problem.cause}, {"remedy", known(problem.remedy)}};
}

Json device_json(const LiveDevice& device, const LiveHost& host) {
  const DeviceInfo& info = device.info;
  const DeviceReading& now = device.reading;
  const auto holder_json = [](const Tenant* tenant) -> Json {
    return {{"id", tenant->display_id}, {"user", user_name(tenant->uid)}};
  };
  const auto process_json = [&](const DeviceProcess& process) -> Json {
    return {{"pid", process.pid},
            {"name", known(process.name)},
            {"user", process.uid ? Json(user_name(*process.uid)) : Json()},
            {"job", known(job_of(process, host))},
            {"memory_mib", known(process.memory)}};
  };
  return {{"index", known(device.index)},
          {"id", known(info.id)},
          {"kind", info.kind},
          {"type", known(info.type)},
          {"model", known(info.model)},
          {"serial", known(info.serial)},
          {"pci_address", known(info.pci_address)},
          {"link", known(now.link)},
          {"driver", known(info.driver)},
          {"compute_capability", known(info.capability)},
          {"state", name_of(device.state)},
          {"reason", known(device.reason)},
          {"shards", device.shards},
          {"free_shards", device.free_shards},
          {"load_percent", known(now.load_percent)},
          {"memory_mib", known(info.memory)},
          {"memory_used_mib", known(now.memory_used)},
          {"celsius", known(now.celsius)},
          {"watts", now.milliwatts ? Json(thousandths(*now.milliwatts)) : Json()},
          {"corrected_errors", known(now.corrected_errors)},
          {"uncorrected_errors", known(now.uncorrected_errors)},
          {"jobs", list_of(device.holders, holder_json)},
          {"processes", list_of(now.processes, process_json)}};
}

Json tenant_json(const Tenant& tenant, const LiveHost& host) {
  const TenantLoad load = load_of(tenant, host);
  return {{"id", tenant.display_id},
          {"name", tenant.name},
          {"user", user_name(tenant.uid)},
          {"started", json_time(tenant.start_time)},
          {"cpus", count_of(tenant.share.cpus)},
          {"cpus_busy", known(load.cpus)},
          {"memory_mib", tenant.share.memory.value},
          {"memory_used_mib", known(load.memory)},
          {"processes", known(load.processes)},
          {"devices", list_of(tenant.share.devices, [](const DeviceShare& share) { return share.index; })}};
}

Json stock_json(const std::pair<const std::string, Stock>& entry) {
  const auto& [type, stock] = entry;
  return {{"type", type},
          {"total", stock.total},
          {"free", stock.free},
          {"held", stock.held},
          {"out_of_service", stock.out_of_service},
          {"unavailable", stock.unavailable},
          {"shards", stock.shards},
          {"free_shards", stock.free_shards}};
}

Json host_stock_json(const HostStock& stock) {
  const auto fault_json = [](const LiveDevice& device) -> Json {
    return {{"index", known(device.index)}, {"id", known(device.info.id)}, {"reason", device.reason}};
  };
  return {{"name", stock.host->host.config.name},
          {"state", state_of(*stock.host)},
          {"reservation", known(stock.host->host.reservation)},
          {"maintenance", stock.host->host.maintenance},
          {"types", list_of(stock.types, stock_json)},
          {"out_of_service", list_of(stock.out_of_service, fault_json)},
          {"problems", list_of(stock.host->found.problems, problem_json)}};
}

Json holding_json(const std::pair<const std::string, Holding>& entry) {
  const auto& [user, holding] = entry;
  return {{"name", user},
          {"jobs", holding.jobs},
          {"gpus", holding.devices.gpus},
          {"ipus", holding.devices.ipus},
          {"shards", holding.devices.shards},
          {"types", holding.types}};
}

Json comparison_json(const Comparison& one) {
  const auto amount = [&](std::int64_t count) { return one.per_unit == 1 ? Json(count) : Json(thousandths(count)); };
  const bool measured = !one.used.empty();
  return {{"asked", one.asked ? amount(*one.asked) : Json()},
          {"least", measured ? amount(one.used.front()) : Json()},
          {"median", measured ? amount(one.median()) : Json()},
          {"most", measured ? amount(one.used.back()) : Json()},
          {"runs_measured", one.used.size()}};
}

Json point_json(const UsagePoint& point) {
  return {{"start", json_time(point.start)},
          {"seconds", thousandths(point.span.count())},
          {"cpus_busy", known(point.cpu_load)},
          {"memory_mib", known(point.memory)},
          {"device_load_percent", known(point.device_load_percent)},
          {"device_memory_mib", known(point.device_memory)}};
}

Json device_usage_json(const DeviceUsage& device) {
  return {{"host", device.host},
          {"index", device.index},
          {"id", known(device.id)},
          {"mean_load_percent", device.mean_load ? Json(thousandths(device.mean_load->value * 100)) : Json()},
          {"peak_memory_mib", known(device.peak_memory)},
          {"memory_mib", known(device.memory)}};
}

Json run_json(const Run& run) {
  return {{"id", display_id(run.job)},
          {"state", name_of(run.job.state)},
          {"hosts", hostlist_of(run.job.allocation)},
          {"elapsed_seconds", run.elapsed.count()},
          {"cpus_busy", known(run.mean_cpus)},
          {"peak_memory_mib", known(run.peak_memory)},
          {"peak_memory_is_certain", run.memory_is_certain},
          {"devices", list_of(run.usage.devices, device_usage_json)}};
}

}  // namespace

Json live_host_json(const LiveHost& host, const std::optional<JobRef>& job, TimePoint now) {
  const std::optional<Sample>& sample = host.sample;
  return {
      {"name", host.host.config.name},
      {"state", state_of(host)},
      {"reason", known(host.host.status.reason)},
      {"reservation", known(host.host.reservation)},
      {"maintenance", host.host.maintenance},
      {"sample_age_seconds", sample ? Json(thousandths((now - sample->time).count())) : Json()},
      {"cpus", count_of(host.host.config.cpus)},
      {"cpus_busy", sample ? known(sample->cpu_load) : Json()},
      {"memory_mib", host.host.config.memory.value},
      {"memory_used_mib", sample ? known(sample->memory_used) : Json()},
      {"problems", list_of(host.found.problems, problem_json)},
      {"devices", list_of(devices_in_view(host, job), [&](const auto& device) { return device_json(device, host); })},
      {"jobs", list_of(tenants_in_view(host, job), [&](const Tenant* tenant) { return tenant_json(*tenant, host); })}};
}

std::string top_json(const LivePage& page, const std::optional<JobRef>& job) {
  Json hosts = Json::array();
  for (const LiveHost& host : page.hosts) {
    if (!job || !tenants_in_view(host, job).empty()) hosts.push_back(live_host_json(host, job, page.now));
  }
  return format_json({{"time", json_time(page.now)}, {"hosts", hosts}}) + '\n';
}

std::string inventory_json(const Inventory& inventory) {
  const auto type_json = [](const std::pair<const std::string, Stock>& entry) {
    Json json = stock_json(entry);
    json["most_free_on_a_host"] = entry.second.most_free_on_a_host;
    return json;
  };
  const Json json{{"types", list_of(inventory.types, type_json)},
                  {"hosts", list_of(inventory.hosts, host_stock_json)},
                  {"users", list_of(inventory.users, holding_json)}};
  return format_json(json) + '\n';
}

std::string report_json(const JobReport& report) {
  Json json{{"id", report.id}, {"name", report.name}, {"user", user_name(report.uid)}, {"modules", report.modules}};
  for (const auto& [state, count] : report.states) json["states"][std::string(name_of(state))] = count;
  for (const Comparison& one : compare(report.runs)) json["resources"][std::string(one.key)] = comparison_json(one);
  json["runs"] = list_of(report.runs, run_json);
  json["load"] = report.is_array ? Json::array() : list_of(report.runs.front().usage.points, point_json);
  json["suggestion"] = {{"flags", report.suggestion.flags}, {"notes", report.suggestion.notes}};
  return format_json(json) + '\n';
}

}  // namespace muster::cli
