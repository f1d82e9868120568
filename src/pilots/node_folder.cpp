#include "pilots/node_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "network/leader_finder.h"
#include "network/tcp.h"

namespace muster::pilots {
namespace {

std::string node_folder_prefix() { return fmt::format("muster-pilot-{}-", ::geteuid()); }

// Jobs' scripts are run from it.
bool can_hold_scripts(const std::string& folder) {
  struct statvfs disk{};
  return folder.starts_with('/') && ::access(folder.c_str(), W_OK | X_OK) == 0 &&
         ::statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) == 0;
}

std::string temporary_folder(const std::string& last_resort) {
  for (const std::string_view folder : {environment_value("TMPDIR").value_or(""), {"/tmp"}, {"/var/tmp"}}) {
    if (can_hold_scripts(std::string(folder))) return std::string(folder);
  }
  return last_resort;
}

std::string node_lock_of(const std::string& folder) { return folder + "/pilot.lock"; }

// The lock is a file's, since TMPDIR may be shared after all, and only those hold between nodes. A pilot has it before
// it writes member.toml.
void remove_abandoned_folders(const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    const wire::Home other{absolute_path(name, parent)};
    if (!name.starts_with(node_folder_prefix()) || !path_exists(other.membership())) continue;
    const Result<Fd> lock = open_file(node_lock_of(other.path), O_RDWR | O_NOFOLLOW);
    if (lock && ::flock(lock->get(), LOCK_EX | LOCK_NB) == 0) remove_folder(other.path);
  }
}

Result<> furnish(NodeFolder& folder, const Kit& kit) {
  MUSTER_ASSIGN(folder.lock, lock_file(node_lock_of(folder.home.path)));
  MUSTER_ASSIGN(const Fd trial, network::listen_on(0));
  Membership membership = kit.membership;
  membership.port = network::port_of(trial.get());
  MUSTER_TRY(replace_file(folder.home.membership(), format_membership(membership), 0600));
  if (kit.leadership.epoch != 0) MUSTER_TRY(network::save_leadership(folder.home.leadership(), kit.leadership));
  MUSTER_TRY(make_folders(folder.home.trust(), 0700));
  return kit.credentials.save(folder.home.trust());
}

}  // namespace

Result<NodeFolder> NodeFolder::make(const Kit& kit, const std::string& last_resort) {
  const std::string parent = temporary_folder(last_resort);
  remove_abandoned_folders(parent);
  NodeFolder folder{.home = {absolute_path(node_folder_prefix() + "XXXXXX", parent)}};
  if (::mkdtemp(folder.home.path.data()) == nullptr) return fail_errno("cannot make a folder in " + in_quotes(parent));
  if (Result<> furnished = furnish(folder, kit); !furnished) {
    remove_folder(folder.home.path);
    return std::unexpected(std::move(furnished).error());
  }
  return folder;
}

}  // namespace muster::pilots
