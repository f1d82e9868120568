// Hostlists and array indices: whatever is accepted stays within the limits, and is read back from its own text.
#include <cstdint>
#include <cstdlib>

#include "base/hostlist.h"
#include "base/index_set.h"
#include "base/limits.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace muster;
  const std::string text(data, data + size);
  if (const auto names = expand_hostlist(text)) {
    if (names->size() > limits::kHostlistNames || expand_hostlist(compress_hostlist(*names)).value() != *names) {
      std::abort();
    }
  }
  if (const auto set = IndexSet::parse(text)) {
    if (!set->valid() || IndexSet::parse(set->text()).value() != *set) std::abort();
  }
  return 0;
}
