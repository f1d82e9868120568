#include "admin/backup_file.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include <fmt/format.h>

#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "store/sqlite_files.h"

namespace muster::admin {
namespace {

constexpr std::string_view kConfigName = "muster.toml";
constexpr std::string_view kTrustPrefix = "trust/";

// Every format's seal has this length and start, so that any release can tell what it was given.
constexpr std::uint64_t kFormat = 1;
constexpr std::string_view kSealStart = "\nmuster backup ";
constexpr std::size_t kFormatDigits = 4;
constexpr std::size_t kDigestBytes = 32;
constexpr off_t kSealBytes = kSealStart.size() + kFormatDigits + 1 + 2 * kDigestBytes + 1;

// The seal for a file's first `size` bytes, which are also written to `copy` unless that is negative.
Result<std::string> seal_of(int file, off_t size, int copy) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool hashed = hash && EVP_DigestInit_ex(hash.get(), EVP_sha256(), nullptr) == 1;
  std::string block(limits::kMebibyte, '\0');
  for (off_t offset = 0; hashed && offset < size;) {
    const ssize_t count = ::pread(file, block.data(), std::min<std::size_t>(block.size(), size - offset), offset);
    if (count < 0) return fail_errno("cannot read it");
    if (count == 0) return fail(Errc::kSystem, "it grew shorter while it was read");
    hashed = EVP_DigestUpdate(hash.get(), block.data(), count) == 1;
    if (copy >= 0) MUSTER_TRY(write_all(copy, std::string_view(block).substr(0, count)));
    offset += count;
  }
  std::array<unsigned char, kDigestBytes> digest{};
  if (!hashed || EVP_DigestFinal_ex(hash.get(), digest.data(), nullptr) != 1) {
    return fail(Errc::kSystem, "OpenSSL gives no SHA-256", "check its configuration");
  }
  return fmt::format("{}{:0{}} {:02x}\n", kSealStart, kFormat, kFormatDigits, fmt::join(digest, ""));
}

// Empty if the file does not end with one.
std::string read_seal(const Fd& file) {
  std::string line(kSealBytes, '\0');
  const bool read =
      ::lseek(file.get(), -kSealBytes, SEEK_END) >= 0 && ::read(file.get(), line.data(), line.size()) == kSealBytes;
  return read && line.starts_with(kSealStart) ? line : "";
}

Result<> read_into(std::vector<store::ArchivedFile>& files, const wire::Home& home, std::string name) {
  const std::string path = absolute_path(name, home.path);
  struct stat about{};
  if (::stat(path.c_str(), &about) != 0) {
    return errno == ENOENT ? Result<>() : fail_errno("cannot look at " + in_quotes(path));
  }
  if (!S_ISREG(about.st_mode))
    return fail(Errc::kBadValue, in_quotes(path) + " is not a plain file", "move it elsewhere");
  MUSTER_ASSIGN(std::string bytes, read_file(path, limits::kConfigBytes));
  files.push_back({.name = std::move(name), .mode = about.st_mode & 0777, .bytes = std::move(bytes)});
  return {};
}

}  // namespace

Result<wire::Home> controllers_home() {
  MUSTER_ASSIGN(wire::Home home, wire::Home::own());
  if (path_exists(home.membership())) {
    return fail(Errc::kWrongState,
                fmt::format("{} is the folder of a host that has joined a cluster", in_quotes(home.path)),
                "run this on the controller's host, or choose another MUSTER_HOME");
  }
  if (struct stat about{}; ::stat(home.state().c_str(), &about) == 0 && about.st_uid != ::geteuid()) {
    return fail(Errc::kDenied, fmt::format("Access/permission denied: {} is another user's", in_quotes(home.state())),
                "run this as " + user_name(about.st_uid));
  }
  return home;
}

Result<store::Whereabouts> find_store(const wire::Home& home) {
  MUSTER_ASSIGN(store::Whereabouts place, store::Whereabouts::of(home.state()));
  if (place.has_file || place.signpost) return place;
  return fail(Errc::kNotFound, fmt::format("there is no store in {}", in_quotes(home.path)),
              "run this on the controller's host, as its user and with its MUSTER_HOME");
}

Result<Fd> lock_out_controller(const wire::Home& home) {
  MUSTER_TRY(home.create());
  Result<Fd> lock = lock_file(home.lock());
  if (!lock && lock.error().code == Errc::kBusy) {
    return fail(Errc::kBusy, "a controller is running: " + lock.error().cause, "stop it with `muster down` first");
  }
  return lock;
}

Result<std::vector<store::ArchivedFile>> read_cluster_files(const wire::Home& home) {
  std::vector<store::ArchivedFile> files;
  MUSTER_TRY(read_into(files, home, std::string(kConfigName)));
  if (path_exists(home.trust())) MUSTER_TRY(open_file(home.trust(), O_RDONLY | O_DIRECTORY));
  for (const std::string& name : list_folder(home.trust())) {
    MUSTER_TRY(read_into(files, home, std::string(kTrustPrefix) + name));
  }
  return files;
}

bool is_cluster_file(std::string_view name) {
  if (!name.starts_with(kTrustPrefix)) return name == kConfigName;
  name.remove_prefix(kTrustPrefix.size());
  return !name.empty() && name != "." && name != ".." && !name.contains('/') && !name.contains('\0');
}

Result<> seal(int archive, int backup) {
  const off_t size = ::lseek(archive, 0, SEEK_END);
  MUSTER_ASSIGN(const std::string line, seal_of(archive, size, backup == archive ? -1 : backup));
  MUSTER_TRY(write_all(backup, line));
  if (::fsync(backup) != 0) return fail_errno("cannot write");
  return {};
}

bool has_seal(const std::string& path) { return !read_seal(open_file(path, O_RDONLY).value_or(Fd())).empty(); }

Result<> unseal(const std::string& backup, int archive) {
  MUSTER_ASSIGN(const Fd file, open_file(backup, O_RDONLY | O_NONBLOCK));
  const off_t size = ::lseek(file.get(), 0, SEEK_END) - kSealBytes;
  const std::string line = read_seal(file);
  if (line.empty()) {
    return fail(Errc::kBadValue, "it is not a backup, or has been cut short",
                "give the whole file that `muster backup` wrote, not compressed or piped");
  }
  if (const auto format = parse_unsigned(line.substr(kSealStart.size(), kFormatDigits)); format > kFormat) {
    return fail(Errc::kWrongState,
                fmt::format("it is from a newer release of Muster: its format is {}, and this release knows {}",
                            *format, kFormat),
                "restore it with that release");
  }
  MUSTER_ASSIGN(const std::string expected, seal_of(file.get(), size, archive));
  if (line != expected) return fail(Errc::kBadValue, "it is damaged: its checksum is wrong", "use another copy");
  return {};
}

Draft::Draft(std::string_view near) : path_(fmt::format("{}.draft-{:016x}", near, random_bits())) {}

Draft::~Draft() { store::remove_with_logs(path_); }

Result<Fd> Draft::create() const {
  Fd file(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return fail_errno(fmt::format("cannot create a file in {}", in_quotes(parent_of(path_))));
  return file;
}

void sync_folder_of(const std::string& path) {
  if (const Result<Fd> folder = open_file(parent_of(path), O_RDONLY | O_DIRECTORY)) ::fsync(folder->get());
}

}  // namespace muster::admin
