#pragma once

#include <cstdint>

namespace muster::store {

// Counts the commits that have been left to another thread.
enum class Mark : std::uint64_t {};

// How far a lagging view is behind.
struct Progress {
  Mark committed{};
  Mark in_view{};
  bool is_stuck{};  // The store has refused the rest. A read of the store itself tries again, and can say why.
};

}  // namespace muster::store
