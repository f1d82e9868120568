#include "cli/admin/json.h"

#include "cli/admin/time_form.h"
#include "cli/common/command.h"

namespace muster::cli {
namespace {

bool& uses_rfc3339() {
  static bool uses = false;
  return uses;
}

}  // namespace

std::string format_json(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void print_json(const Json& json) { print(format_json(json) + "\n"); }

void use_rfc3339_times() { uses_rfc3339() = true; }

std::string as_rfc3339(std::string time) { return time.size() > 2 ? time.insert(time.size() - 2, ":") : time; }

std::string json_time(TimePoint time) {
  std::string text = format_time(time, "%Y-%m-%dT%H:%M:%S%z");
  return uses_rfc3339() ? as_rfc3339(std::move(text)) : text;
}

Json to_json(const Hardware& hardware) {
  Json nodes = Json::array();
  for (const NumaNode& node : hardware.numa_nodes)
    nodes.push_back({{"cpus", node.cpus}, {"memory_mib", node.memory.value}});
  return {{"cpus", count_of(hardware.cpus)},
          {"memory_mib", hardware.memory.value},
          {"sockets", hardware.sockets},
          {"cores", hardware.cores},
          {"numa_nodes", nodes}};
}

}  // namespace muster::cli
