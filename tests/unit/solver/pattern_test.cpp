// Version ranges, and the names by which rules know modules.
#include "solver/pattern.h"

#include <gmock/gmock.h>

#include "solver/rules.h"

namespace muster::solver {
namespace {

bool allows(std::string_view pattern, std::string_view version) { return parse_pattern(pattern)->allows(version); }

TEST(Pattern, ABoundCoversTheVersionsThatItBegins) {
  EXPECT_TRUE(allows("CUDA@10.0", "10.0.130"));
  EXPECT_TRUE(allows("CUDA@:10", "10.2.89"));
  EXPECT_TRUE(allows("CUDA@11.0:11.4.0", "11.4"));
  EXPECT_FALSE(allows("CUDA@11.0:11.4.0", "11.4.1"));
  EXPECT_FALSE(allows("Python@3.1", "3.10.4"));
  EXPECT_TRUE(allows("Python@2.7,3.9:3.12", "3.10.4-GCCcore-11.3.0"));
  EXPECT_TRUE(allows("foss@2018b:2019", "2019a"));
  EXPECT_FALSE(allows("foss@2018b:2019", "2018a"));
}

TEST(Pattern, ComparisonsAllHaveToHold) {
  EXPECT_TRUE(allows("OpenMPI>=3,<4,!=3.1.3", "3.1.1"));
  EXPECT_FALSE(allows("OpenMPI>=3,<4,!=3.1.3", "3.1.3-GCC-8.2.0"));
  EXPECT_FALSE(allows("OpenMPI>=3,<4,!=3.1.3", "4.0.0"));
  EXPECT_FALSE(allows("CUDA>10.0", "10.0.130"));
  EXPECT_TRUE(allows("CUDA == 10.0", "10.0.130"));
}

TEST(Pattern, RefusesWhatIsNoRange) {
  for (const char* text :
       {"", "@1", "a@", "a@:", "a@1,", "a@2:1", "a>=", "a=>1", "a>1,2", "a>1,>2", "a@1:2:3", "a@1-x"})
    EXPECT_FALSE(parse_pattern(text)) << text;
}

TEST(Pattern, ReadsWell) {
  EXPECT_EQ(in_words(*parse_pattern("Python@2.7,3.3:3.7")), "Python 2.7 or 3.3 to 3.7");
  EXPECT_EQ(in_words(*parse_pattern("a>=1,<2,!=1.5")), "a 1 or newer and older than 2 other than 1.5");
}

TEST(Rules, KnowAThingByItsOtherNamesAndUnderACategory) {
  const Rules rules{.other_names = {{"TensorFlow", "*-tensorflow"}, {"TensorFlow", "ml/tf"}}};
  EXPECT_EQ(rules.version_as("TensorFlow", "lab-TensorFlow/1.15.0/3.7"), "1.15.0/3.7");
  EXPECT_EQ(rules.version_as("TensorFlow", "lib/tensorflow/2.4"), "2.4");
  EXPECT_EQ(rules.version_as("TensorFlow", "ml/tf/v2.4"), "v2.4");
  EXPECT_EQ(rules.version_as("TensorFlow", "tensorflow"), "");
  EXPECT_FALSE(rules.version_as("TensorFlow", "tensorflow/probability/0.9"));
  EXPECT_FALSE(rules.version_as("TensorFlow", "tf/2.4"));
}

TEST(Rules, TheStrictestHardwareNeedsCount) {
  const Rules rules{.rules = {{.when = {.name = "a"}, .driver = "450.80.02", .capability = Span{"3.5", "9.0"}},
                              {.when = {.name = "b"}, .driver = "418.39", .capability = Span{"5.0", "12.0"}},
                              {.when = {.name = "b"}, .capability = Span{"3.0", ""}},
                              {.when = {.name = "c"}, .driver = "580"}}};
  const HardwareNeeds needs = hardware_needs(rules, std::vector<std::string>{"a/1", "b/1"});
  EXPECT_EQ(needs.driver, "450.80.02");
  EXPECT_EQ(in_words(needs.capability), "5.0 to 9.0");
}

}  // namespace
}  // namespace muster::solver
