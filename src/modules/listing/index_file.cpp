#include "modules/listing/index_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

#include <fmt/core.h>

#include "base/codec.h"
#include "base/files.h"
#include "base/system.h"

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

bool is_own_file(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == ::geteuid();
}

// Root with a user's HOME, as under `sudo -E`, must not leave folders there that the user cannot write in.
bool would_be_own(std::string path) {
  struct stat status{};
  while (::stat(path.c_str(), &status) != 0 && path != "/") path = parent_of(path);
  return status.st_uid == ::geteuid() || (status.st_mode & S_IWOTH) != 0;
}

}  // namespace

IndexFiles::IndexFiles(const Environment& environment, const std::string& root) {
  const std::string key = fmt::format("{} {}", kind_of_host(), root);
  const Stamp program = stamp_of("/proc/self/exe");
  identity_ = fmt::format("{} {} {} {} {}", program.size, program.modified, environment.value("LMOD_IGNORE_DIRS"),
                          environment.value("LMOD_ALLOW_TCL_MFILES"), key);
  if (const std::string folder = cache_folder(environment); !folder.empty()) {
    stem_ = fmt::format("{}/muster/modules/{}", folder, digest_of(key));
  }
}

std::string IndexFiles::seal_of(std::string_view body) const { return digest_of(identity_) + digest_of(body); }

template <class T>
T IndexFiles::read_part(std::string_view suffix) const {
  if (stem_.empty()) return {};
  const Result<Fd> file = open_file(fmt::format("{}.{}", stem_, suffix), O_RDONLY | O_NONBLOCK);
  if (!file || !is_own_file(file->get())) return {};
  const Result<std::string> bytes = read_all(file->get(), kMostIndexBytes, stem_);
  if (!bytes || bytes->size() < kSealLength) return {};
  const std::string_view body = std::string_view(*bytes).substr(kSealLength);
  return bytes->starts_with(seal_of(body)) ? codec::decode<T>(body).value_or(T{}) : T{};
}

void IndexFiles::write_part(std::string_view suffix, std::string_view body) const {
  if (stem_.empty() || !would_be_own(parent_of(stem_)) || !make_folders(parent_of(stem_), 0700)) return;
  // Not replace_file(): the seal makes up for the lack of a sync.
  const std::string path = fmt::format("{}.{}", stem_, suffix);
  const std::string draft = fmt::format("{}.{:x}", path, random_bits());
  const Result<Fd> file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) return;
  const bool placed = write_all(file->get(), seal_of(body)) && write_all(file->get(), body) &&
                      std::rename(draft.c_str(), path.c_str()) == 0;
  if (!placed) ::unlink(draft.c_str());
}

IndexedScan IndexFiles::read_scan() const { return read_part<IndexedScan>("names"); }
std::vector<IndexEntry> IndexFiles::read_entries() const { return read_part<IndexedEntries>("contents").entries; }

void IndexFiles::write(const IndexedScan& scan) const { write_part("names", codec::encode(scan)); }
void IndexFiles::write(std::vector<IndexEntry> entries) const {
  write_part("contents", codec::encode(IndexedEntries{std::move(entries)}));
}

}  // namespace muster::modules::listing
