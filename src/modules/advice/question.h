#pragma once

#include <string>
#include <vector>

#include "modules/advice/surroundings.h"
#include "modules/advice/survey.h"

namespace muster::modules {

struct Question {
  std::vector<std::string> names;
  Surroundings surroundings;
  std::vector<Waiver> waivers{};
};

struct Posed {
  Survey survey;
  std::vector<solver::FactId> asked{};  // The requests that are the user's; the others hold sticky modules.
  std::vector<std::string> unknown{};   // Names of which there is no version at all.
};

// Puts a question to the solver. It reads only the modulefiles that the requests and the loaded modules lead to.
class Poser {
 public:
  Poser(const Session& session, const solver::Rules& rules)
      : session_(session), rules_(rules), reader_(session), finder_(session, reader_, rules) {}

  [[nodiscard]] Result<Posed> pose(const Question& question);

  // From now on also considers the whole hierarchy, and the versions that the requests leave out.
  void widen();

  [[nodiscard]] Reader& reader() { return reader_; }

 private:
  [[nodiscard]] Result<std::vector<Module>> reachable(const Question& question);
  [[nodiscard]] std::vector<Module> next_to(const Module& module);
  [[nodiscard]] std::vector<Module> stand_ins_for(const Loaded& loaded);
  [[nodiscard]] std::vector<std::string> all_targets(const Question& question) const;
  [[nodiscard]] Result<> add_requests(const Question& question, Posed& posed);
  [[nodiscard]] Result<> add_targets(const Question& question, Posed& posed) const;
  void add_keeps(Posed& posed);

  const Session& session_;
  const solver::Rules& rules_;
  Reader reader_;
  Finder finder_;
  bool is_wide_ = false;
};

// Whether the user, and not a module that is still there, loaded it.
[[nodiscard]] bool stands_alone(const Session& session, const Loaded& loaded);

}  // namespace muster::modules
