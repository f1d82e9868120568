#include <unistd.h>

#include "modules/sample_site.h"
#include "modules/version_order.h"

namespace muster::modules {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(VersionOrder, PutsPreviewsBeforeAReleaseAndPatchesAfter) {
  const std::vector<std::string> order{"git",   "2.4dev1", "2.4a1", "2.4beta2", "2.4rc1", "2.4",
                                       "2.4-1", "2.4.0.1", "2.4.1", "2.10",     "2019a"};
  for (std::size_t i = 1; i < order.size(); ++i) {
    EXPECT_TRUE(std::is_lt(compare_versions(order[i - 1], order[i]))) << order[i];
  }
  EXPECT_TRUE(std::is_eq(compare_versions("1.0", "1.00.0")));
}

TEST(VersionOrder, APartialVersionEndsAtAWholeNumber) {
  EXPECT_TRUE(begins_version("1.10", "1.10.1"));
  EXPECT_TRUE(begins_version("2019", "2019a"));
  EXPECT_FALSE(begins_version("1.1", "1.10"));
}

class Finding : public test::SampleSite {
 protected:
  std::string found(const Request& request) {
    const std::optional<Module> module = catalogue().find(request);
    return module ? module->full_name() : "none";
  }
};

TEST_F(Finding, ARangePrefersTheDefault) {
  for (const std::string version : {"1", "2", "3", "4"}) put("a/" + version + ".lua");
  put("a/.version", "#%Module\nset ModulesVersion 2");
  EXPECT_EQ(found({.name = "a", .lowest = {{"1"}}}), "a/2");
  EXPECT_EQ(found({.name = "a", .lowest = {{"2", false}}, .highest = {{"4", false}}}), "a/3");
  EXPECT_EQ(found({.name = "a", .latest = true}), "a/4");
  EXPECT_EQ(found({.name = "a", .lowest = {{"5"}}}), "none");
}

TEST_F(Finding, AliasesMayChainLoopAndLiveInAnyFolder) {
  put("a/1.lua");
  put("a/.modulerc.lua",
      R"(module_alias("x", "y") module_alias("y", "a/1") module_alias("p", "q") module_alias("q", "p"))");
  EXPECT_EQ(found({"x"}), "a/1");
  EXPECT_EQ(found({"p"}), "none");
}

TEST_F(Finding, ABrokenRcFileIsReportedAndPassedOver) {
  put("a/1.lua");
  put("a/2.lua");
  put("a/.modulerc.lua", "module_version('a/1', 'default')\nnonsense(");
  EXPECT_EQ(found({"a"}), "a/2");
  EXPECT_THAT(catalogue().take_warnings(), ElementsAre(HasSubstr("a/.modulerc.lua:2: ")));
}

TEST_F(Finding, HidingHasThreeStrengths) {
  for (const std::string name : {"soft/1", "plain/1", "hard/1"}) put(name + ".lua");
  put(".modulerc", "#%Module\nmodule-hide --soft soft\nmodule-hide plain\nmodule-hide --hard hard/1");
  EXPECT_EQ(found({"soft"}), "soft/1");
  EXPECT_TRUE(catalogue().is_hidden(*catalogue().find({"soft"})));
  EXPECT_EQ(found({"plain"}), "none");
  EXPECT_EQ(found({"plain/1"}), "plain/1");
  EXPECT_EQ(found({"hard/1"}), "none");
}

TEST_F(Finding, AModuleIsForbiddenOnlyFromItsDate) {
  put("old/1.lua");
  put("new/1.lua");
  put(".modulerc.lua",
      R"(forbid{name="old", after="2001-01-01", message="use new"} forbid{name="new", after="2999-01-01"})");
  EXPECT_EQ(catalogue().why_forbidden(*catalogue().find({"old"})), "use new");
  EXPECT_EQ(load({"new", "old"}), "this site forbids loading old/1");
  EXPECT_EQ(loaded(), "new/1");
}

TEST_F(Finding, ALinkToAFolderAboveIsNotFollowed) {
  put("a/1.lua");
  ASSERT_EQ(::symlink("..", (root + "/a/up").c_str()), 0);
  EXPECT_EQ(catalogue().modules_in(root).size(), 1);
}

TEST_F(Finding, NearMatches) {
  for (const std::string name : {"Python/3.6", "Python/3.7", "gcc/12", "nlpl-tensorflow/1.15/3.7"}) put(name + ".lua");
  EXPECT_THAT(catalogue().near_matches("python"), ElementsAre("Python"));
  EXPECT_THAT(catalogue().near_matches("Pyhton/3.7"), ElementsAre("Python"));
  EXPECT_THAT(catalogue().near_matches("Python/3.6.1"), ElementsAre("Python/3.6", "Python/3.7"));
  EXPECT_THAT(catalogue().near_matches("tensorflow"), ElementsAre("nlpl-tensorflow/1.15"));
  EXPECT_THAT(catalogue().near_matches("zzzzzz"), ElementsAre());
}

}  // namespace
}  // namespace muster::modules
