#include <fmt/core.h>

#include "modules/loading/loader.h"
#include "modules/sample_site.h"

namespace muster::modules {
namespace {

using testing::HasSubstr;
using Loading = test::SampleSite;

TEST_F(Loading, RemembersWhatPulledEachModuleIn) {
  put("a/1.lua", "depends_on('b')");
  put("b/1", "#%Module\nmodule load c");
  put("c/1.lua");
  ASSERT_EQ(load({"a"}), "");
  EXPECT_EQ(session().find_loaded({"c"})->pulled_by, "b/1");
  EXPECT_EQ(session().find_loaded({"b"})->pulled_by, "a/1");
  EXPECT_EQ(session().find_loaded({"a"})->pulled_by, "");
}

TEST_F(Loading, ALoopOfLoadsNamesEachFileAndLine) {
  put("a/1.lua", "\nload('b')");
  put("b/1", "#%Module\nif {1} {\n  module load a\n}");
  EXPECT_EQ(load({"a"}), "TREE/a/1.lua:2: TREE/b/1:3: modules load each other in a loop: a/1 -> b/1 -> a/1");
}

TEST_F(Loading, AChainMayBeDeeperThanLuasOwnStack) {
  for (int i = 0; i < 250; ++i) put(fmt::format("m{}/1.lua", i), fmt::format("depends_on('m{}')", i + 1));
  put("m250/1.lua");
  ASSERT_EQ(load({"m0"}), "");
  EXPECT_EQ(session().modules().size(), 251);
  ASSERT_TRUE(session().unload({"m0"}));
  EXPECT_EQ(loaded(), "");
}

TEST_F(Loading, AFileMayStandForAnotherVersionOfItsName) {
  put("a/stable.lua", "load('a/1')");
  put("a/1.lua", "setenv('A', '1')");
  ASSERT_EQ(load({"a/stable"}), "");
  EXPECT_EQ(loaded(), "a/1");
  ASSERT_TRUE(session().unload({"a"}));
  EXPECT_EQ(value("A"), "unset");
}

TEST_F(Loading, PcallCannotHideAFailedLoad) {
  put("a/1.lua", "pcall(load, 'b')\nsetenv('A', '1')");
  put("b/1.lua", "setenv('B', '1')\nerror('no')");
  EXPECT_EQ(load({"a"}), "TREE/a/1.lua:1: TREE/b/1.lua:2: no");
}

TEST_F(Loading, AFileThatDeclinesKeepsTheOldVersion) {
  put("a/1.lua", "setenv('A', '1')");
  put("a/2.lua", "setenv('A', '2') LmodBreak('not now')");
  put("a/3", "#%Module\nsetenv A 3\nbreak");
  put("a/4", "#%Module\nsetenv A 4\nexit");
  ASSERT_EQ(load({"a/1", "a/2", "a/3", "a/4"}), "");
  EXPECT_EQ(loaded(), "a/1");
  EXPECT_EQ(value("A"), "1");
  EXPECT_EQ(session().messages(), "not now\n");
}

TEST_F(Loading, UnloadingSeesTheVariablesThatLoadingSaw) {
  put("a/1.lua", "load('b') setenv('A', '/a') prepend_path('P', os.getenv('A') .. os.getenv('B'))");
  put("b/1.lua", "setenv('B', '/b')");
  ASSERT_EQ(load({"a"}), "");
  EXPECT_EQ(value("P"), "/a/b");
  ASSERT_TRUE(session().unload({"a"}));
  EXPECT_EQ(value("P"), "unset");
}

TEST_F(Loading, AFileThatFailsToUnloadTakesForce) {
  put("a/1.lua", "setenv('A', '1')\nif mode() == 'unload' then nonsense() end");
  ASSERT_EQ(load({"a"}), "");
  const Result<> refused = Session(session()).unload({"a"});
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().cause, HasSubstr("a/1.lua:2: "));
  ASSERT_TRUE(session().unload({"a"}, true));
  EXPECT_EQ(loaded() + value("A"), "unset");
}

TEST_F(Loading, AnAliasOrSymbolicVersionUnloads) {
  put("a/1.lua");
  put(".modulerc.lua", "module_alias('z', 'a/1') module_version('a/1', 'old')");
  for (const std::string name : {"z", "a/old"}) {
    ASSERT_EQ(load({"a/1"}), "");
    ASSERT_TRUE(session().unload({name}));
    EXPECT_EQ(loaded(), "") << name;
  }
}

TEST_F(Loading, DependsOnAnyHoldsOnlyTheOneItChose) {
  put("a/1.lua", "depends_on_any('absent', 'b', 'c')");
  put("b/1.lua");
  put("c/1.lua");
  put("d/1.lua", "depends_on('c')");
  ASSERT_EQ(load({"a", "d"}), "");
  EXPECT_EQ(loaded(), "b/1 a/1 c/1 d/1");
  ASSERT_TRUE(session().unload({"a"}));
  EXPECT_EQ(loaded(), "c/1 d/1");
}

TEST_F(Loading, AModuleMayAddAFolderThatShadowsIt) {
  put("a/1.lua", "prepend_path('MODULEPATH', os.getenv('HOME') .. '/more')");
  put("../more/a/1.lua");
  ASSERT_EQ(load({"a"}), "");
  EXPECT_EQ(loaded(), "a/1");
}

TEST_F(Loading, UpdateKeepsDependenciesCounted) {
  put("a/1.lua", "depends_on('b')");
  put("b/1.lua");
  put("b/2.lua");
  put("c/1.lua", "depends_on('b/1')");
  ASSERT_EQ(load({"c", "a"}), "");
  ASSERT_TRUE(session().unload({"c"}));
  ASSERT_TRUE(Loader(session()).reload_all());
  EXPECT_EQ(loaded(), "b/1 a/1");
  ASSERT_TRUE(session().unload({"a"}));
  EXPECT_EQ(loaded(), "");
}

TEST_F(Loading, NoTclFileSeesWhatAnotherDefined) {
  put("a/1", "#%Module\nset v 1; proc p {} {}; set env(OWN) 1; cd /");
  put("b/1", "#%Module\nproc setenv args {}; namespace eval n {}");
  put("c/1", "#%Module\nsetenv SEEN [info exists v][info procs p][info exists env(OWN)][namespace exists n][pwd]");
  ASSERT_EQ(load({"a", "c"}), "");
  EXPECT_EQ(value("SEEN"), "000" + *current_folder());
  ASSERT_EQ(load({"b", "c"}), "");
  EXPECT_EQ(value("SEEN"), "000" + *current_folder());
}

TEST_F(Loading, FilesWorkHoweverTheyWereSaved) {
  std::string wide = "\xff\xfe";
  for (const char c : std::string_view("#%Module\r\nsetenv W 1\r\n")) wide += std::string{c, '\0'};
  put("wide/1", wide);
  put("tcl/1", "\xef\xbb\xbf#%Module\r\nsetenv T \\\r\n 1\r\n");
  put("lua/1.lua", "\xef\xbb\xbfsetenv('L', [[1]])\r\n");
  ASSERT_EQ(load({"wide", "tcl", "lua"}), "");
  EXPECT_EQ(value("W") + value("T") + value("L"), "111");
}

TEST_F(Loading, ASitesOwnFunctionsWorkAndItsHooksAreNamed) {
  put("../site/SitePackage.lua", R"(require("strict") local frames = require("FrameStk"):singleton()
require("Hook").register("load", print)
sandbox_registration{site_root = function() return "/site/" .. myModuleName() end})");
  put("a/1.lua", "setenv('A', site_root())");
  variables["LMOD_PACKAGE_PATH"] = folder / "site";
  ASSERT_EQ(load({"a"}), "");
  EXPECT_EQ(value("A"), "/site/a");
  EXPECT_THAT(session().messages(), HasSubstr("these hooks are not run: load"));
}

TEST_F(Loading, TclKeepsCharactersBeyondSixteenBits) {
  put("a/1", "#%Module\nsetenv A [string range é😀x 0 end][exec printf 😀]");
  ASSERT_EQ(load({"a"}), "");
  EXPECT_EQ(value("A"), "é😀x😀");
}

TEST_F(Loading, GeneratedFilesCanTellThatLmodsCommandsAreThere) {
  put("a/1", "#%Module\nsetenv A [info exists ::env(LMOD_VERSION_MAJOR)]$ModuleTool");
  put("b/1.lua", "setenv('B', os.getenv('LMOD_VERSION_MAJOR'))");
  ASSERT_EQ(load({"a", "b"}), "");
  EXPECT_EQ(value("A") + value("B"), "1Lmod8");
}

TEST_F(Loading, RefusesWhatNoShellCouldTakeAsText) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"setenv('a;b', '1')", "cannot be the name of a variable"},
      {"prepend_path('1a', '/x')", "cannot be the name of a variable"},
      {"set_alias('a b', 'x')", "cannot be the name of an alias"},
      {"set_shell_function('$(x)', 'y', '')", "cannot be the name of an alias or function"},
      {R"(setenv('A', 'x\0y'))", "holds a zero byte"},
      {"setenv('A', ('x'):rep(200000))", "over 128 KiB"}};
  for (std::size_t i = 0; i < faults.size(); ++i) put(fmt::format("m{}.lua", i), faults[i].first);
  for (std::size_t i = 0; i < faults.size(); ++i)
    EXPECT_THAT(load({fmt::format("m{}", i)}), HasSubstr(faults[i].second));
}

}  // namespace
}  // namespace muster::modules
