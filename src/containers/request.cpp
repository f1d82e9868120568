#include "containers/request.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "model/option_values.h"

namespace muster::containers {
namespace {

constexpr std::string_view kPrefix = "container-";
constexpr std::string_view kMountFlags =
    "ro,rw,bind,rbind,private,rprivate,slave,rslave,shared,rshared,nosuid,nodev,noexec";

bool made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.contains(static_cast<char>(c));
  });
}

bool is_path(std::string_view text) { return text.starts_with('/') || text.starts_with('.'); }

bool names_image_file(std::string_view text) {
  constexpr std::array kEndings{".sqsh", ".squashfs", ".sif", ".tar"};
  return !text.contains('#') && !text.contains(':') &&
         std::ranges::any_of(kEndings, [&](const char* ending) { return text.ends_with(ending); });
}

// As Docker has it, the first part of a name is a registry if it looks like a host.
std::pair<std::string_view, std::string_view> split_registry(std::string_view text) {
  if (const auto [registry, image] = cut(text, '#'); image) return {registry, *image};
  const auto [first, rest] = cut(text, '/');
  if (rest && (first.contains('.') || first.contains(':'))) return {first, *rest};
  return {"docker.io", text};
}

Result<ImageName> parse_registry_name(std::string_view text) {
  ImageName name;
  if (const std::size_t at = text.substr(0, text.find("@sha256:")).rfind('@'); at != std::string_view::npos) {
    name.login = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  const auto [registry, image] = split_registry(text);
  const auto [tagged, digest] = cut(image, '@');
  const auto [repository, tag] = cut(tagged, ':');
  if (!made_of(registry, ".-:") || !made_of(repository, "._-/") || repository != to_lower(repository) ||
      !made_of(tag.value_or("latest"), "._-") || (digest && !made_of(*digest, ":"))) {
    return fail(Errc::kBadValue, fmt::format("{} is no image's name", in_quotes(text)),
                "write [USER@][REGISTRY#]IMAGE[:TAG] with IMAGE in lower case, or a path that starts with / or ./");
  }
  const bool official = registry == "docker.io" && !repository.contains('/');
  name.location = fmt::format("{}/{}{}{}{}", registry, official ? "library/" : "", repository, digest ? '@' : ':',
                              digest.value_or(tag.value_or("latest")));
  return name;
}

Result<Mount> parse_mount(std::string_view text, std::string_view folder) {
  const auto [source, rest] = cut(text, ':');
  const auto [target, flags] = cut(rest.value_or(source), ':');
  if (!(is_path(source) || source == kTmpfs || source == kUnmount) || !is_path(target)) {
    return fail(Errc::kBadValue, fmt::format("cannot read {}", in_quotes(text)),
                "write SOURCE[:TARGET[:FLAGS]] with paths that start with / or ./; SOURCE may be tmpfs or umount");
  }
  Mount mount{.source = is_path(source) ? absolute_path(source, folder) : std::string(source)};
  mount.target = rest ? absolute_path(target, "/") : mount.source;
  for (const std::string_view flag : split(flags.value_or(""), '+')) {
    if (flag.starts_with("x-create=")) continue;  // Mount points are always made.
    if (flag.empty() || !all_among(flag, kMountFlags)) {
      return fail(Errc::kBadValue, fmt::format("the mount flag {} is not supported", in_quotes(flag)),
                  fmt::format("join any of these with +: {}", kMountFlags));
    }
    mount.flags.push_back(to_lower(flag));
  }
  return mount;
}

Result<> read_name(std::string_view text, Request& request) {
  constexpr auto kModes = std::to_array<std::string_view>({"auto", "create", "exec", "no_exec"});
  const auto [name, mode] = cut(text, ':');
  const auto* found = std::ranges::find(kModes, mode.value_or("auto"));
  if (!made_of(name, "._-+") || name.starts_with('.') || name.size() > 200 || found == kModes.end()) {
    return fail(Errc::kBadValue, fmt::format("cannot read {}", in_quotes(text)),
                "use letters, digits and ._-+, and then perhaps :create, :exec or :no_exec");
  }
  request.name = name;
  request.reuse = static_cast<Reuse>(found - kModes.begin());
  return {};
}

Result<> read_text_option(std::string_view name, const std::string& value, std::string_view folder, Request& request) {
  if (name == "name") return read_name(value, request);
  if (name == "image") {
    MUSTER_ASSIGN(request.image, parse_image_name(value));
    if (request.image->source == ImageName::Source::kPath) request.image->location = absolute_path(value, folder);
  } else if (name == "mounts") {
    for (const std::string& entry : split_list(value)) {
      MUSTER_ASSIGN(Mount mount, parse_mount(entry, folder));
      if (std::ranges::count(request.mounts, mount) == 0) request.mounts.push_back(std::move(mount));
    }
  } else if (name == "workdir") {
    request.work_dir = value;
  } else if (name == "save") {
    if (value.ends_with('/')) return fail(Errc::kBadValue, in_quotes(value) + " is a folder", "name a file");
    request.save = absolute_path(value, folder);
  } else if (name == "env") {
    request.kept_variables = split_list(value);
    if (!std::ranges::all_of(request.kept_variables, is_variable_name)) {
      return fail(Errc::kBadValue, fmt::format("cannot read {}", in_quotes(value)),
                  "list only names; give values with --export=ALL,NAME=VALUE");
    }
  } else if (name == "unshare") {
    if (!all_among(value, "net,ipc,uts")) {
      return fail(Errc::kBadValue, fmt::format("cannot read {}", in_quotes(value)), "list any of net, ipc and uts");
    }
    request.unshared = split_list(to_lower(value));
  }
  return {};
}

}  // namespace

