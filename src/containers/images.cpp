#include "containers/images.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <sstream>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/user_programs.h"
#include "model/option_values.h"

namespace muster::containers {
namespace {

using Kind = ImageName::Source;
enum class Format : std::uint8_t { kFolder, kOciLayout, kSquashfs, kSif, kArchive, kOther };

Format format_of(const std::string& path) {
  if (is_folder(path)) return path_exists(path + "/oci-layout") ? Format::kOciLayout : Format::kFolder;
  std::array<char, 512> block{};
  const Result<Fd> file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file || ::read(file->get(), block.data(), block.size()) <= 0) return Format::kOther;
  const std::string_view start(block.data(), block.size());
  if (start.starts_with("hsqs")) return Format::kSquashfs;
  if (start.substr(32).starts_with("SIF_MAGIC")) return Format::kSif;
  return start.substr(257).starts_with("ustar") || start.starts_with("\x1f\x8b") ? Format::kArchive : Format::kOther;
}

// From enroot's file, which has lines such as "machine nvcr.io login $oauthtoken password SECRET".
Result<Source> registry_source(const ImageName& image) {
  const std::string registry(cut(image.location, '/').first);
  const std::string path = fmt::format("{}/.config/enroot/.credentials", environment_value("HOME").value_or(""));
  const std::string text = read_file(path, 1 << 20).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    std::istringstream stream{std::string(line)};
    std::array<std::string, 6> words;
    for (std::string& word : words) stream >> word;
    const bool here = words[1] == cut(registry, ':').first || (registry == "docker.io" && words[1].ends_with(registry));
    if (words[0] == "machine" && here && (image.login.empty() || image.login == words[3])) {
      return Source{"docker", image.location, words[3], words[5]};
    }
  }
  if (image.login.empty()) return Source{.transport = "docker", .location = image.location};
  return fail(Errc::kNotFound, fmt::format("there is no password for {} at {}", in_quotes(image.login), registry),
              fmt::format("add 'machine HOST login USER password SECRET' to {}", path));
}

// The link keeps a colon in the path from being read as the start of a tag.
Result<> unpack_archive(const std::string& path, const Runtime& runtime, const std::string& draft) {
  MUSTER_ASSIGN(const std::string names, run({{"tar", "-tf", path}}));
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(
        split(names, '\n'), [&](std::string_view line) { return line.substr(line.starts_with("./") ? 2 : 0) == name; });
  };
  if (!has("manifest.json") && !has("oci-layout")) {
    return fail(Errc::kBadValue, "the archive is neither Docker's nor OCI's", "make it with `podman save`");
  }
  const std::string link = draft + "/archive";
  if (::symlink(path.c_str(), link.c_str()) != 0) return fail_errno("cannot make " + in_quotes(link));
  return runtime.unpack({.transport = has("manifest.json") ? "docker-archive" : "oci-archive", .location = link},
                        draft);
}

// A user cannot make the device nodes that an image may have, and a container's /dev would cover them.
Result<> unpack_squashfs(const std::string& path, const std::string& root) {
  const std::string all_but_dev = "^([^d].*|d|d[^e].*|de|de[^v].*|dev.+)$";
  MUSTER_TRY(run({{"unsquashfs", "-no-progress", "-no-xattrs", "-dest", root, "-regex", path, all_but_dev}}));
  return {};
}

Result<> unpack_path(const std::string& path, const Runtime& runtime, const std::string& draft) {
  const std::string root = draft + "/rootfs";
  switch (format_of(path)) {
    case Format::kFolder: return copy_tree(path, root);
    case Format::kOciLayout: return runtime.unpack({.transport = "oci", .location = path}, draft);
    case Format::kSif: return runtime.unpack({.location = path}, draft);
    case Format::kArchive: return unpack_archive(path, runtime, draft);
    case Format::kSquashfs: return unpack_squashfs(path, root);
    case Format::kOther: break;
  }
  return fail(Errc::kBadValue, "it is no squashfs, SIF, OCI or Docker image");
}

