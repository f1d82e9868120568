#pragma once

#include <string>
#include <string_view>

#include "modules/session.h"

namespace muster::modules {

// Leave to put another module in place of one that a modulefile loads.
struct Waiver {
  std::string holder;  // "gcccuda/2019a"
  std::string other;   // "CUDA/10.0.130", or "CUDA" for any version.

  [[nodiscard]] static Waiver parse(std::string_view text);
  [[nodiscard]] std::string text() const { return holder + ':' + other; }
  bool operator==(const Waiver&) const = default;
};

// Whether, by one of the session's waivers, a loaded module stands in for the one that `holder` asks for.
[[nodiscard]] bool is_waived(const Session& session, const Module& holder, const Request& request);

}  // namespace muster::modules