bool Request::unshares(std::string_view kind) const { return std::ranges::count(unshared, kind) != 0; }

bool is_variable_name(std::string_view text) { return made_of(text, "_") && !is_digit(text.front()); }

Result<ImageName> parse_image_name(std::string_view text) {
  using enum ImageName::Source;
  if (is_path(text) || names_image_file(text)) return ImageName{.source = kPath, .location = std::string(text)};
  const std::size_t mark = text.find("://");
  const std::string_view scheme = mark == std::string_view::npos ? "" : text.substr(0, mark);
  if (!scheme.empty()) text.remove_prefix(mark + 3);
  const bool local = scheme == "podman" || (scheme.empty() && text.starts_with("localhost/"));
  if (local && made_of(text, "._-/:@") && !text.starts_with('-')) {
    return ImageName{.source = kPodmanStore, .location = std::string(text)};
  }
  if (scheme.empty() || scheme == "docker" || local) return parse_registry_name(text);
  return fail(Errc::kBadValue, fmt::format("images from {}:// are not supported", printable(scheme)),
              "save the image to a file, as `docker save` does, and give its path");
}

std::vector<RecordedOption> container_options(std::span<const RecordedOption> options) {
  std::vector<RecordedOption> found;
  for (const RecordedOption& option : options) {
    if (option.name.starts_with(kPrefix) && option.name != "container-id") found.push_back(option);
  }
  return found;
}

Result<Request> read_request(std::span<const RecordedOption> options, std::string_view folder) {
  constexpr auto kSwitches = std::to_array<std::pair<std::string_view, bool Request::*>>({
      {"mount-home", &Request::mount_home},
      {"remap-root", &Request::remap_root},
      {"entrypoint", &Request::entrypoint},
      {"entrypoint-log", &Request::entrypoint_log},
      {"writable", &Request::writable},
  });
  Request request;
  for (const RecordedOption& option : container_options(options)) {
    const std::string_view name = std::string_view(option.name).substr(kPrefix.size());
    for (const auto& [known, member] : kSwitches) {
      if (name == known) request.*member = option.value == "yes";
    }
    if (const Result<> read = read_text_option(name, option.value, folder, request); !read) {
      return fail_within(fmt::format("Invalid --{} specification", option.name), read.error());
    }
  }
  return request;
}

}  // namespace muster::containers