Result<> fetch(const ImageName& image, const Runtime& runtime, const Cache& cache, Key key) {
  const std::string draft = cache.work(key, fmt::format("-{:x}", random_bits()));
  MUSTER_TRY(make_folders(draft + "/image", 0700));
  std::string path = image.location;
  Result<> done;
  if (image.source == Kind::kPodmanStore) {
    path = draft + "/saved.tar";
    if (auto saved = run({{"podman", "save", "--quiet", "--output", path, image.location}}); !saved) {
      done = std::unexpected(saved.error());
    }
  }
  const auto unpack = [&]() -> Result<> {
    MUSTER_TRY(pretend_to_be_root());
    if (image.source == Kind::kRegistry) {
      MUSTER_ASSIGN(const Source source, registry_source(image));
      MUSTER_TRY(runtime.unpack(source, draft));
    } else {
      MUSTER_TRY(unpack_path(path, runtime, draft));
    }
    MUSTER_TRY(run({{"chmod", "-R", "u+rwX", draft + "/rootfs"}}));  // So that its owner can remove it.
    MUSTER_TRY(rename_path(draft + "/rootfs", draft + "/image/rootfs"));
    MUSTER_TRY(write_file(draft + "/image/name", image.location + "\n"));
    MUSTER_TRY(write_file(draft + "/image/job", environment_value("SLURM_JOB_ID").value_or("")));
    // Running jobs may still use the one that this replaces.
    if (path_exists(cache.image(key))) MUSTER_TRY(rename_path(cache.image(key), draft + "-old"));
    return rename_path(draft + "/image", cache.image(key));
  };
  if (done) done = in_private_namespaces(unpack);
  (void)in_private_namespaces([&] { return remove_tree(draft); });
  return done;
}

// What changes when the image does, as far as can be told without asking a registry.
Result<std::string> version_of(const ImageName& image) {
  if (image.source == Kind::kRegistry) return "";
  if (image.source == Kind::kPodmanStore)
    return run({{"podman", "image", "inspect", "--format={{.Id}}", image.location}});
  const std::string path = image.location + (format_of(image.location) == Format::kOciLayout ? "/index.json" : "");
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || ::access(path.c_str(), R_OK) != 0) {
    return fail_errno("cannot read it", "give a path that every host of the job sees");
  }
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool is_cached(const Cache& cache, Key key) {
  if (!is_folder(cache.image(key) + "/rootfs")) return false;
  const std::string_view refresh = environment_value("MUSTER_CONTAINER_REFRESH").value_or("");
  if (refresh.empty() || !parse_switch(refresh).value_or(true)) return true;
  return read_file(cache.image(key) + "/job", 64).value_or("") == environment_value("SLURM_JOB_ID").value_or("");
}

// An overlay cannot change the files of another user.
bool is_own_root(const ImageName& image) {
  struct stat status{};
  return image.source == Kind::kPath && format_of(image.location) == Format::kFolder &&
         ::stat(image.location.c_str(), &status) == 0 && status.st_uid == ::geteuid() && status.st_gid == ::getegid();
}

Result<UnpackedImage> obtain(const ImageName& image, const Runtime& runtime, const Cache& cache) {
  if (is_own_root(image)) return UnpackedImage{.root = image.location};
  MUSTER_ASSIGN(std::string version, version_of(image));
  const Key key = key_of({"image", std::string(runtime.name()), image.location, std::move(version)});
  if (!cache.try_lock(key)) {
    if (!is_cached(cache, key)) say(fmt::format("waiting for another job to import image {}", image.location));
    MUSTER_TRY(cache.lock(key));
  }
  if (!is_cached(cache, key)) {
    say(fmt::format("importing image {}", image.location));
    const auto began = std::chrono::steady_clock::now();
    MUSTER_TRY(fetch(image, runtime, cache, key));
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    say(fmt::format("imported image {} in {:.1f} s", image.location, taken.count()));
  }
  ::utimensat(AT_FDCWD, cache.image(key).c_str(), nullptr, 0);
  MUSTER_TRY(cache.use(key));
  cache.unlock(key);
  return UnpackedImage{.root = cache.image(key) + "/rootfs", .key = key};
}

}  // namespace

Result<std::unique_ptr<Runtime>> choose_runtime(std::string_view chosen, const std::optional<ImageName>& image) {
  const auto missing = [](std::string what) {
    return fail(Errc::kNotFound, std::move(what), "ask an admin to install it on this host, or put it in your PATH");
  };
  const bool podman = launch::find_program("podman").has_value();
  const bool runc = launch::find_program("runc").has_value();
  const bool apptainer = launch::find_program("apptainer").has_value();
  const bool sif = image && image->source == Kind::kPath && format_of(image->location) == Format::kSif;
  if (chosen == "apptainer" || (chosen.empty() && (sif || (apptainer && !(podman && runc))))) {
    if (apptainer) return make_apptainer();
    return missing(fmt::format("the container runtime apptainer is missing{}", sif ? ", and a SIF file needs it" : ""));
  }
  if (podman && runc) return make_podman();
  if (podman) return missing("the container runtime podman needs runc, which is missing");
  return missing(chosen.empty() ? "a container runtime, podman or apptainer, is missing"
                                : "the container runtime podman is missing");
}

Result<UnpackedImage> obtain_image(const ImageName& image, const Runtime& runtime, const Cache& cache) {
  Result<UnpackedImage> unpacked = obtain(image, runtime, cache);
  if (unpacked) return unpacked;
  return fail_within(fmt::format("cannot import image '{}'", printable(image.location)), unpacked.error());
}

}  // namespace muster::containers
