#include "devices/allotted.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace muster::devices {
namespace {

bool is_a_gpu(const Sighting& sighting) { return sighting.info.kind == kGpu; }

// The site keeps the others from this process, and a runtime counts only those that it can open.
void number_afresh(std::vector<Sighting>& sightings) {
  std::map<Vendor, int> counts;
  for (Sighting& sighting : sightings) {
    if (is_a_gpu(sighting) && parse_unsigned(sighting.info.selector))
      sighting.info.selector = std::to_string(counts[sighting.info.vendor]++);
  }
}

// A number is a card's place on the bus, even while a sick or sliced neighbour has all of them go by their ids.
void keep_listed(std::vector<Sighting>& sightings, const std::vector<std::string>& listed) {
  std::map<std::string, std::size_t> cards;
  std::vector<Sighting> kept;
  for (Sighting& sighting : sightings) {
    const DeviceInfo& info = sighting.info;
    std::string number = info.selector;
    if (is_a_gpu(sighting)) {
      const std::size_t place = cards.try_emplace(info.pci_address, cards.size()).first->second;
      if (!parse_unsigned(number) && info.parent.empty()) number = std::to_string(place);
    }
    const auto names_it = [&](const std::string& entry) { return entry == number || entry == info.id; };
    if (!is_a_gpu(sighting) || std::ranges::any_of(listed, names_it)) kept.push_back(std::move(sighting));
  }
  sightings = std::move(kept);
}

}  // namespace

void keep_only_allotted(Survey& survey, std::string_view list) {
  const std::vector<std::string> listed = split_list(list);
  std::erase_if(survey.sightings, [](const Sighting& each) { return !is_a_gpu(each) && each.info.kind != kRdma; });
  const auto found = static_cast<std::size_t>(std::ranges::count_if(survey.sightings, is_a_gpu));
  if (found > listed.size()) {
    keep_listed(survey.sightings, listed);
  } else if (found > 0) {
    number_afresh(survey.sightings);
  } else if (survey.problems.empty()) {
    // They are of a make that Muster cannot look at. Jobs still need the site's numbers, in the variable that most
    // runtimes obey.
    for (const std::string& entry : listed) {
      survey.sightings.push_back(
          {.info = {
               .id = "allotted-" + entry, .kind = std::string(kGpu), .vendor = Vendor::kNvidia, .selector = entry}});
    }
  }
}

}  // namespace muster::devices
