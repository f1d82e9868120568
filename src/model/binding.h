#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/fields.h"
#include "base/result.h"

// Which of a step's CPUs and GPUs each of its tasks is to use.
namespace muster {

struct Numbers {
  std::vector<std::uint32_t> values;
  bool operator==(const Numbers&) const = default;
  MUSTER_FIELDS(values)
};

enum class CpuUnit : std::uint8_t { kNone, kThread, kCore, kSocket, kNumaNode };

struct CpuBinding {
  CpuUnit unit{};
  bool by_rank{};               // A host's nth task gets the nth unit.
  std::vector<Numbers> listed;  // The kernel's numbers of the units, for each task of a host, over and over.
  bool verbose{};
  MUSTER_FIELDS(unit, by_rank, listed, verbose)
};

struct GpuBinding {
  enum class Kind : std::uint8_t { kDefault, kNone, kClosest, kListed, kSingle, kPerTask };
  Kind kind{};
  std::uint32_t count{};        // Tasks for each GPU with kSingle; GPUs for each task with kPerTask.
  std::vector<Numbers> listed;  // Places among the step's GPUs on a host, for each task, over and over.
  bool verbose{};
  MUSTER_FIELDS(kind, count, listed, verbose)
};

[[nodiscard]] Result<CpuBinding> parse_cpu_binding(std::string_view text);
[[nodiscard]] Result<GpuBinding> parse_gpu_binding(std::string_view text);

}  // namespace muster
