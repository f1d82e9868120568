#include <algorithm>

#include <fmt/core.h>

#include "base/base64.h"
#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "containers/document.h"
#include "containers/image_settings.h"
#include "containers/runtime.h"

namespace muster::containers {
namespace {

// Locks in files, since those in shared memory are numbered by the user's own store.
constexpr std::string_view kConfiguration = "[containers]\ndefault_sysctls = []\n[engine]\nlock_type = \"file\"\n";

// A Podman that keeps all its state in `folder`, and has no systemd to move it into a scope outside the job.
Result<Command> private_podman(const std::string& folder, std::string_view driver) {
  MUSTER_TRY(make_folders(folder + "/hooks", 0700));
  MUSTER_TRY(write_file(folder + "/containers.conf", kConfiguration));
  MUSTER_TRY(write_file(folder + "/storage.conf", fmt::format("[storage]\ndriver = \"{}\"\n", driver)));
  MUSTER_TRY(mount_tmpfs(kShortFolder));
  Command podman{{"podman", "--root=" + folder + "/store", fmt::format("--runroot={}", kShortFolder),
                  "--tmpdir=" + folder + "/tmp", "--hooks-dir=" + folder + "/hooks",
                  fmt::format("--storage-driver={}", driver),
                  fmt::format("--storage-opt={}.ignore_chown_errors=true", driver), "--cgroup-manager=cgroupfs",
                  "--events-backend=none", "--runtime=runc"}};
  Environment& environment = podman.environment;
  for (const char* name : {"CONTAINER_HOST", "CONTAINER_CONNECTION", "NOTIFY_SOCKET", "LISTEN_FDS", "LD_PRELOAD"}) {
    environment.unset(name);
  }
  for (const char* name : {"XDG_RUNTIME_DIR", "XDG_DATA_HOME", "TMPDIR"}) environment.set(name, folder);
  for (const char* name : {"DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"}) {
    environment.set(name, "unix:path=/dev/null");
  }
  environment.set("CONTAINERS_CONF", folder + "/containers.conf");
  environment.set("CONTAINERS_STORAGE_CONF", folder + "/storage.conf");
  return podman;
}

Command with(Command command, const std::vector<std::string>& words) {
  command.words.insert(command.words.end(), words.begin(), words.end());
  return command;
}

// vfs makes a whole copy of the image for each layer.
Result<Command> podman_for_pulling(const std::string& draft) {
  MUSTER_ASSIGN(Command podman, private_podman(draft + "/overlay", "overlay"));
  if (run(with(podman, {"images"}))) return podman;
  return private_podman(draft + "/vfs", "vfs");
}

// A password is kept off the command line. Without one, `podman login`'s file is sought where the user has it.
Result<> give_credentials(const Source& source, const std::string& draft, Command& podman) {
  std::string file = fmt::format("{}/containers/auth.json", environment_value("XDG_RUNTIME_DIR").value_or(""));
  if (!source.password.empty()) {
    file = draft + "/secrets/auth.json";
    MUSTER_TRY(mount_tmpfs(parent_of(file)));
    MUSTER_TRY(write_file(
        file, fmt::format(R"({{"auths":{{{}:{{"auth":"{}"}}}}}})", json_string(cut(source.location, '/').first),
                          to_base64(source.login + ":" + source.password))));
  } else if (!path_exists(file) || podman.environment.get("REGISTRY_AUTH_FILE")) {
    return {};
  }
  podman.environment.set("REGISTRY_AUTH_FILE", file);
  return {};
}

// Podman names a layout's image after its path, which must then be a valid name.
Result<std::string> reference_to(const Source& source) {
  if (source.transport == "docker") return "docker://" + source.location;
  if (source.transport != "oci") return source.transport + ":" + source.location;
  const std::string link = fmt::format("{}/layout", kShortFolder);
  if (::symlink(source.location.c_str(), link.c_str()) != 0) return fail_errno("cannot make " + in_quotes(link));
  return "oci:" + link;
}

Result<> write_hooks(const std::vector<Hook>& hooks, const std::string& folder) {
  for (int place = 0; const Hook& hook : hooks) {
    MUSTER_TRY(write_file(fmt::format("{}/{:05}.json", folder, place++),
                          fmt::format(R"({{"version":"1.0.0","hook":{{"path":{},"args":{},"env":{}}},)"
                                      R"("when":{{"always":true}},"stages":[{}]}})",
                                      json_string(hook.path), json_list(hook.arguments), json_list(hook.environment),
                                      json_string(hook.stage))));
  }
  return {};
}

class Podman final : public Runtime {
 public:
  [[nodiscard]] std::string_view name() const override { return "podman"; }

