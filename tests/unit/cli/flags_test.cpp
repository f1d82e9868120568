#include "cli/common/flags.h"

#include <array>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "cli/common/words.h"

namespace muster::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr auto kFlags = std::to_array<Flag>({
    {"time", 't', "TIME", "a limit"},
    {"time-min", 0, "TIME", "a lower limit"},
    {"hold", 'H', "", "wait"},
    {"nice", 'N', "[AMOUNT]", "step back"},
    {"secret"},
});

// The flags as "name" or "name=value", then the operands after a "|"; or the error.
std::string parsed(const Words& words, Operands operands = Operands::kAnywhere) {
  const Result<CommandLine> line = parse_command_line(words, kFlags, operands);
  if (!line) return describe(line.error());
  std::string text;
  for (const FlagUse& use : line->flags) {
    text.append(kFlags.at(use.index).name).append(use.value ? "=" + *use.value : "").append(" ");
  }
  for (const std::string& operand : line->operands) text += "|" + operand;
  return text;
}

TEST(Flags, TakeAValueInEveryForm) {
  EXPECT_EQ(parsed({"--time=1", "--time", "2", "-t3", "-t", "4", "-Ht5"}), "time=1 time=2 time=3 time=4 hold time=5 ");
}

TEST(Flags, TakeAnOptionalValueOnlyIfItIsAttached) {
  EXPECT_EQ(parsed({"--nice", "1", "--nice=2", "-N3", "-N"}), "nice nice=2 nice=3 nice |1");
}

TEST(Flags, MayBeShortenedWhileUnambiguous) {
  EXPECT_EQ(parsed({"--ho", "--time-=1"}), "hold time-min=1 ");
  EXPECT_THAT(parsed({"--tim=1"}), HasSubstr("ambiguous; it could be --time, --time-min"));
}

TEST(Flags, EndAtTwoDashesOrIfAskedAtAnOperand) {
  EXPECT_EQ(parsed({"a", "-H", "-", "--", "-t"}), "hold |a|-|-t");
  EXPECT_EQ(parsed({"-H", "a", "-t", "--"}, Operands::kEndFlags), "hold |a|-t|--");
}

TEST(Flags, MistakesAreNamed) {
  EXPECT_THAT(parsed({"--hodl"}), HasSubstr("unrecognized option '--hodl'; did you mean --hold?"));
  EXPECT_THAT(parsed({"-z"}), HasSubstr("invalid option -- 'z'"));
  EXPECT_THAT(parsed({"--time"}), HasSubstr("'--time' requires an argument"));
  EXPECT_THAT(parsed({"--hold=1"}), HasSubstr("doesn't allow an argument"));
}

TEST(Flags, TypographicDashesAreReadInNamesButNotInValues) {
  EXPECT_EQ(parsed({"\u2013time=a\u2013b", "\u2014H"}), "time=a\u2013b hold ");
}

TEST(Flags, HelpLeavesOutFlagsWithNoText) {
  const std::string help = format_help("demo", "Does things.", kFlags);
  EXPECT_THAT(help, HasSubstr("-t, --time=TIME"));
  EXPECT_THAT(help, HasSubstr("--nice[=AMOUNT]"));
  EXPECT_THAT(help, Not(HasSubstr("secret")));
}

TEST(Flags, HelpBreaksOnlyTheLongLinesOfASummary) {
  const std::string word(70, 'w');
  EXPECT_THAT(format_help("demo", word + " a " + word + "\n  list  shows", kFlags),
              HasSubstr("demo\n" + word + " a\n" + word + "\n  list  shows\n\nOptions:"));
}

RC_GTEST_PROP(Flags, AnyValueArrivesUnchanged, (const std::string& value)) {
  RC_ASSERT(parsed({"--time", value}) == "time=" + value + " ");
  RC_ASSERT(parsed({"--time=" + value}) == "time=" + value + " ");
}

TEST(Words, FollowQuotesEscapesAndComments) {
  EXPECT_THAT(*split_words(R"( a"b c"d 'e#"' f\ g "" h#i j)"), ElementsAre("ab cd", "e#\"", "f g", "", "h"));
  EXPECT_THAT(*split_words("a # it's a comment"), ElementsAre("a"));
  EXPECT_EQ(split_words("a 'b"), std::nullopt);
}

RC_GTEST_PROP(Words, SurviveQuoting, (const Words& words)) {
  std::string line;
  for (const std::string& word : words) {
    line += " \"";
    for (const char c : word) line.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    line += '"';
  }
  RC_ASSERT(split_words(line) == words);
}

}  // namespace
}  // namespace muster::cli
