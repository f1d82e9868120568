#include "files/pack.h"

#include <algorithm>
#include <ctime>

#include <fmt/core.h>

#include "base/text.h"
#include "files/archive_library.h"
#include "files/draft.h"
#include "files/messages.h"
#include "files/place.h"

namespace muster::files {
namespace {

constexpr std::size_t kMostOmissionBytes = std::size_t{1} << 20;

// Windows reads a backslash as a separator, so `..\..\x` would be unpacked outside the chosen folder there. A zip's
// names are also marked as UTF-8, and some readers refuse all of it for one that is not.
std::string portable_name(std::string_view name) {
  std::string portable;
  while (!name.empty()) {
    const std::size_t length = name.starts_with('\\') ? 0 : utf8_length(name);
    portable += length > 0 ? name.substr(0, length) : fmt::format("%{:02X}", static_cast<unsigned char>(name.front()));
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return portable;
}

class Packer {
 public:
  explicit Packer(const Sink& sink) : sink_(sink) {}

  Result<> run(const Fd& folder, const std::string& name) {
    treat_names_as_utf8();
    archive_write_set_format_zip(zip_.get());
    archive_write_set_options(zip_.get(), "zip:compression-level=1");  // Higher levels are slower than a network.
    archive_write_set_bytes_per_block(zip_.get(), kPieceBytes);
    archive_write_set_bytes_in_last_block(zip_.get(), 1);
    if (archive_write_open(zip_.get(), this, nullptr, pass_on, nullptr) != ARCHIVE_OK) return failure();
    Result<> packed = add_all(folder, portable_name(name));
    if (!packed) archive_write_fail(zip_.get());  // Or freeing it would finish a zip that looks whole.
    return packed;
  }

 private:
  static la_ssize_t pass_on(archive*, void* self, const void* bytes, std::size_t size) {
    const bool sent = static_cast<Packer*>(self)->sink_({static_cast<const char*>(bytes), size}).has_value();
    return sent ? static_cast<la_ssize_t>(size) : -1;
  }

  Result<> add_all(const Fd& folder, const std::string& name) {
    MUSTER_TRY(add(folder, ".", name, 0));
    if (!omissions_.empty()) {
      Status note{};
      note.st_mode = S_IFREG | 0644;
      note.st_size = std::ssize(omissions_);
      note.st_mtime = std::time(nullptr);
      MUSTER_TRY(begin_entry(name + "-LEFT-OUT.txt", note));
      MUSTER_TRY(write(omissions_));
    }
    if (archive_write_close(zip_.get()) != ARCHIVE_OK) return failure();
    return {};
  }

  Result<> add(const Fd& folder, const std::string& name, const std::string& path, std::size_t depth) {
    const std::optional<Status> status = status_in(folder, name);
    if (!status) return omit(fail_on("read", path).error());
    if (S_ISDIR(status->st_mode)) return add_folder(enter(folder, name), *status, path, depth);
    if (const std::optional<std::string> target = S_ISLNK(status->st_mode) ? link_in(folder, name) : std::nullopt)
      return begin_entry(path, *status, target->c_str());
    const Result<Fd> file = open_plain_file(folder, name, path);
    return file ? add_file(*file, status_of(*file).value_or(*status), path) : omit(file.error());
  }

  Result<> add_folder(const Fd& folder, const Status& status, const std::string& path, std::size_t depth) {
    if (depth == kMostDepth) return omit({.cause = fmt::format("'{}' is nested too deep", printable(path))});
    MUSTER_TRY(begin_entry(path, status));
    Result<> added;
    const Result<> listed = for_each_name(folder, path, [&](const std::string& name, unsigned char) {
      if (!target_of_draft(name)) added = add(folder, name, path + '/' + portable_name(name), depth + 1);
      return added;
    });
    return added && !listed ? omit(listed.error()) : added;
  }

  // A file that grows meanwhile, such as a log, is taken as far as it went at first.
  Result<> add_file(const Fd& file, const Status& status, const std::string& path) {
    MUSTER_TRY(begin_entry(path, status));
    for (auto left = static_cast<std::size_t>(status.st_size); left > 0;) {
      const ssize_t count = ::read(file.get(), piece_.data(), std::min(piece_.size(), left));
      if (count < 0) return omit(fail_on("read all of", path).error());
      if (count == 0) return omit({.cause = fmt::format("'{}' shrank while it was read", printable(path))});
      MUSTER_TRY(write({piece_.data(), static_cast<std::size_t>(count)}));
      left -= count;
    }
    return {};
  }

  Result<> begin_entry(const std::string& path, const Status& status, const char* link = nullptr) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_mode(entry.get(), status.st_mode);
    archive_entry_set_mtime(entry.get(), status.st_mtime, 0);
    archive_entry_set_size(entry.get(), S_ISREG(status.st_mode) ? status.st_size : 0);
    archive_entry_set_symlink(entry.get(), link);
    if (archive_write_header(zip_.get(), entry.get()) < ARCHIVE_WARN) return failure();
    return {};
  }

  Result<> write(std::string_view bytes) {
    if (archive_write_data(zip_.get(), bytes.data(), bytes.size()) < 0) return failure();
    return {};
  }

  Result<> omit(const Error& why) {
    if (omissions_.size() >= kMostOmissionBytes) return {};
    omissions_ += why.cause + "\r\n";
    if (omissions_.size() >= kMostOmissionBytes) omissions_ += "and perhaps more\r\n";
    return {};
  }

  std::unexpected<Error> failure() const {
    return fail(Errc::kSystem, "cannot write the zip: " + complaint_of(zip_.get()));
  }

  const Sink& sink_;
  std::string piece_ = std::string(kPieceBytes, '\0');
  std::string omissions_;
  Archive zip_{archive_write_new(), archive_write_free};
};

}  // namespace

Result<> pack_folder(const Fd& folder, const std::string& name, const Sink& sink) {
  return Packer(sink).run(folder, name);
}

}  // namespace muster::files
