#include "files/extraction.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/in_words.h"
#include "base/limits.h"
#include "base/text.h"
#include "files/archive_library.h"
#include "files/entry_names.h"
#include "files/place.h"

namespace muster::files {
namespace {

constexpr const char* kZipCodePage = "CP437";  // What the format prescribes for names that are not marked.
constexpr std::size_t kMostLinkBytes = 16 * limits::kMebibyte;

using Parts = std::vector<std::string>;

// Only filters that are built in: for the others, libarchive would run a program.
Archive new_reader() {
  treat_names_as_utf8();
  Archive reader(archive_read_new(), archive_read_free);
  for (const auto support :
       {archive_read_support_format_zip_seekable, archive_read_support_format_tar, archive_read_support_filter_gzip,
        archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd}) {
    support(reader.get());
  }
  return reader;
}

// Entries that a note is about: how many, and the names of the first few.
class Mentions {
 public:
  void add(const Parts& entry) {
    if (++count_ <= 3) examples_.push_back(in_quotes(join(entry, "/")));
  }

  void report(std::string_view verb, std::string_view noun, std::string_view why,
              std::vector<std::string>& notes) const {
    if (count_ == 0) return;
    notes.push_back(fmt::format("{} {} {}: {}{}", verb, counted(count_, noun), why, join(examples_, ", "),
                                count_ > examples_.size() ? "..." : "."));
  }

 private:
  std::size_t count_ = 0;
  std::vector<std::string> examples_;
};

// A script for sbatch is none: that takes any line ends.
bool is_windows_shell_script(std::string_view name, std::string_view start) {
  const std::string_view line = cut(start, '\n').first;
  const bool is_for_shell = name.ends_with(".sh") || (line.starts_with("#!") && line.ends_with("sh\r"));
  return is_for_shell && line.ends_with('\r') && !start.contains("\n#SBATCH");
}

class Extractor {
 public:
  Extractor(const Fd& folder, std::string name_encoding) : top_(folder), name_encoding_(std::move(name_encoding)) {}

  Result<Extracted> run(const Fd& file) {
    const std::uint64_t size = status_of(file).value_or(Status{}).st_size;
    most_bytes_ = std::max(kHarmlessUnpackedBytes, size * kMostUnpackedGrowth);
    if (archive_read_open_fd(reader_.get(), file.get(), kPieceBytes) != ARCHIVE_OK)
      return fail(Errc::kBadValue, "it is not a whole zip or tar archive", "upload it again, or use a terminal");

    for (std::uint64_t count = 0;; ++count) {
      archive_entry* entry = nullptr;
      const int outcome = archive_read_next_header(reader_.get(), &entry);
      if (outcome == ARCHIVE_EOF) return finish();
      if (outcome < ARCHIVE_WARN || outcome == ARCHIVE_RETRY) return damaged();
      if (count == kMostUnpackedEntries)
        return fail(Errc::kTooLarge, fmt::format("it has more than {} entries", count), "use a terminal");
      MUSTER_TRY(take(entry));
    }
  }

 private:
  Result<> take(archive_entry* entry) {
    MUSTER_ASSIGN(const std::string name, read_name(archive_entry_pathname(entry)));
    MUSTER_ASSIGN(Parts parts, split_entry_name(name));
    if (parts.empty() || parts.front() == "__MACOSX") return {};  // The Finder's own records.
    if (archive_entry_is_encrypted(entry) != 0) return fail(Errc::kBadValue, "it has a password", "use a terminal");

    const mode_t type = archive_entry_filetype(entry);
    const char* original = archive_entry_hardlink(entry);
    if (original == nullptr && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK) {
      special_.add(parts);
      return {};
    }
    const bool is_folder = type == AE_IFDIR || name.ends_with('/');
    note_top(parts, is_folder);
    if (is_folder) {
      MUSTER_TRY(make_way(parts));
      return {};
    }
    if (type == AE_IFLNK) return defer_link(std::move(parts), archive_entry_symlink(entry));
    MUSTER_ASSIGN(const Place place, place_of(parts));
    ++summary_.files;
    return original != nullptr ? write_second_name(place, original) : write_file(place, entry);
  }

