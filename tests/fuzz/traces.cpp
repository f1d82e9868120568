// Any bytes, as a trace of jobs or a list of pods or nodes.
#include <cstdint>

#include "sim/pods.h"
#include "sim/swf.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto file = muster::sim::decode_trace("trace", std::string(data, data + size));
  if (!file) return 0;
  (void)muster::sim::parse_swf(*file, std::nullopt);
  (void)muster::sim::parse_nodes(*file);
  (void)muster::sim::parse_pods(*file);
  return 0;
}
