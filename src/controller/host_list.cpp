#include "controller/host_list.h"

#include <algorithm>

#include "base/hostlist.h"
#include "cluster/members.h"

namespace muster::controller {

HostPage list_hosts(const cluster::Core& core, const Agents& agents, const PortChecks* ports, const ListHosts& query) {
  const std::size_t most = query.with_checkups ? 100 : 1000;
  std::vector<std::string> names =
      query.only.empty() ? host_names_after(core, query.after, most + 1) : std::vector<std::string>();
  if (core.find_member(query.only) != nullptr || core.inventory().index_of(query.only)) names = {query.only};
  auto name = query.after.empty() ? names.begin() : std::ranges::upper_bound(names, query.after, host_name_less);
  HostPage page;
  for (; name != names.end() && page.hosts.size() < most; ++name) {
    HostEntry& entry = page.hosts.emplace_back(HostEntry{.name = *name, .connected = agents.has(*name)});
    entry.checked = entry.connected;
    if (const Member* member = core.find_member(*name)) entry.member = *member;
    if (const Host* host = core.inventory().find_host(*name)) {
      entry.checked = entry.connected && !core.links().at(*name).unchecked;
      entry.status = host->status;
      entry.cpus = host->config.cpus;
      entry.memory = host->config.memory;
      entry.gpus = static_cast<std::uint32_t>(std::ranges::count(host->config.devices, kGpu, &Device::kind));
    }
    const auto checkup = core.checkups().find(*name);
    if (query.with_checkups && checkup != core.checkups().end()) entry.checkup = checkup->second;
    entry.port_problem = entry.member && entry.connected ? ports->problem_of(*name) : "";
    if (entry.checkup && !entry.port_problem.value_or("").empty()) {
      entry.checkup->checks.push_back(
          {.name = "port",
           .grade = Grade::kWarn,
           .found = *entry.port_problem,
           .remedy = "open that TCP port in the host's firewall, or correct the address in its member.toml"});
    }
  }
  page.more = name != names.end();
  return page;
}

}  // namespace muster::controller
