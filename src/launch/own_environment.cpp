#include "launch/own_environment.h"

#include <unistd.h>

#include <string>
#include <vector>

namespace muster::launch {

Environment own_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return Environment(entries);
}

}  // namespace muster::launch
