#include "modules/listing/index_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>

#include <fmt/core.h>

#include "base/codec.h"
#include "base/files.h"
#include "base/system.h"
#include "base/version.h"

namespace muster::modules::listing {
namespace {

constexpr std::size_t kMostIndexBytes = std::size_t{256} << 20;
constexpr std::size_t kSealLength = 32;

struct IndexedEntries {
  std::vector<IndexEntry> entries;
  MUSTER_FIELDS(entries)
};

std::string digest_of(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes)); }

std::string cache_folder(const Environment& environment) {
  if (const std::string cache = environment.value("XDG_CACHE_HOME"); cache.starts_with('/')) return cache;
  const std::string home = environment.value("HOME");
  return home.starts_with('/') ? home + "/.cache" : "";
}

// Hosts of several kinds may share a home, and modulefiles may ask which kind they are on.
std::string kind_of_host() {
  utsname names{};
  ::uname(&names);
  return fmt::format("{} {}", std::string_view(names.machine), std::string_view(names.release));
}

// Not the program's stamp, since hosts that share a home each have their own copy.
std::string this_build() {
  struct stat status{};
  ::stat("/proc/self/exe", &status);
  return fmt::format("{} {}", version(), status.st_size);
}

// In one allocation, which read_all() cannot manage.
std::string read_own_file(const std::string& path) {
  const Result<Fd> file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!file || ::fstat(file->get(), &status) != 0 || status.st_uid != ::geteuid()) return {};
  std::string bytes(std::min<std::size_t>(status.st_size, kMostIndexBytes), '\0');
  return ::read(file->get(), bytes.data(), bytes.size()) == status.st_size ? std::move(bytes) : std::string();
}

// Root with a user's HOME, as under `sudo -E`, must not leave folders there that the user cannot write in.
bool would_be_own(std::string path) {
  struct stat status{};
  while (::stat(path.c_str(), &status) != 0 && path != "/") path = parent_of(path);
  return status.st_uid == ::geteuid() || (status.st_mode & S_IWOTH) != 0;
}

}  // namespace

StoredEntries::StoredEntries(std::string bytes) : bytes_(std::move(bytes)) {
  try {
    for (protozero::pbf_reader reader(bytes_); reader.next(1, protozero::pbf_wire_type::length_delimited);) {
      const protozero::data_view view = reader.get_view();
      const std::string_view entry(view.data(), view.size());
      by_key_.emplace_back(codec::peek(entry, {}, 1).value_or(0), entry);
    }
  } catch (const protozero::exception&) {
    by_key_.clear();
  }
  std::ranges::sort(by_key_);
}

Result<IndexEntry> StoredEntries::find(std::uint64_t key) const {
  const auto found = std::ranges::lower_bound(by_key_, key, {}, [](const auto& entry) { return entry.first; });
  if (found == by_key_.end() || found->first != key) return fail(Errc::kNotFound, "not indexed");
  return codec::decode<IndexEntry>(found->second);
}

IndexFiles::IndexFiles(const Environment& environment, const std::string& root) {
  const std::string key = fmt::format("{} {}", kind_of_host(), root);
  identity_ = fmt::format("{} {} {} {}", this_build(), environment.value("LMOD_IGNORE_DIRS"),
                          environment.value("LMOD_ALLOW_TCL_MFILES"), key);
  if (const std::string folder = cache_folder(environment); !folder.empty()) {
    stem_ = fmt::format("{}/muster/modules/{}", folder, digest_of(key));
  }
}

std::string IndexFiles::seal_of(std::string_view body) const { return digest_of(identity_) + digest_of(body); }

std::string IndexFiles::read_part(std::string_view suffix) const {
  std::string body = stem_.empty() ? "" : read_own_file(fmt::format("{}.{}", stem_, suffix));
  if (body.size() < kSealLength) return {};
  const std::string seal = body.substr(body.size() - kSealLength);
  body.resize(body.size() - kSealLength);
  if (seal != seal_of(body)) return {};
  return body;
}

void IndexFiles::write_part(std::string_view suffix, std::string_view body) const {
  if (stem_.empty() || !would_be_own(parent_of(stem_)) || !make_folders(parent_of(stem_), 0700)) return;
  // Not replace_file(): the seal makes up for the lack of a sync.
  const std::string path = fmt::format("{}.{}", stem_, suffix);
  const std::string draft = fmt::format("{}.{:x}", path, random_bits());
  const Result<Fd> file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) return;
  const bool placed = write_all(file->get(), body) && write_all(file->get(), seal_of(body)) &&
                      std::rename(draft.c_str(), path.c_str()) == 0;
  if (!placed) ::unlink(draft.c_str());
}

IndexedScan IndexFiles::read_scan() const {
  return codec::decode<IndexedScan>(read_part("names")).value_or(IndexedScan{});
}

StoredEntries IndexFiles::read_entries() const { return StoredEntries(read_part("contents")); }

void IndexFiles::write(const IndexedScan& scan) const { write_part("names", codec::encode(scan)); }
void IndexFiles::write(std::vector<IndexEntry> entries) const {
  write_part("contents", codec::encode(IndexedEntries{std::move(entries)}));
}

}  // namespace muster::modules::listing
