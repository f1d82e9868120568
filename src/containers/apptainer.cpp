#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "containers/document.h"
#include "containers/runtime.h"
#include "model/option_values.h"

namespace muster::containers {
namespace {

// The user's own settings could add mounts and GPUs. Only those for reaching a registry are kept.
Command apptainer(std::vector<std::string> words, const std::string& folder) {
  words.insert(words.begin(), "apptainer");
  Command command{std::move(words)};
  for (const std::string& entry : command.environment.entries()) {
    const std::string_view name = cut(entry, '=').first;
    const bool setting = name.starts_with("APPTAINER") || name.starts_with("SINGULARITY");
    if (setting && !name.contains("_DOCKER_") && !name.ends_with("HTTPS") && !name.ends_with("_AUTH_FILE")) {
      command.environment.unset(name);
    }
  }
  for (const char* name : {"APPTAINER_TMPDIR", "APPTAINER_CACHEDIR", "TMPDIR"}) command.environment.set(name, folder);
  // It takes itself for root, and would look in root's home.
  const std::string home(command.environment.get("HOME").value_or(""));
  command.environment.set("APPTAINER_CONFIGDIR", is_folder(home + "/.apptainer") ? home + "/.apptainer" : folder);
  return command;
}

// Apptainer's own small /dev takes a node only at the path that it has on the host.
Result<> compose_dev(const Layout& layout, const std::string& top) {
  const std::string dev = top + "/dev";
  MUSTER_TRY(make_folders(dev + "/pts", 0755));
  for (const char* node : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    if (path_exists(node)) MUSTER_TRY(bind_within(top, node, node));
  }
  for (const Mount& node : layout.nodes) MUSTER_TRY(bind_within(top, node.source, node.target));
  for (const Mount& mount : layout.mounts) {
    if (!mount.target.starts_with("/dev/")) continue;
    MUSTER_TRY(bind_within(top, mount.source, mount.target));
    if (std::ranges::count(mount.flags, "ro") != 0) MUSTER_TRY(make_read_only(top + mount.target));
  }
  constexpr auto kLinks = std::to_array<std::pair<const char*, const char*>>(
      {{"/proc/self/fd", "/fd"}, {"fd/0", "/stdin"}, {"fd/1", "/stdout"}, {"fd/2", "/stderr"}, {"pts/ptmx", "/ptmx"}});
  for (const auto& [target, name] : kLinks) {
    if (::symlink(target, (dev + name).c_str()) != 0) return fail_errno("cannot make the container's /dev");
  }
  return mount_terminals(dev + "/pts");
}

// Apptainer runs no OCI hooks. Those that prepare the root are run here, on a bundle that says where it is.
Result<> run_hooks(const Layout& layout) {
  const std::string state = layout.stage + "/state.json";
  MUSTER_TRY(write_file(layout.stage + "/config.json",
                        fmt::format(R"({{"ociVersion":"1.0.2","root":{{"path":{}}}}})", json_string(layout.root))));
  MUSTER_TRY(write_file(state, fmt::format(R"({{"ociVersion":"1.0.2","id":"muster","status":"creating",)"
                                           R"("pid":{},"bundle":{}}})",
                                           ::getpid(), json_string(layout.stage))));
  for (const Hook& hook : layout.hooks) {
    if (!all_among(hook.stage, "prestart,createruntime,createcontainer")) {
      return fail(Errc::kBadValue,
                  fmt::format("apptainer cannot run the CDI {} hook {}", hook.stage, in_quotes(hook.path)),
                  "use Podman on this host");
    }
    Command command{.words = hook.arguments, .environment = Environment(hook.environment), .input = state};
    command.words.resize(std::max<std::size_t>(command.words.size(), 1));
    command.words.front() = hook.path;
    if (const auto ran = run(std::move(command)); !ran) return fail_within("CDI hook", ran.error());
  }
  return {};
}

// With a writable root it makes no mount points, and hooks must find the mounts in place.
Result<std::vector<std::string>> prepare_binds(const Layout& layout) {
  const std::string top = layout.stage + "/top";
  MUSTER_TRY(compose_dev(layout, top));
  std::vector<Mount> mounts{{top + "/dev", "/dev"}};
  for (const char* file : {"/etc/hosts", "/etc/resolv.conf"}) {
    if (path_exists(file)) mounts.push_back({file, file, {"ro"}});
  }
  std::ranges::copy_if(layout.mounts, std::back_inserter(mounts),
                       [](const Mount& mount) { return !mount.target.starts_with("/dev/"); });
  for (const char* folder : {"/proc", "/sys"}) MUSTER_TRY(bind_within(layout.root, folder, folder));
  std::vector<std::string> binds;
  for (const Mount& mount : mounts) {
    for (const std::string& flag : mount.flags) {
      if (all_among(flag, "ro,rw,rbind,nosuid,nodev")) continue;
      return fail(Errc::kBadValue, fmt::format("apptainer cannot mount {} with {}", in_quotes(mount.target), flag),
                  "leave that flag out of --container-mounts");
    }
    MUSTER_TRY(bind_within(layout.root, mount.source, mount.target));
    const bool read_only = std::ranges::count(mount.flags, "ro") != 0;
    binds.push_back(fmt::format("--bind={}:{}:{}", mount.source, mount.target, read_only ? "ro" : "rw"));
  }
  return binds;
}

class Apptainer final : public Runtime {
 public:
  [[nodiscard]] std::string_view name() const override { return "apptainer"; }

  [[nodiscard]] Result<> unpack(const Source& source, const std::string& draft) const override {
    const std::string scheme = source.transport + (source.transport == "docker" ? "://" : ":");
    const std::string from = source.transport.empty() ? source.location : scheme + source.location;
    Command build = apptainer({"build", "--sandbox", "--fix-perms", draft + "/rootfs", from}, draft);
    build.shows_progress = true;
    if (!source.password.empty()) {
      build.environment.set("APPTAINER_DOCKER_USERNAME", source.login);
      build.environment.set("APPTAINER_DOCKER_PASSWORD", source.password);
    }
    MUSTER_TRY(run(std::move(build)));
    return {};
  }

  [[nodiscard]] Result<> start(const Layout& layout) const override {
    // It takes no root that has mounts beneath it, so those for the hooks go on a second view of the same files.
    Layout rehearsal = layout;
    rehearsal.root = layout.stage + "/view";
    MUSTER_TRY(make_folders(rehearsal.root, 0755));
    MUSTER_TRY(bind_mount(layout.root, rehearsal.root));
    MUSTER_ASSIGN(std::vector<std::string> words, prepare_binds(rehearsal));
    MUSTER_TRY(run_hooks(rehearsal));
    words.insert(words.begin(), {"--quiet", "exec", "--userns", "--contain", "--cleanenv", "--writable", "--pwd=/",
                                 "--no-mount=dev,devpts,tmp,home,cwd,hostfs,bind-paths"});
    for (const std::string& kind : layout.unshared) {
      words.push_back("--" + kind);
      if (kind == "net") words.emplace_back("--network=none");
    }
    words.push_back(layout.root);
    words.insert(words.end(), layout.command.begin(), layout.command.end());
    // Apptainer moves on to another mount namespace. If this one then ended, it would lose track of its own files.
    const pid_t child = ::fork();
    if (child < 0) return fail_errno("cannot start a process");
    if (child > 0) ::_exit(wait_for(child) == 0 ? 0 : 1);
    return become(apptainer(std::move(words), layout.stage));
  }
};

}  // namespace

std::unique_ptr<Runtime> make_apptainer() { return std::make_unique<Apptainer>(); }

}  // namespace muster::containers
