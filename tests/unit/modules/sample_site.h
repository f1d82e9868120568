#pragma once

#include <fstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/text.h"
#include "modules/catalogue.h"
#include "modules/session.h"
#include "support/scratch_folder.h"

namespace muster::test {

// A folder of modulefiles, and a session that starts when it is first asked for.
class SampleSite : public testing::Test {
 public:
  void put(const std::string& name, const std::string& text = "") const {
    ASSERT_TRUE(make_folders(parent_of(root + '/' + name), 0700));
    std::ofstream(root + '/' + name) << text;
  }

  modules::Catalogue& catalogue() {
    if (!catalogue_) catalogue_.emplace(modules::Environment(variables));
    return *catalogue_;
  }

  modules::Session& session() {
    if (!session_) session_.emplace(modules::Environment(variables), modules::State{}, modules::Shell{}, catalogue());
    return *session_;
  }

  // "" if all load; otherwise the first error's cause, with "TREE" for the folder.
  std::string load(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const Result<> done = session().load({name}); !done) return without_root(done.error().cause);
    }
    return "";
  }

  std::string loaded() {
    std::vector<std::string> names;
    for (const modules::Loaded& each : session().modules()) {
      if (each.is_active()) names.push_back(each.module.full_name());
    }
    return join(names, " ");
  }

  std::string value(const std::string& name) {
    return std::string(session().environment().get(name).value_or("unset"));
  }

  std::string without_root(std::string text) const {
    for (std::size_t at = 0; (at = text.find(root)) != std::string::npos;) text.replace(at, root.size(), "TREE");
    return text;
  }

  ScratchFolder folder;
  std::string root = folder / "tree";
  modules::ByName<std::string> variables{{"MODULEPATH", root}, {"HOME", folder.path()}, {"PATH", "/usr/bin:/bin"}};

 private:
  std::optional<modules::Catalogue> catalogue_;
  std::optional<modules::Session> session_;
};

}  // namespace muster::test
