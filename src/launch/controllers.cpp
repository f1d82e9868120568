#include "launch/controllers.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/cgroup.h"
#include "launch/device_filter.h"

namespace muster::launch {
namespace {

constexpr std::array<std::pair<std::string_view, std::string Controllers::*>, 4> kControllers{{
    {"cpuset", &Controllers::cpuset},
    {"memory", &Controllers::memory},
    {"pids", &Controllers::pids},
    {"devices", &Controllers::devices},
}};

constexpr const char* kUseTheUnit = "run musterd through musterd.service, or another unit with Delegate=yes";

Result<> check_in_v2(std::string_view name, const std::string& cgroup) {
  if (cgroup.empty()) {
    return fail(Errc::kNotFound, fmt::format("no writable cgroup tree has the {} controller", name),
                "mount cgroup2 at /sys/fs/cgroup, for reading and writing");
  }
  if (name == "devices") {
    MUSTER_TRY(load_device_filter({}));
    return {};
  }
  const std::string offered = read_control(cgroup, "cgroup.controllers");
  if (std::ranges::count(split(trim(offered), ' '), name) > 0) return {};
  return fail(Errc::kNotFound, fmt::format("the cgroup {} lacks the {} controller", in_quotes(cgroup), name),
              kUseTheUnit);
}

// The root of an unprivileged container may make this folder, and yet not write rules to it.
Result<> try_denying(const std::string& devices) {
  const std::string trial = fmt::format("{}/muster-trial-{:x}", devices, random_bits());
  MUSTER_TRY(make_cgroup(trial));
  Result<> denied = write_control(trial, "devices.deny", "c 195:0 rwm");
  ::rmdir(trial.c_str());
  return denied;
}

}  // namespace

Controllers Controllers::beneath(std::string_view name) const {
  Controllers below = *this;
  for (const auto& [controller, folder] : kControllers) {
    if (!(below.*folder).empty()) (below.*folder).append("/").append(name);
  }
  return below;
}

std::vector<std::string> Controllers::folders() const {
  std::vector<std::string> all;
  for (const auto& [name, folder] : kControllers) {
    if (!(this->*folder).empty()) all.push_back(this->*folder);
  }
  return all;
}

std::string Controllers::wanted_of_v2() const {
  std::vector<std::string> wanted;
  for (const auto& [name, folder] : kControllers) {
    if ((this->*folder).empty() && name != "devices") wanted.push_back(fmt::format("+{}", name));
  }
  return join(wanted, " ");
}

Result<Controllers> find_controllers() {
  if (::geteuid() != 0) return fail(Errc::kDenied, "musterd does not run as root", "run it as root");
  const std::string membership = read_control("/proc/self", "cgroup");
  const std::string mounts = read_control("/proc/self", "mountinfo");
  const std::string unified = own_cgroup();
  Controllers found;
  for (const auto& [name, member] : kControllers) {
    const std::string& folder = found.*member = find_cgroup(membership, mounts, name);
    if (folder.empty()) {
      MUSTER_TRY(check_in_v2(name, unified));
    } else if (::access(folder.c_str(), W_OK) != 0) {
      return fail_errno(fmt::format("cannot add to the cgroup {}", in_quotes(folder)),
                        "mount it for reading and writing");
    }
  }
  if (!found.devices.empty()) MUSTER_TRY(try_denying(found.devices));
  return found;
}

Result<> enable_controllers(const Controllers& controllers, const std::string& own_cgroup) {
  const std::string wanted = controllers.wanted_of_v2();
  if (wanted.empty()) return {};
  const std::string leaf = fmt::format("{}/{}", own_cgroup, kDaemonsCgroup);
  constexpr int kMostRounds = 8;  // A process may fork while the others are moved.
  for (int round = 0;; ++round) {
    const Result<> enabled = write_control(own_cgroup, "cgroup.subtree_control", wanted);
    if (enabled) return {};
    if (enabled.error().code != Errc::kBusy || round == kMostRounds) {
      return fail(enabled.error().code, enabled.error().cause, kUseTheUnit);
    }
    MUSTER_TRY(make_cgroup(leaf));
    const std::string members = read_control(own_cgroup, "cgroup.procs");
    for (const std::string_view pid : split(trim(members), '\n')) (void)write_control(leaf, "cgroup.procs", pid);
  }
}

}  // namespace muster::launch
