#include "files/download.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "files/pack.h"

namespace muster::files {
namespace {

void narrow_to(const ByteRange& range, Download& download) {
  const std::uint64_t size = download.size;
  download.is_part = true;
  download.first = std::min(size, range.first.value_or(size - std::min(size, range.last.value_or(0))));
  const std::uint64_t end = range.first && range.last && *range.last < size ? *range.last + 1 : size;
  download.length = end - std::min(end, download.first);
}

}  // namespace

Result<OpenDownload> open_download(const AllowedFolders& allowed, const std::string& path, const Read& request) {
  const std::string name(path == "/" ? "root" : base_name(path));
  if (Result<Fd> folder = allowed.open_folder(path)) {
    if (!open_in(*folder, ".", O_RDONLY | O_DIRECTORY)) return fail_on("read", path);
    return OpenDownload{{.name = name, .is_zip_of_folder = true}, *std::move(folder), path};
  }
  MUSTER_ASSIGN(const Place place, allowed.follow(path));
  MUSTER_ASSIGN(Fd file, open_plain_file(place.folder, place.name, path));
  const std::optional<Status> status = status_of(file);
  if (!status) return fail_on("read", path);

  const auto size = static_cast<std::uint64_t>(status->st_size);
  Download download{.name = name, .version = version_of(*status), .size = size, .length = size};
  if (request.range && (request.range_version.empty() || request.range_version == download.version))
    narrow_to(*request.range, download);
  return OpenDownload{std::move(download), std::move(file), path};
}

Result<> send_download(const OpenDownload& download, const Sink& sink) {
  const Download& description = download.description;
  if (description.is_zip_of_folder) return pack_folder(download.source, description.name, sink);

  std::string piece(kPieceBytes, '\0');
  const std::uint64_t end = description.first + description.length;
  for (std::uint64_t at = description.first; at < end;) {
    const ssize_t count = ::pread(download.source.get(), piece.data(), std::min<std::uint64_t>(piece.size(), end - at),
                                  static_cast<off_t>(at));
    if (count < 0) return fail_on("read", download.path);
    if (count == 0)
      return fail(Errc::kWrongState, fmt::format("'{}' shrank while it was read", printable(download.path)));
    MUSTER_TRY(sink(std::string_view(piece.data(), count)));
    at += count;
  }
  return {};
}

}  // namespace muster::files
