#include "pilots/kit.h"

#include <ftw.h>

#include <cstdio>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "network/leader_finder.h"

namespace muster::pilots {
namespace {

std::string patience_file(const std::string& folder) { return folder + "/controller_wait"; }

}  // namespace

Result<> Kit::leave_in(const std::string& folder) const {
  const wire::Home place{folder};
  MUSTER_TRY(make_folders(place.trust(), 0700));
  MUSTER_TRY(credentials.save(place.trust()));
  MUSTER_TRY(replace_file(place.membership(), format_membership(membership), 0600));
  if (leadership.epoch != 0) MUSTER_TRY(network::save_leadership(place.leadership(), leadership));
  return replace_file(patience_file(folder), std::to_string(controller_wait.count()), 0600);
}

Result<Kit> Kit::take_from(const std::string& folder) {
  const wire::Home place{folder};
  MUSTER_ASSIGN(Membership membership, load_membership(place.membership()));
  MUSTER_ASSIGN(trust::Credentials credentials, trust::Credentials::load(place.trust()));
  MUSTER_ASSIGN(const std::string patience, read_file(patience_file(folder), 32));
  remove_folder(place.trust());
  return Kit{.membership = std::move(membership),
             .credentials = std::move(credentials),
             .controller_wait = Seconds(parse_signed(patience).value_or(0)),
             .leadership = network::load_leadership(place.leadership())};
}

std::string folder_of_kits(const wire::Home& home, const PilotRules& rules) {
  return rules.folder.empty() ? home.path + "/pilots" : rules.folder;
}

std::string name_prefix(const trust::Authority& authority) {
  std::string prefix = "muster-";
  for (const char byte : authority.seal("pilots' names").substr(0, 4))
    prefix += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return prefix + "-";
}

void remove_folder(const std::string& folder) {
  constexpr int kMostOpenFolders = 16;
  const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) {
    (void)std::remove(path);
    return 0;
  };
  ::nftw(folder.c_str(), remove_entry, kMostOpenFolders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

}  // namespace muster::pilots