  Result<std::string> read_name(const char* bytes) {
    if (bytes == nullptr) return fail(Errc::kBadValue, "it has a name that cannot be read", "use a terminal");
    const bool is_zip = (archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
    std::string name = bytes;
    if (!is_utf8(name) && (is_zip || !name_encoding_.empty())) {
      MUSTER_ASSIGN(name, to_utf8(bytes, name_encoding_.empty() ? kZipCodePage : name_encoding_));
      if (name_encoding_.empty() && guessed_name_.empty()) guessed_name_ = name;
    }
    // Not sooner: in Japanese and Chinese code pages, that byte is also half of many characters.
    if (is_zip) std::ranges::replace(name, '\\', '/');
    return name;
  }

  void note_top(const Parts& parts, bool is_folder) {
    if (first_top_.empty()) first_top_ = parts.front();
    if (parts.front() != first_top_ || (parts.size() == 1 && !is_folder)) has_one_top_ = false;
  }

  // Makes and enters each folder in turn. None can be a link.
  Result<Fd> make_way(std::span<const std::string> folders) const {
    Fd folder = enter(top_, ".");
    for (const std::string& name : folders) {
      Fd inner = enter(folder, name);
      if (!inner && errno == ENOENT && ::mkdirat(folder.get(), name.c_str(), 0777) == 0) inner = enter(folder, name);
      if (!inner) return fail_on("create", join(folders, "/"));
      folder = std::move(inner);
    }
    return folder;
  }

  Result<Place> place_of(std::span<const std::string> parts) const {
    MUSTER_ASSIGN(Fd folder, make_way(parts.first(parts.size() - 1)));
    return Place{.folder = std::move(folder), .name = parts.back(), .path = join(parts, "/")};
  }

  Result<> write_file(const Place& place, archive_entry* entry) {
    MUSTER_TRY(check_room(std::max<la_int64_t>(archive_entry_size(entry), 0)));
    ::unlinkat(place.folder.get(), place.name.c_str(), 0);  // Of two entries with one name, the later counts.
    const mode_t mode = (archive_entry_perm(entry) & 0777) | 0600;
    Fd file = open_in(place.folder, place.name, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (!file) return fail_on("create", place.path);
    const std::uint64_t bytes_before = summary_.bytes;
    while (const la_ssize_t count = archive_read_data(reader_.get(), piece_.data(), piece_.size())) {
      if (count < 0) return fail_within(in_quotes(place.path), damaged().error());
      MUSTER_TRY(check_room(count));  // The size that it gave may have been false.
      const std::string_view piece(piece_.data(), count);
      if (summary_.bytes == bytes_before && is_windows_shell_script(place.name, piece))
        windows_scripts_.add({place.path});
      summary_.bytes += count;
      if (!write_all(file.get(), piece)) return fail_on("write", place.path);
    }
    const std::array times{timespec{.tv_nsec = UTIME_OMIT}, timespec{.tv_sec = archive_entry_mtime(entry)}};
    if (archive_entry_mtime_is_set(entry) != 0) ::futimens(file.get(), times.data());
    if (::close(file.release()) != 0) return fail_on("write", place.path);  // Only now does NFS tell of a full disk.
    return {};
  }

  Result<> write_second_name(const Place& place, const char* first_name) {
    MUSTER_ASSIGN(const std::string name, read_name(first_name));
    MUSTER_ASSIGN(const Parts parts, split_entry_name(name));
    if (parts.empty()) return damaged();
    MUSTER_ASSIGN(const Place first, place_of(parts));
    if (first.path == place.path) return {};  // It was given to tar twice.
    if (::linkat(first.folder.get(), first.name.c_str(), place.folder.get(), place.name.c_str(), 0) != 0)
      return fail_on("create", place.path);
    return {};
  }

  // Links come last, when it is known which folder they must stay in.
  Result<> defer_link(Parts parts, const char* target) {
    links_.emplace_back(std::move(parts), target != nullptr ? target : "");
    link_bytes_ += links_.back().second.size();
    for (const std::string& part : links_.back().first) link_bytes_ += sizeof(std::string) + part.size();
    if (link_bytes_ > kMostLinkBytes) return fail(Errc::kTooLarge, "it has too many links", "use a terminal");
    return {};
  }

  Result<Extracted> finish() {
    const bool hoists = has_one_top_ && !first_top_.empty();
    Mentions outward;
    for (const auto& [parts, target] : links_) {
      MUSTER_ASSIGN(const Place place, place_of(parts));
      if (const auto climb = climb_of(target); !climb || *climb + (hoists ? 1 : 0) >= parts.size()) {
        outward.add(parts);
      } else if (::symlinkat(target.c_str(), place.folder.get(), place.name.c_str()) != 0) {
        return fail_on("create", place.path);
      }
    }
    outward.report("Left out", "link", "that could lead outside the folder", summary_.notes);
    special_.report("Left out", "special file", "(a device or pipe)", summary_.notes);
    windows_scripts_.report("Found", "shell script", "that bash cannot read until you choose Convert to Unix text",
                            summary_.notes);
    if (!guessed_name_.empty()) {
      summary_.notes.push_back(
          fmt::format("The zip does not say how its names are encoded, so they were read as {}. "
                      "If {} looks wrong, unpack it again with another encoding.",
                      kZipCodePage, in_quotes(guessed_name_)));
    }
    return Extracted{std::move(summary_), hoists ? std::optional(first_top_) : std::nullopt};
  }

  Result<> check_room(std::uint64_t bytes) const {
    if (bytes <= most_bytes_ - summary_.bytes) return {};
    return fail(Errc::kTooLarge, fmt::format("it would grow to more than {} times its size", kMostUnpackedGrowth),
                "if you trust it, use a terminal");
  }

  std::unexpected<Error> damaged() const {
    const std::string complaint = complaint_of(reader_.get());
    // Windows packs files of over 2 GB with Deflate64.
    return fail(Errc::kBadValue, printable(trim(complaint)),
                complaint.contains("compression method") ? "use `unzip` in a terminal" : "upload it again");
  }

  const Fd& top_;
  std::string name_encoding_;
  Archive reader_ = new_reader();
  std::string piece_ = std::string(kPieceBytes, '\0');
  std::uint64_t most_bytes_ = 0;
  Unpacked summary_;
  std::string first_top_;
  bool has_one_top_ = true;
  std::vector<std::pair<Parts, std::string>> links_;
  std::size_t link_bytes_ = 0;
  Mentions special_;
  Mentions windows_scripts_;
  std::string guessed_name_;
};

}  // namespace

Result<Extracted> extract(const Fd& archive, const Fd& folder, const std::string& name_encoding) {
  if (!name_encoding.empty()) MUSTER_TRY(to_utf8({}, name_encoding));
  return Extractor(folder, name_encoding).run(archive);
}

}  // namespace muster::files
