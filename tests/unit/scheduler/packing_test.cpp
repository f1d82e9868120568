#include "scheduler/packing.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "scheduler/placement.h"
#include "support/sample_cluster.h"

namespace muster {
namespace {

Resources job(std::uint32_t cpus, std::uint32_t gpus, std::int64_t memory = 100, std::string type = {}) {
  return {.cpus_per_task = cpus,
          .memory = {MemoryScope::kPerNode, {memory}},
          .devices = test::gpus(gpus, DeviceScope::kPerNode, std::move(type))};
}

Resources shards(std::uint32_t count) { return {.devices = {{.kind = "shard", .count = count}}}; }

class Site {
 public:
  explicit Site(const Config& config = test::two_hosts()) : inventory_(config) {}

  void has_seen(const Resources& resources, int times = 100) {
    for (int i = 0; i < times; ++i) mix_.note(resources, inventory_);
  }

  Room& free_on(std::string_view host) { return inventory_.find_host(host)->free; }

  [[nodiscard]] std::optional<Allocation> placed(const Resources& resources, bool by_mix = true) const {
    const auto free = [](HostIndex, const Host& host) { return &host.free; };
    return place(*make_demand(resources, inventory_), offers_in(inventory_.partitions()[0], inventory_, free),
                 by_mix ? &mix_ : nullptr);
  }

  [[nodiscard]] std::string host_for(const Resources& resources) const { return hostlist_of(*placed(resources)); }

 private:
  Inventory inventory_;
  RequestMix mix_;
};

TEST(Packing, KeepsTheCpusThatFreeGpusNeed) {
  Site site;
  site.free_on("n1").cpus = whole(4);
  site.free_on("n2").devices.assign(4, {});
  site.has_seen(job(2, 1), 10);
  EXPECT_EQ(site.host_for(job(4, 0)), "n1") << "a few requests say nothing, so it takes the fullest";
  site.has_seen(job(2, 1));
  EXPECT_EQ(site.host_for(job(4, 0)), "n2");
}

TEST(Packing, KeepsTheMemoryThatFreeGpusNeed) {
  Site site;
  site.free_on("n1").cpus = whole(6);
  site.free_on("n1").memory = {4000};
  site.has_seen(job(1, 1, 1000));
  EXPECT_EQ(site.host_for(job(1, 1, 3500)), "n2");
  EXPECT_EQ(site.host_for(job(1, 1, 1000)), "n1") << "nothing is stranded, so it takes the fullest";
}

TEST(Packing, LeavesTheTypeThatOthersAskForAndFollowsAChange) {
  Site site;
  site.has_seen(job(1, 1, 100, "a6000"), 1000);
  EXPECT_EQ(site.host_for(job(1, 1)), "n2");
  site.has_seen(job(1, 1, 100, "a100"), 1000);
  EXPECT_EQ(site.host_for(job(1, 1)), "n1");
}

TEST(Packing, LeavesHostsOfThePartitionThatOthersUse) {
  Site site;
  Resources in_debug = job(1, 1);
  in_debug.partitions = {"debug"};
  site.has_seen(in_debug);
  EXPECT_EQ(site.host_for(job(1, 1)), "n2");
}

TEST(Packing, LeavesNoSliverThatIsTooThin) {
  Config config = test::two_hosts();
  for (HostConfig& host : config.hosts) host.shards_per_gpu = 10;
  Site site(config);
  site.free_on("n1").devices = {{500}, {}, {}, {}};
  site.free_on("n2").devices = {{800}, {}, {}, {}};
  site.has_seen(shards(4));
  EXPECT_EQ(site.host_for(shards(3)), "n2");
}

RC_GTEST_PROP(Packing, ChangesOnlyWhereAJobGoesAndNeverWhetherItFits, ()) {
  const auto up_to = [](std::uint32_t most) { return *rc::gen::resize(100, rc::gen::inRange(0U, most + 1)); };
  const auto any_job = [&] {
    Resources asked = job(up_to(4), up_to(4), 1 + up_to(8000));
    asked.tasks = up_to(3);
    asked.devices[0].scope = static_cast<DeviceScope>(up_to(2));
    return asked;
  };
  Config config = test::two_hosts();
  for (const char* name : {"n3", "n4", "n5"}) {
    config.hosts.push_back(config.hosts[up_to(1)]);
    config.partitions[0].hosts.push_back(config.hosts.back().name = name);
  }
  Site site(config);
  for (int i = 0; i < 12; ++i) {
    const Resources asked = any_job();
    site.has_seen(asked, 8);
    const std::optional<Allocation> allocation = site.placed(asked);
    RC_ASSERT(allocation.has_value() || !site.placed(asked, false).has_value());
    for (const HostShare& share : allocation.value_or(Allocation{})) {
      RC_ASSERT(site.free_on(share.host).has(share));
      site.free_on(share.host).take(share);
    }
  }
}

}  // namespace
}  // namespace muster
