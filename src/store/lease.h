#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/result.h"
#include "base/time.h"

namespace muster::store {

// Numbers the leaders of a cluster. Each is above the last, and no less than the milliseconds since 1970 by the
// database's clock, so that it still grows after a move to a new database. Zero stands for a store that has no lease.
using Epoch = std::uint64_t;

// Who leads, and where the others reach it.
struct LeaseHolder {
  std::string name;
  std::vector<std::string> addresses;
  std::uint32_t port{};
  MUSTER_FIELDS(name, addresses, port)
};

struct Tenure {
  Epoch epoch{};
  LeaseHolder holder;
};

// The right to write to a store that several controllers share. It lapses when its term has passed by the database's
// clock, or as soon as the database sees its holder's connection close. A database that has restarted gives the holder
// a whole term to come back.
//
// It has a connection of its own, and may be used on another thread than the store, by one thread at a time. While
// the database is away its calls give Errc::kUnreachable.
class Lease {
 public:
  Lease() = default;
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  virtual ~Lease() = default;

  // None while it is held. On success, whatever earlier leaders were writing is committed or undone for good.
  [[nodiscard]] virtual Result<std::optional<Epoch>> try_take(const LeaseHolder& self, Milliseconds term) = 0;

  // False once another has taken it; one that has only lapsed is held again.
  [[nodiscard]] virtual Result<bool> renew(Epoch epoch, const LeaseHolder& self, Milliseconds term) = 0;

  // Lets another take it at once. Does nothing if another has.
  [[nodiscard]] virtual Result<> give_up(Epoch epoch) = 0;

  // None if it has lapsed or been given up.
  [[nodiscard]] virtual Result<std::optional<Tenure>> tenure() = 0;
};

// Whether a store refused a write because another controller has taken the lease.
[[nodiscard]] inline bool is_deposed(const Error& error) { return error.code == Errc::kDenied; }

}  // namespace muster::store
