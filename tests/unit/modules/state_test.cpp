#include "modules/state.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "modules/saved/lmod_table.h"

namespace muster::modules {
namespace {

TEST(ModuleState, AnyTextSurvivesTheEnvironment) {
  EXPECT_TRUE(rc::check([](const std::string& a, const std::string& b) {
    State state{.first_module_path = a};
    state.modules.push_back({.module = {.name = "n" + a, .version = "1", .file = "/r/n" + a + "/1", .root = "/r"},
                             .asked = "n" + b,
                             .pulled_by = b,
                             .depth = 2,
                             .dependents = 3,
                             .properties = {{"p", a}},
                             .depends_on = {a, b}});
    state.path_counts[a][b] = {.holders = 2, .priority = -5};
    state.pushed[a] = {std::nullopt, b, ""};
    state.notes[b] = {a, b};
    Environment environment;
    write_state(state, environment);
    RC_ASSERT(read_state(environment).value() == state);
  }));
}

TEST(ModuleState, ManyModulesFillSeveralVariablesAndGiveThemBack) {
  State state;
  for (int i = 0; i < 900; ++i) {
    const std::string name = fmt::format("package{}", i);
    const std::string root(90, 'r');
    state.modules.push_back({.module = {name, "1", fmt::format("{}/{}/1", root, name), root}, .asked = name});
  }
  Environment environment;
  write_state(state, environment);
  ASSERT_TRUE(environment.get("_MUSTER_MODULES_3"));
  for (const auto& [name, value] : environment.all()) EXPECT_LT(value.size(), 128 << 10) << name;
  EXPECT_TRUE(read_state(environment).value() == state);

  environment.set("_MUSTER_MODULES_3", std::nullopt);
  EXPECT_FALSE(read_state(environment));
  write_state({}, environment);
  EXPECT_EQ(environment.all().size(), 1);
}

TEST(ModuleState, ReadsLmodsTableAndRefusesAnyPartOfIt) {
  const std::string text = R"(-- -*- lua -*-
_ModuleTable_ = { family = {mpi = "b"}, mT = {
  ["a/x"] = { fn = "/r/a/x/2.lua", fullName = "a/x/2", loadOrder = 2, propT = {lmod = {sticky = 1,},}, status = "active" },
  b = { fn = "/r/b/1", fullName = "b/1", loadOrder = 1, ref_count = 2, stackDepth = 1, status = "active", userName = "b" },
}, mpathA = {"/r", "/s"}, systemBaseMPATH = "/r" })";
  const LmodTable table = read_lmod_table(text).value();
  ASSERT_EQ(table.modules.size(), 2);
  EXPECT_TRUE(
      (table.modules[0] ==
       Loaded{.module = {"b", "1", "/r/b/1", "/r"}, .asked = "b", .depth = 1, .dependents = 2, .families = {"mpi"}}));
  EXPECT_TRUE(table.modules[1].is_sticky());
  EXPECT_THAT(table.module_path, testing::ElementsAre("/r", "/s"));
  for (std::size_t size = 0; size < text.size(); ++size) EXPECT_FALSE(read_lmod_table(text.substr(0, size))) << size;
}

TEST(CountedPath, ReleasingAllThatWasAddedLeavesTheUsersEntries) {
  EXPECT_TRUE(rc::check([] {
    const auto additions = *rc::gen::container<std::vector<std::pair<bool, char>>>(
        rc::gen::pair(rc::gen::arbitrary<bool>(), rc::gen::inRange('a', 'f')));
    PathCounts counts;
    CountedPath path("a", ":", counts, Repeats::kMove);
    for (const bool undo : {false, true}) {
      for (const auto& [first, entry] : additions) {
        const PathEdit add = first ? PathEdit::kPrepend : PathEdit::kAppend;
        const PathEdit release = first ? PathEdit::kReleaseFirst : PathEdit::kReleaseLast;
        path.change({.edit = undo ? release : add, .entries = {&entry, 1}}, counts);
      }
    }
    RC_ASSERT(path.value().value_or("") == "a");
    RC_ASSERT(counts.empty());
  }));
}

TEST(CountedPath, LeavesUrlsAndOtherListsAsTheyAre) {
  PathCounts counts;
  CountedPath urls("http://host/", ":", counts, Repeats::kMove);
  urls.change({.edit = PathEdit::kAppend, .entries = "/a//b/"}, counts);
  EXPECT_EQ(urls.value(), "http://host/:/a/b");
  CountedPath lua("./?.lua;;", ";", counts, Repeats::kMove);
  lua.change({.edit = PathEdit::kPrepend, .entries = "/x/?.lua"}, counts);
  EXPECT_EQ(lua.value(), "/x/?.lua;./?.lua;;");
}

}  // namespace
}  // namespace muster::modules
