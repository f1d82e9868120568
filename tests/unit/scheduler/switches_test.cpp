#include "model/config_file.h"
#include "scheduler/placement.h"
#include "support/sample_cluster.h"

namespace muster::test {
namespace {

constexpr std::string_view kRacks = R"(
hosts = [{ names = "n[1-9]", cpus = 1, memory = "1G" }]
switches = [
  { name = "a", hosts = "n[1,9]", under = "east" },
  { name = "b", hosts = "n[2,4,6]", under = "west" },
  { name = "c", hosts = "n[3,5]", under = "west" },
  { name = "d", hosts = "n7", under = "west" },
])";

std::string hosts_for(const Resources& resources) {
  const Inventory inventory(parse_config(std::string(kRacks), "f", {}).value());
  return hostlist_of(
      place_when_idle(make_demand(resources, inventory).value(), inventory.partitions()[0], inventory, Hosts::kAll)
          .value());
}

TEST(Switches, AJobSpansAsFewAsItCanAndLeavesTheLargeOnesWhole) {
  EXPECT_EQ(hosts_for({.min_nodes = 2}), "n[1,9]");
  EXPECT_EQ(hosts_for({.tasks = 3}), "n[2,4,6]");
  EXPECT_EQ(hosts_for({.min_nodes = 5}), "n[2-6]");
  EXPECT_EQ(hosts_for({.min_nodes = 7}), "n[1-6,9]");
  EXPECT_EQ(hosts_for({.min_nodes = 2, .required_hosts = "n5"}), "n[3,5]");
  EXPECT_EQ(hosts_for({.min_nodes = 9}), "n[1-9]");
}

TEST(Switches, AHostIsUnderOneAndMustExist) {
  const auto with_switches = [](const std::string& list) {
    return refusal(parse_config("switches = [" + list + "]", "f", {.name = "n1", .local = true}));
  };
  EXPECT_THAT(with_switches("{ name = 'a', hosts = 'n1' }, { name = 'b', hosts = 'n1' }"),
              testing::HasSubstr("line 1: n1 is under the switch a already"));
  EXPECT_THAT(with_switches("{ name = 'a', hosts = 'n2' }"), testing::HasSubstr("there is no host n2"));
}

}  // namespace
}  // namespace muster::test
