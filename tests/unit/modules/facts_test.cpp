#include "modules/facts.h"

#include "modules/sample_site.h"

namespace muster::modules {
namespace {

using testing::Contains;
using testing::ElementsAre;

class Reading : public test::SampleSite {
 protected:
  Facts facts_of(const std::string& name) {
    Result<Facts> facts = read_facts(*catalogue().find({name}), Environment(variables), catalogue());
    EXPECT_TRUE(facts) << facts.error().cause;
    return facts.value_or(Facts{});
  }
};

TEST_F(Reading, LuaGivesEdgesWithTheirLines) {
  put("a/1.lua", R"(if not isloaded("b/1") then load("b/1") end
prereq(atleast("c", "2"))
prereq_any("d", "e")
setenv("ROOT", "/r") prepend_path("MODULEPATH", os.getenv("ROOT") .. "//more/") extensions("x/1, y/2"))");
  const Facts facts = facts_of("a");
  EXPECT_THAT(facts.edges, ElementsAre(Edge{Relation::kLoad, {{"b/1"}}, 1},
                                       Edge{Relation::kPrereq, {{.name = "c", .lowest = {{"2"}}}}, 2},
                                       Edge{Relation::kPrereqAny, {{"d"}, {"e"}}, 3}));
  EXPECT_THAT(facts.module_paths, ElementsAre("/r/more"));
  EXPECT_THAT(facts.extensions, ElementsAre("x/1", "y/2"));
}

TEST_F(Reading, TclGivesHelpAndWhatItLookedAt) {
  put("common.tcl", "set what thing");
  put("a/1", R"(#%Module
source $env(MODULEPATH)/common.tcl
proc ModulesHelp {} { puts stderr "a $::what" }
if {![file exists /absent]} {
  depends-on b
})");
  const Facts facts = facts_of("a");
  EXPECT_EQ(facts.help, "a thing\n");
  EXPECT_THAT(facts.edges, ElementsAre(Edge{Relation::kDependsOn, {{"b"}}, 5}));
  EXPECT_THAT(facts.files_read, ElementsAre(root + "/common.tcl", "/absent"));
  EXPECT_THAT(facts.variables_read, Contains("MODULEPATH"));
}

TEST_F(Reading, HasNoEffectsThoughLoadingHas) {
  put("lua/1.lua", R"(local out = os.getenv("HOME") .. "/out/"
os.execute("touch " .. out .. "1") subprocess("touch " .. out .. "2") io.popen("touch " .. out .. "3"):close()
io.open(out .. "4", "w"):write("x"):close() lfs.mkdir(out .. "5") os.remove(out .. "lua"))");
  put("tcl/1", R"(#%Module
set out $env(HOME)/out
exec touch $out/6; close [open "|touch $out/7"]; close [open $out/8 w]; file mk $out/9; file delete $out/tcl)");
  put("../out/lua");
  put("../out/tcl");
  (void)facts_of("lua");
  (void)facts_of("tcl");
  EXPECT_THAT(list_folder(folder / "out"), testing::UnorderedElementsAre("lua", "tcl"));
  ASSERT_EQ(load({"lua", "tcl"}), "");
  EXPECT_THAT(list_folder(folder / "out"), testing::UnorderedElementsAre("1", "2", "3", "4", "5", "6", "7", "8", "9"));
}

TEST_F(Reading, AnErrorLeavesWhatCameBeforeIt) {
  put("a/1", "#%Module\nmodule load b\nsetenv X $env(SET_BY_B)");
  Facts so_far;
  const Result<Facts> facts =
      read_facts(*catalogue().find({"a"}), Environment(variables), catalogue(), ReadAs::kLoad, &so_far);
  ASSERT_FALSE(facts);
  EXPECT_THAT(without_root(facts.error().cause), testing::StartsWith("TREE/a/1:3: "));
  EXPECT_THAT(so_far.edges, ElementsAre(Edge{Relation::kLoad, {{"b"}}, 2}));
}

}  // namespace
}  // namespace muster::modules
