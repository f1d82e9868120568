#include <gmock/gmock.h>

#include "cli/step/multi_prog.h"
#include "cli/step/step_plan.h"
#include "cli/step/task_ledger.h"

namespace muster::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Kind = wire::Route::Kind;

TEST(MultiProg, GivesEachRankItsLine) {
  const MultiProg file = MultiProg::parse("# ranks\n1,7 echo task:%t\n0,2-3\techo \\\n%o 'a %t' ''\n* true\n").value();
  EXPECT_THAT(file.command_of(7).value(), ElementsAre("echo", "task:7"));
  EXPECT_THAT(file.command_of(3).value(), ElementsAre("echo", "2", "a %t", ""));
  EXPECT_THAT(file.command_of(5).value(), ElementsAre("true"));
}

TEST(MultiProg, NamesWhatIsWrong) {
  for (const char* line : {"3-1 a", "x a", "0", "0 'a", "0-99999999999 a"}) {
    EXPECT_THAT(MultiProg::parse(std::string("0 a\n") + line).error().cause, HasSubstr("line 2")) << line;
  }
  EXPECT_THAT(MultiProg::parse("0 a")->command_of(1).error().cause, HasSubstr("No executable program specified"));
}

TEST(Routes, AreWordsRanksOrFiles) {
  EXPECT_EQ(parse_route("ALL", 2), wire::Route{.kind = Kind::kSrun});
  EXPECT_EQ(parse_route("none", 2), wire::Route{.kind = Kind::kNowhere});
  EXPECT_EQ(parse_route("1", 2), (wire::Route{.kind = Kind::kSrun, .only_rank = 1}));
  EXPECT_EQ(parse_route("2", 2), (wire::Route{.kind = Kind::kSrun, .pattern = "2"}));
  EXPECT_EQ(parse_route("%j/%t", 2), (wire::Route{.kind = Kind::kHostFile, .pattern = "%j/%t"}));
}

TEST(TaskLedger, GroupsTasksThatFaredAlike) {
  TaskLedger ledger({.allocation = {{.tasks = 7}}}, false);
  for (const std::uint32_t rank : {2, 0, 1, 4}) ledger.note_exit("n1", {.rank = rank, .exit = {.code = 4}});
  ledger.note_exit("n2", {.rank = 5, .exit = {.signal = 9}});
  ledger.note_exit("n2", {.rank = 6});
  EXPECT_THAT(ledger.tell_failures(), ElementsAre("n1: tasks 0-2,4: Exited with exit code 4", "n2: task 5: Killed"));
  EXPECT_FALSE(ledger.has_untold_failures());
  EXPECT_THAT(ledger.describe_states(),
              ElementsAre("task 3: running", "tasks 0-2,4-5: exited abnormally", "task 6: exited"));
  EXPECT_EQ(ledger.worst().shell_status(), 137);
}

}  // namespace
}  // namespace muster::cli
