#include "cli/step/mpi_hub.h"

#include <gmock/gmock.h>

namespace muster::cli {
namespace {

using enum wire::MpiMessage::Kind;

MpiHub three_hosts() { return MpiHub({.allocation = {{.tasks = 2}, {.tasks = 2}, {.tasks = 1}}}); }

TEST(MpiHub, AFenceWaitsForTheHostsOfItsRanksAndKeepsRoundsApart) {
  MpiHub hub = three_hosts();
  const auto enter = [&](std::uint32_t node, std::vector<std::uint32_t> ranks, const char* data) {
    const auto [nodes, message] = hub.route(node, {.kind = kFence, .ranks = std::move(ranks), .data = data});
    return std::to_string(nodes.size()) + message.data;
  };
  EXPECT_EQ(enter(0, {}, "a"), "0");
  EXPECT_EQ(enter(0, {}, "A"), "0");
  EXPECT_EQ(enter(2, {1, 4}, "z"), "0");
  EXPECT_EQ(enter(2, {}, "c"), "0");
  EXPECT_EQ(enter(0, {1, 4}, "y"), "2yz");
  EXPECT_EQ(enter(1, {}, "b"), "3abc");
  EXPECT_EQ(enter(1, {}, "B"), "0");
  EXPECT_EQ(enter(2, {}, "C"), "3ABC");
}

TEST(MpiHub, AQuestionGoesToTheRanksHostAndItsAnswerBack) {
  MpiHub hub = three_hosts();
  auto [asked, question] = hub.route(2, {.kind = kWanted, .ranks = {3}});
  EXPECT_THAT(asked, testing::ElementsAre(1));
  question.kind = kPublished;
  EXPECT_THAT(hub.route(1, question).nodes, testing::ElementsAre(2));
  EXPECT_LT(hub.route(0, {.kind = kWanted, .ranks = {5}}).message.status, 0);
}

}  // namespace
}  // namespace muster::cli
