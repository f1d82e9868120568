#pragma once

#include <memory>
#include <span>
#include <vector>

#include "solver/problem.h"

namespace CaDiCaL {  // NOLINT(readability-identifier-naming): the library's own name.
class Solver;
}

namespace muster::solver {

// A variable, or with a minus sign its opposite.
using Literal = int;

// CaDiCaL, asked many questions about one growing set of clauses.
class Sat {
 public:
  // Makes the variables from 1 to `variables`.
  explicit Sat(std::size_t variables);
  Sat(const Sat&) = delete;
  Sat& operator=(const Sat&) = delete;
  ~Sat();

  [[nodiscard]] Literal new_variable() { return ++variables_; }

  // From now on, at least one of these is true.
  void require(const std::vector<Literal>& clause);

  [[nodiscard]] bool possible(std::span<const Literal> assumptions);

  // After possible() has said no: whether its proof used this assumption.
  [[nodiscard]] bool blames(Literal assumption);

 private:
  std::unique_ptr<CaDiCaL::Solver> solver_;
  Literal variables_;
};

// A problem's binding facts as clauses. Each applies only while its switch is true.
class Encoding : public Sat {
 public:
  explicit Encoding(const Problem& problem);

  [[nodiscard]] static Literal member(UnitId unit) { return static_cast<Literal>(unit + 1); }
  [[nodiscard]] Literal switch_of(FactId fact) const { return member(units_ + fact); }

  // Whether some set keeps all of these facts.
  [[nodiscard]] bool consistent(std::span<const FactId> facts);

 private:
  void encode(const Fact& fact, Literal on);
  void encode_only_one(const Fact& fact, Literal on);

  std::size_t units_;
};

}  // namespace muster::solver