  [[nodiscard]] Result<> unpack(const Source& source, const std::string& draft) const override {
    if (source.transport.empty()) {
      return fail(Errc::kBadValue, "podman cannot run a SIF file",
                  "use an OCI archive or a squashfs file, or ask an admin for Apptainer");
    }
    MUSTER_ASSIGN(Command podman, podman_for_pulling(draft));
    MUSTER_TRY(give_credentials(source, draft, podman));
    MUSTER_ASSIGN(const std::string reference, reference_to(source));
    Command pull = with(podman, {"pull", reference});
    pull.shows_progress = true;
    MUSTER_ASSIGN(const std::string ids, run(std::move(pull)));
    const std::string id(cut(ids, '\n').first);
    MUSTER_ASSIGN(const std::string json, run(with(podman, {"image", "inspect", "--format={{json .Config}}", id})));
    MUSTER_ASSIGN(const Document config, parse_document(json));
    MUSTER_ASSIGN(const std::string files, run(with(podman, {"image", "mount", id})));
    const Result<> copied = copy_tree(files, draft + "/rootfs");
    (void)run(with(podman, {"image", "unmount", id}));
    MUSTER_TRY(copied);
    return store_settings(draft + "/rootfs", {.environment = config["Env"].texts(),
                                              .work_dir = config["WorkingDir"].text,
                                              .entrypoint = config["Entrypoint"].texts()});
  }

  [[nodiscard]] Result<> start(const Layout& layout) const override {
    const std::string folder = layout.stage + "/podman";
    MUSTER_ASSIGN(Command podman, private_podman(folder, "vfs"));
    MUSTER_TRY(write_hooks(layout.hooks, folder + "/hooks"));
    podman.environment.set("HOME", folder);
    const auto own = [&](std::string_view kind) { return std::ranges::count(layout.unshared, kind) != 0; };
    // --ipc=host needs a /dev/mqueue, which not every host has. A task joins only the namespaces that it asked for.
    std::vector<std::string> words{"run",
                                   "--interactive",
                                   "--log-driver=none",
                                   "--pid=host",
                                   "--cgroupns=host",
                                   "--ipc=none",
                                   own("net") ? "--network=none" : "--network=host",
                                   own("uts") ? "--uts=private" : "--uts=host",
                                   "--security-opt=unmask=ALL",
                                   "--security-opt=label=disable",
                                   "--security-opt=seccomp=unconfined",
                                   "--unsetenv-all",
                                   "--http-proxy=false"};
    for (const Mount& node : layout.nodes) words.push_back(fmt::format("--device={}:{}", node.source, node.target));
    for (const Mount& mount : layout.mounts) {
      words.push_back(fmt::format("--volume={}:{}{}{}", mount.source, mount.target, mount.flags.empty() ? "" : ":",
                                  join(mount.flags, ",")));
    }
    words.insert(words.end(), {"--rootfs", layout.root});
    return become(with(with(std::move(podman), words), layout.command));
  }
};

}  // namespace

std::unique_ptr<Runtime> make_podman() { return std::make_unique<Podman>(); }

}  // namespace muster::containers
