#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "modules/facts.h"
#include "modules/session.h"

namespace muster::modules {

// Reads each modulefile once, without side effects.
class Reader {
 public:
  explicit Reader(const Session& session) : environment_(session.environment()), catalogue_(session.catalogue()) {}

  // The reference lasts as long as the reader.
  [[nodiscard]] const Result<Facts>& facts_of(const Module& module);

  // Whether the modulefile keeps to this edge in such company. One that asks isloaded() may not.
  [[nodiscard]] bool insists_on(const Edge& edge, const Module& module, std::span<const Module> company);

  // From now on, later modulefiles see the variables that this one sets.
  void take_variables_of(const Facts& facts);

  [[nodiscard]] Catalogue& catalogue() const { return catalogue_; }

 private:
  [[nodiscard]] bool borrow_variables(const Facts& so_far);

  Environment environment_;
  Catalogue& catalogue_;
  ByName<Result<Facts>> by_file_;
};

// Whether the modulefile loads the edge's target itself.
[[nodiscard]] bool brings_in(Relation relation);

// Whether it does so by depends_on(), which takes any version that is loaded and is counted.
[[nodiscard]] bool is_counted(Relation relation);

// The folders of MODULEPATH that no loaded module has put there.
[[nodiscard]] std::vector<std::string> standing_roots(const Session& session);

}  // namespace muster::modules
