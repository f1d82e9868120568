// Hostlists and sets of array indices.
#include <algorithm>
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/hostlist.h"
#include "base/index_set.h"
#include "base/limits.h"

namespace muster {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Names = std::vector<std::string>;
using Indices = std::vector<std::uint32_t>;

Names expanded(std::string_view text) { return expand_hostlist(text).value(); }

rc::Gen<std::string> host_name() {
  const auto digits = rc::gen::resize(3, rc::gen::container<std::string>(rc::gen::elementOf(std::string("0129"))));
  return rc::gen::apply([](const char* prefix, const std::string& number) { return prefix + number; },
                        rc::gen::element<const char*>("n", "gpu-", "r1c", "r2c"), digits);
}

rc::Gen<Indices> some_indices() { return rc::gen::container<Indices>(rc::gen::inRange<std::uint32_t>(0, 60)); }

Indices in_order(const Indices& indices) {
  const std::set distinct(indices.begin(), indices.end());
  return {distinct.begin(), distinct.end()};
}

TEST(Hostlist, ExpandsInTheOrderWritten) {
  EXPECT_THAT(expanded("b,n[3,1-2] a"), ElementsAre("b", "n3", "n1", "n2", "a"));
  EXPECT_THAT(expanded("r[1-2]c[1-2]"), ElementsAre("r1c1", "r1c2", "r2c1", "r2c2"));
  EXPECT_THAT(expanded("n[1-2]-ib"), ElementsAre("n1-ib", "n2-ib"));
  EXPECT_THAT(expanded("a,,a\n"), ElementsAre("a", "a"));
  EXPECT_THAT(expanded(""), IsEmpty());
}

TEST(Hostlist, TheStartOfARangeSetsItsWidth) {
  EXPECT_THAT(expanded("n[08-10]"), ElementsAre("n08", "n09", "n10"));
  EXPECT_THAT(expanded("n[9-10]"), ElementsAre("n9", "n10"));
  EXPECT_THAT(expanded("n[1-02]"), ElementsAre("n1", "n2"));
}

TEST(Hostlist, RefusesMalformedLists) {
  for (const char* text : {"n[1", "n1]", "n[]", "n[3-1]", "n[1,]", "n[a]", "n[1-2-3]", "n[[1]]", "n[-1]"}) {
    const auto names = expand_hostlist(text);
    ASSERT_FALSE(names) << text;
    EXPECT_EQ(names.error().code, Errc::kBadValue) << text;
    EXPECT_THAT(names.error().cause, HasSubstr(text));
  }
  EXPECT_FALSE(expand_hostlist(std::string(limits::kHostNameBytes + 1, 'n')));
}

TEST(Hostlist, RefusesTooManyNamesHoweverTheyAreWritten) {
  EXPECT_EQ(expanded("n[1-65536]").size(), limits::kHostlistNames);
  for (const char* text : {"n[0-65536]", "n[1-65536],m", "n[1-999999999]", "a[1-300]b[1-300]", "n[1-40000,1-40000]"}) {
    const auto names = expand_hostlist(text);
    ASSERT_FALSE(names) << text;
    EXPECT_EQ(names.error().code, Errc::kTooLarge) << text;
  }
}

TEST(Hostlist, CompressesNeighboursOnly) {
  EXPECT_EQ(compress_hostlist(Names{"n9", "n10", "n11"}), "n[9-11]");
  EXPECT_EQ(compress_hostlist(Names{"n09", "n10", "n9"}), "n[09-10,9]");
  EXPECT_EQ(compress_hostlist(Names{"n1", "m1", "n2"}), "n1,m1,n2");
  EXPECT_EQ(compress_hostlist(Names{"n1x", "n2x"}), "n1x,n2x");
  EXPECT_EQ(compress_hostlist(Names{}), "");
}

TEST(Hostlist, SortsByPrefixThenWidthThenNumber) {
  Names names{"n10", "n01", "m5", "n2", "n", "n1"};
  std::ranges::sort(names, host_name_less);
  EXPECT_THAT(names, ElementsAre("m5", "n", "n1", "n2", "n01", "n10"));
}

RC_GTEST_PROP(Hostlist, ExpandingUndoesCompressing, ()) {
  const Names names = *rc::gen::container<Names>(host_name());
  RC_ASSERT(expanded(compress_hostlist(names)) == names);
}

RC_GTEST_PROP(Hostlist, DistinctNamesHaveOneOrder, ()) {
  const std::string a = *host_name();
  const std::string b = *rc::gen::distinctFrom(host_name(), a);
  RC_ASSERT(host_name_less(a, b) != host_name_less(b, a));
  RC_ASSERT(host_name_less(a, b) == (host_name_key(a) < host_name_key(b)));
}

TEST(IndexSet, ReadsSlurmsSpellings) {
  EXPECT_THAT(IndexSet::parse("1-3,10,20-30:5")->indices(), ElementsAre(1, 2, 3, 10, 20, 25, 30));
  EXPECT_THAT(IndexSet::parse("3,1,1")->indices(), ElementsAre(1, 3));
  EXPECT_THAT(IndexSet::parse("[1-2]")->indices(), ElementsAre(1, 2));
  EXPECT_THAT(IndexSet::parse("1,2,")->indices(), ElementsAre(1, 2));
}

TEST(IndexSet, RefusesMalformedAndOversizedSets) {
  for (const char* text : {"", ",", "[]", "5-x", "5-1", "1-5:0", "-1", "1,,2", "1-"}) {
    ASSERT_FALSE(IndexSet::parse(text)) << text;
    EXPECT_EQ(IndexSet::parse(text).error().code, Errc::kBadValue) << text;
  }
  EXPECT_EQ(IndexSet::parse("0-100000")->size(), limits::kArrayTasks);
  for (const char* text : {"0-100001", "1-999999999", "4000001", "0-60000,100000-160000"}) {
    ASSERT_FALSE(IndexSet::parse(text)) << text;
    EXPECT_EQ(IndexSet::parse(text).error().code, Errc::kTooLarge) << text;
  }
}

TEST(IndexSet, SpellsAStrideOnlyForALongRun) {
  EXPECT_EQ(IndexSet::parse("0-10:2")->text(), "0,2,4,6,8,10");
  EXPECT_EQ(IndexSet::parse("0-30:10")->text(), "0,10,20,30");
  EXPECT_EQ(IndexSet::parse("1-40:2")->text(), "1-39:2");
  EXPECT_EQ(IndexSet::parse("0-12:2")->ranges(), "0,2,4,6,8,10,12");
}

RC_GTEST_PROP(IndexSet, HoldsWhatItWasGiven, ()) {
  const Indices given = *some_indices();
  const IndexSet set(given);
  RC_ASSERT(set.valid());
  RC_ASSERT(set.indices() == in_order(given));
  RC_ASSERT(set.size() == in_order(given).size());
  for (std::uint32_t i = 0; i < 62; ++i) RC_ASSERT(set.contains(i) == (std::ranges::count(given, i) > 0));
}

RC_GTEST_PROP(IndexSet, ReadsItsOwnText, ()) {
  const IndexSet set(*rc::gen::nonEmpty(some_indices()));
  RC_ASSERT(IndexSet::parse(set.text())->indices() == set.indices());
}

RC_GTEST_PROP(IndexSet, IntersectsAndSubtractsAsSetsDo, ()) {
  const Indices a = in_order(*some_indices());
  const Indices b = in_order(*some_indices());
  Indices both;
  Indices only_a;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  std::ranges::set_difference(a, b, std::back_inserter(only_a));
  RC_ASSERT(IndexSet(a).intersection(IndexSet(b)).indices() == both);
  RC_ASSERT(IndexSet(a).without(IndexSet(b)).indices() == only_a);
}

RC_GTEST_PROP(IndexSet, GivesUpItsTasksFromTheFront, ()) {
  const Indices all = in_order(*some_indices());
  IndexSet rest(all);
  for (const std::uint32_t index : all) {
    RC_ASSERT(rest.front() == index);
    rest = rest.without(IndexSet(index));
    RC_ASSERT(rest.valid());
  }
  RC_ASSERT(rest.empty());
}

}  // namespace
}  // namespace muster
