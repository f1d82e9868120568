#pragma once

#include "wire/messages.h"

// Which requests can be made twice without harm.
namespace muster::wire {

template <class... Kinds>
[[nodiscard]] bool is_one_of(const RequestBody& request) {
  return (std::holds_alternative<Kinds>(request) || ...);
}

// Whether it changes nothing, and so can be answered at once from what is committed.
[[nodiscard]] bool is_query(const RequestBody& request);

// Whether a new leader may be given it, when the old one may or may not have carried it out.
[[nodiscard]] bool is_repeatable(const RequestBody& request);

}  // namespace muster::wire
