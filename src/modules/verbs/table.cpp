#include "modules/verbs/table.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace muster::modules {
namespace {

// In the order of the usage text.
constexpr std::array<Verb, 0> kVerbs{};

}  // namespace

std::span<const Verb> all_verbs() { return kVerbs; }

const Verb* find_verb(std::string_view name) {
  for (const Verb& verb : kVerbs) {
    const auto others = split(verb.other_names, ' ');
    if (verb.name == name || std::ranges::find(others, name) != others.end()) return &verb;
  }
  return nullptr;
}

}  // namespace muster::modules
