#include "cli/admin/json.h"

#include "cli/common/command.h"

namespace muster::cli {

std::string format_json(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void print_json(const Json& json) { print(format_json(json) + "\n"); }

// RFC 3339, which wants a colon in the offset.
std::string json_time(TimePoint time) {
  std::string text = format_time(time, "%Y-%m-%dT%H:%M:%S%z");
  return text.size() > 2 ? text.insert(text.size() - 2, ":") : text;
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
