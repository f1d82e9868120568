#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"
#include "modules/module.h"

namespace muster::modules {

// The folders of MODULEPATH, in order, without repeats or trailing slashes.
[[nodiscard]] std::vector<std::string> module_roots(const Environment& environment);

// What a walk through one MODULEPATH folder finds.
struct Scan {
  std::vector<Module> modules;          // In the order of modules_in().
  std::vector<std::string> rc_folders;  // Those with rc files.
  std::vector<std::string> consulted;   // The folders and files that, while they are unchanged, give the same scan.
};

// Which modules exist, and which one a name means. It reads folders and rc files when first needed and remembers them,
// so one load looks only at the folders it names. It never runs a modulefile.
class Catalogue {
 public:
  // Takes MODULEPATH, the site's and user's rc files and the LMOD_* settings from `environment`.
  explicit Catalogue(const Environment& environment);
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;
  ~Catalogue();

  // The folders that names are looked up in. Changing them is cheap.
  [[nodiscard]] const std::vector<std::string>& roots() const;
  void set_roots(std::vector<std::string> roots);

  // What `module load` would load: through aliases, partial versions and defaults.
  [[nodiscard]] std::optional<Module> find(const Request& request);

  // The same full name in a later root, for inherit().
  [[nodiscard]] std::optional<Module> find_after(const Module& module);

  // Every version of one name, hidden ones too, lowest first. Of equal versions, that of the first root comes last.
  [[nodiscard]] std::vector<Module> versions_of(std::string_view name);

  // Everything in one folder, which need not be among the roots: by name, then lowest version first.
  [[nodiscard]] const std::vector<Module>& modules_in(const std::string& root);

  // For an index: a walk that uses nothing remembered, and a way to spare modules_in() its own.
  [[nodiscard]] Scan scan(const std::string& root) const;
  void adopt(const std::string& root, Scan scan);

  // The name that an alias or symbolic version stands for; any other name is returned as it is.
  [[nodiscard]] std::string resolve_alias(std::string_view name);

  // Aliases (module_alias) and symbolic versions (module_version), to their targets. Both read every root.
  [[nodiscard]] ByName<std::string> aliases();
  [[nodiscard]] ByName<std::string> symbolic_versions();

  // By a leading dot or by an rc file.
  [[nodiscard]] bool is_hidden(const Module& module);

  // The message of the rule that forbids loading it, if there is one.
  [[nodiscard]] std::optional<std::string> why_forbidden(const Module& module);

  // Names or full names that `name` may be a mistake for, best first. It reads every root.
  [[nodiscard]] std::vector<std::string> near_matches(std::string_view name);

  // Errc::kNotFound, with the near matches as the remedy.
  [[nodiscard]] Error unknown(const Request& request);

  // Faults in the rc files read since the last call, each with its file and line.
  [[nodiscard]] std::vector<std::string> take_warnings();

 private:
  class Lookup;
  std::unique_ptr<Lookup> lookup_;
};

}  // namespace muster::modules
