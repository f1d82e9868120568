#include <sys/mount.h>
#include <sys/xattr.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "containers/container.h"
#include "containers/image_settings.h"

namespace muster::containers {
namespace {

constexpr std::string_view kUsualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// The changes go to the tmpfs, and vanish with the last process. Before Linux 6.6 a tmpfs lacks the attributes that
// an overlay needs, and before 5.11 a user may have no overlay at all.
Result<> mount_root(const Blueprint& blueprint, const std::string& root) {
  MUSTER_TRY(make_folders(root, 0755));
  if (!blueprint.own_root.empty()) return bind_mount(blueprint.own_root, root);
  const std::string lower = blueprint.stage + "/image";
  const bool in_memory = ::setxattr(root.c_str(), "user.muster", "", 0, 0) == 0;
  const std::string changes = in_memory ? blueprint.stage : blueprint.spare;
  for (const std::string& folder : {lower, changes + "/upper", changes + "/work"})
    MUSTER_TRY(make_folders(folder, 0755));
  MUSTER_TRY(bind_mount(blueprint.image_root, lower));
  const std::string options = fmt::format("lowerdir={0},upperdir={1}/upper,workdir={1}/work,userxattr", lower, changes);
  if (::mount("overlay", root.c_str(), "overlay", 0, options.c_str()) == 0) return {};
  MUSTER_TRY(make_folders(blueprint.spare, 0700));
  MUSTER_TRY(copy_tree(blueprint.image_root, blueprint.spare + "/copy"));
  return bind_mount(blueprint.spare + "/copy", root);
}

// Puts the entry first, in place of any other with its name or number.
Result<> enrol(const std::string& path, const std::string& entry) {
  const std::vector<std::string_view> own = split(entry, ':');
  const std::string old = read_file(path, limits::kEnvironmentBytes).value_or("");
  std::string text = entry + "\n";
  for (const std::string_view line : split(old, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() > 2 && fields[0] != own[0] && fields[2] != own[2]) text += fmt::format("{}\n", line);
  }
  return text == old ? Result<>() : replace_file(path, text, 0644);
}

Result<> furnish(const Blueprint& blueprint, const std::string& root) {
  const Account& account = blueprint.account;
  const std::string group = group_name(account.gid);
  MUSTER_ASSIGN(const InsideRoot inside, InsideRoot::enter(root));
  if (!path_exists("/bin/sh")) return fail(Errc::kBadValue, "the image has no /bin/sh", "use one that has a shell");
  for (const char* folder : {"/etc", "/tmp"}) MUSTER_TRY(make_folders(folder, 0755));
  (void)make_folders(blueprint.home(), 0755);
  if (account.uid != 0) {
    MUSTER_TRY(enrol("/etc/passwd",
                     fmt::format("{}:x:{}:{}::{}:/bin/sh", account.name, account.uid, account.gid, account.home)));
  }
  if (account.gid != 0) MUSTER_TRY(enrol("/etc/group", fmt::format("{}:x:{}:", group, account.gid)));
  // apt checks that it has become another user, and here there is none.
  if (!blueprint.request.remap_root || !is_folder("/etc/apt/apt.conf.d")) return {};
  return write_file("/etc/apt/apt.conf.d/90one-user", "APT::Sandbox::User \"root\";\n");
}

std::string start_script(const Blueprint& blueprint, const ImageSettings& settings, const Runtime& runtime) {
  std::string script = fmt::format("if [ \"$1\" ]; then echo '{}'$$; read -r line; exit 0; fi\n", kReady);
  if (runtime.name() == "apptainer") {
    script += "[ \"$LANG\" != C ] || unset LANG\n";
  } else {
    script += fmt::format("export PATH={}\n", kUsualPath);
    script += "for file in /.singularity.d/env/*.sh; do [ ! -f \"$file\" ] || . \"$file\"; done\n";
  }
  Environment variables(settings.environment);
  variables.merge(blueprint.devices.environment);
  variables.set("HOME", blueprint.home());
  for (const std::string& name : blueprint.request.kept_variables) {
    if (const auto value = environment_value(name.c_str())) variables.set(name, *value);
  }
  for (const std::string& entry : variables.entries()) {
    if (is_variable_name(cut(entry, '=').first)) script += fmt::format("export {}\n", shell_word(entry));
  }
  script += fmt::format("cd {} 2>/dev/null\nexec", shell_word(settings.work_dir));
  if (blueprint.request.entrypoint) {
    for (const std::string& word : settings.entrypoint) script += " " + shell_word(word);
  }
  return script + fmt::format(" /bin/sh {} wait\n", kStartScript);
}

// A later one replaces an earlier one at the same place.
std::vector<Mount> wanted_mounts(const Blueprint& blueprint) {
  const Request& request = blueprint.request;
  const bool own_memory = request.unshares("ipc") || !is_folder("/dev/shm");
  std::vector<Mount> all{{own_memory ? std::string(kTmpfs) : "/dev/shm", "/dev/shm"},
                         {blueprint.stage + "/start", kStartScript}};
  if (!request.writable) all.push_back({std::string(kTmpfs), "/tmp"});
  if (request.mount_home) all.push_back({blueprint.account.home, blueprint.home()});
  if (!blueprint.script.empty()) all.push_back({blueprint.script, blueprint.script, {"ro"}});
  if (!blueprint.terminal.empty()) all.push_back({blueprint.terminal, "/dev/console"});
  if (const std::string scratch(environment_value("MUSTER_SCRATCH").value_or("")); is_folder(scratch)) {
    all.push_back({scratch, scratch});
  }
  // The file itself is yet to appear. A runtime's list of mounts has no place for a path with these characters.
  if (const std::string stop(environment_value("MUSTER_STOP_FILE").value_or(""));
      stop.starts_with('/') && stop.find_first_of(",:\\\"") == std::string::npos && is_folder(parent_of(stop))) {
    all.push_back({parent_of(stop), parent_of(stop), {"ro"}});
  }
  all.insert(all.end(), blueprint.devices.mounts.begin(), blueprint.devices.mounts.end());
  all.insert(all.end(), request.mounts.begin(), request.mounts.end());

  std::vector<Mount> mounts;
  for (Mount& mount : all) {
    if (mount.source == kUnmount) continue;
    std::erase_if(mounts, [&](const Mount& earlier) { return earlier.target == mount.target; });
    mounts.push_back(std::move(mount));
  }
  std::ranges::stable_sort(mounts, {}, [](const Mount& mount) { return mount.target.size(); });
  return mounts;
}

}  // namespace

Result<> start_runtime(const Blueprint& blueprint, const Runtime& runtime) {
  MUSTER_TRY(enter_private_namespaces());
  MUSTER_TRY(mount_tmpfs(blueprint.stage));
  Layout layout{.stage = blueprint.stage,
                .root = blueprint.stage + "/root",
                .nodes = blueprint.devices.nodes,
                .mounts = wanted_mounts(blueprint),
                .hooks = blueprint.devices.hooks,
                .unshared = blueprint.request.unshared,
                .command = {"/bin/sh", kStartScript}};
  MUSTER_TRY(mount_root(blueprint, layout.root));
  MUSTER_TRY(furnish(blueprint, layout.root));
  MUSTER_ASSIGN(const ImageSettings settings, load_settings(layout.root));
  MUSTER_TRY(write_file(blueprint.stage + "/start", start_script(blueprint, settings, runtime)));
  for (int count = 0; Mount & mount : layout.mounts) {
    if (mount.source == kTmpfs) {
      mount.source = fmt::format("{}/tmpfs-{}", blueprint.stage, count++);
      MUSTER_TRY(mount_tmpfs(mount.source));
    } else if (::access(mount.source.c_str(), F_OK) != 0) {
      return fail_errno(fmt::format("cannot mount '{}'", printable(mount.source)));
    }
  }
  return runtime.start(layout);
}

}  // namespace muster::containers
