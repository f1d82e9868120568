#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "modules/advice/reader.h"
#include "solver/rules.h"

namespace muster::modules {

// The modules that a name may mean.
struct Meaning {
  std::string name;               // Their name, if they share one.
  std::vector<Module> modules{};  // Newest first.
  std::optional<Module> plain{};  // The one that `module load` takes.
  bool pinned = false;            // Whether some versions are left out.
};

// Looks for modules in MODULEPATH and in the folders that modules add to it.
class Finder {
 public:
  Finder(const Session& session, Reader& reader, const solver::Rules& rules);

  [[nodiscard]] const Meaning& meaning_of(const Request& request);

  // A name, a version or a range, as a user types it. If no module is called so, the rules' other names count.
  [[nodiscard]] Result<Meaning> meaning_of_typed(const std::string& text);

  // By the rules' names. This lists every folder.
  [[nodiscard]] const std::vector<Module>& modules_matching(const solver::Pattern& pattern);

  // Those that can be loaded without naming them exactly, newest first.
  [[nodiscard]] std::vector<Module> versions_of(const std::string& name);

  // Takes note of the folders that the module adds to MODULEPATH.
  void follow(const Module& module);

  // Follows every modulefile that looks as if it might add a folder. False if none does that was not followed before.
  bool explore();

  // The known modules that add this one's folder, newest first; none if it is in MODULEPATH regardless.
  [[nodiscard]] std::vector<Module> openers_of(const Module& module) const;

  // The known modules that put a folder with the same name and version in front of this one's.
  [[nodiscard]] std::vector<Module> hiders_of(const Module& module);

  // Grows with each folder or opener that is found, which may change any earlier answer.
  [[nodiscard]] std::size_t discoveries() const { return discoveries_; }

 private:
  [[nodiscard]] bool is_standing(const std::string& root) const;
  [[nodiscard]] bool is_offered(const Module& module);
  [[nodiscard]] std::vector<const Module*> way_to(std::string root) const;
  [[nodiscard]] bool is_open_before(const std::string& outer, const std::string& inner) const;
  [[nodiscard]] std::string lineage_of(const std::string& root) const;
  [[nodiscard]] Meaning look_up(const Request& request);
  [[nodiscard]] std::vector<Module> every_version_of(const std::string& name);

  Reader& reader_;
  Catalogue& catalogue_;
  const solver::Rules& rules_;
  std::vector<std::string> standing_;
  ByName<std::vector<Module>> openers_;
  std::set<std::string> appended_;  // The opened folders that go to the end of MODULEPATH.
  ByName<Meaning> meanings_;
  ByName<std::vector<Module>> matches_;
  std::size_t discoveries_ = 0;
};

}  // namespace muster::modules
