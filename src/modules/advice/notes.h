#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "modules/state.h"

// What the solver keeps in a session until the next purge.
namespace muster::modules {

inline constexpr const char* kWaiversNote = "waivers";  // Each as Waiver::text() gives it.
inline constexpr const char* kTargetsNote = "targets";  // From --for.
inline constexpr const char* kChosenNote = "chosen";    // Full names that the solver added unasked.

[[nodiscard]] inline std::vector<std::string> note_of(const State& state, std::string_view name) {
  const auto found = state.notes.find(name);
  return found == state.notes.end() ? std::vector<std::string>() : found->second;
}

inline void set_note(State& state, const std::string& name, std::vector<std::string> entries) {
  if (entries.empty()) {
    state.notes.erase(name);
  } else {
    state.notes[name] = std::move(entries);
  }
}

}  // namespace muster::modules
