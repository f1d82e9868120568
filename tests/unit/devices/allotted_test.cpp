#include "devices/allotted.h"

#include <gmock/gmock.h>

namespace muster::devices {
namespace {

// "GPU-b=1" for each that is kept. The GPUs are GPU-a, GPU-b and so on, with these selectors.
std::vector<std::string> kept_of(const std::vector<std::string>& selectors, std::string_view list) {
  Survey survey;
  for (char letter = 'a'; const std::string& selector : selectors) {
    const std::string id = std::string("GPU-") + letter++;
    survey.sightings.push_back({.info = {.id = id, .kind = "gpu", .pci_address = id, .selector = selector}});
  }
  keep_only_allotted(survey, list);
  std::vector<std::string> kept;
  kept.reserve(survey.sightings.size());
  for (const Sighting& sighting : survey.sightings) kept.push_back(sighting.info.id + "=" + sighting.info.selector);
  return kept;
}

TEST(Allotted, WhereEveryGpuShowsTheListChooses) {
  EXPECT_THAT(kept_of({"0", "1", "2", "3"}, "1,3"), testing::ElementsAre("GPU-b=1", "GPU-d=3"));
  EXPECT_THAT(kept_of({"0", "1", "2", "3"}, "GPU-c"), testing::ElementsAre("GPU-c=2"));
  EXPECT_THAT(kept_of({"GPU-a", "GPU-b"}, "1"), testing::ElementsAre("GPU-b=GPU-b"));
  EXPECT_THAT(kept_of({"0", "1"}, ""), testing::IsEmpty());
}

TEST(Allotted, WhereACgroupHidesTheOthersTheyCountFromZero) {
  EXPECT_THAT(kept_of({"2", "3"}, "0,1"), testing::ElementsAre("GPU-a=0", "GPU-b=1"));
  EXPECT_THAT(kept_of({"0", "1"}, "2,3"), testing::ElementsAre("GPU-a=0", "GPU-b=1"));
  EXPECT_THAT(kept_of({"GPU-a"}, "0"), testing::ElementsAre("GPU-a=GPU-a"));
}

TEST(Allotted, ThoseThatCannotBeLookedAtKeepTheSitesNumbers) {
  EXPECT_THAT(kept_of({}, "2,3"), testing::ElementsAre("allotted-2=2", "allotted-3=3"));
}

}  // namespace
}  // namespace muster::devices
