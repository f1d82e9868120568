#include "files/upload.h"

#include <cerrno>
#include <limits>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "files/draft.h"

namespace muster::files {
namespace {

std::string draft_for(const Place& target, const UploadId& id) {
  return draft_name(target.name, fmt::format("{}/{}", id.size, id.key));
}

// Returns the number of bytes, which is at most `room`.
Result<std::uint64_t> pour(const Source& content, const Fd& draft, std::uint64_t room, const Place& target) {
  std::uint64_t poured = 0;
  while (true) {
    MUSTER_ASSIGN(const std::string_view piece, content());
    if (piece.empty()) return poured;
    if (piece.size() > room - poured)
      return fail(Errc::kBadValue, "the content goes past the upload's size", "give the size of the whole file");
    if (!write_all(draft.get(), piece)) return fail_on("write", target.path);
    poured += piece.size();
  }
}

Result<Saved> publish(const Fd& draft, const std::string& name, const Place& target, std::string_view replaces) {
  MUSTER_TRY(publish_draft(draft, name, target, replaces));
  const std::optional<Status> status = status_of(draft);
  if (!status) return fail_on("read", target.path);
  return Saved{
      .path = target.path, .version = version_of(*status), .size = static_cast<std::uint64_t>(status->st_size)};
}

std::unexpected<Error> wrong_offset(const Place& target, std::uint64_t stored, std::uint64_t offset) {
  return fail(Errc::kWrongState,
              fmt::format("the upload of '{}' has {} bytes, not {}", printable(target.path), stored, offset),
              fmt::format("go on from offset {}", stored));
}

}  // namespace

Result<Saved> save(const Place& target, const Save& request, const Source& content) {
  MUSTER_TRY(check_replaceable(target, request.replaces));
  const std::string name = random_draft_name(target.name);
  const auto write_and_publish = [&]() -> Result<Saved> {
    MUSTER_ASSIGN(const Fd draft, open_draft(target, name, true));
    MUSTER_TRY(pour(content, draft, std::numeric_limits<std::uint64_t>::max(), target));
    return publish(draft, name, target, request.replaces);
  };
  Result<Saved> saved = write_and_publish();
  if (!saved) ::unlinkat(target.folder.get(), name.c_str(), 0);
  return saved;
}

UploadProgress find_upload(const Place& target, const UploadId& id) {
  const std::optional<Status> status = status_in(target.folder, draft_for(target, id));
  return {.offset = status ? static_cast<std::uint64_t>(status->st_size) : 0};
}

Result<UploadProgress> append(const Place& target, const Append& request, const Source& content) {
  MUSTER_TRY(check_replaceable(target, request.replaces));
  const std::string name = draft_for(target, request.id);
  const Result<Fd> draft = open_draft(target, name, request.offset == 0);
  if (!draft && draft.error().code != Errc::kNotFound) return std::unexpected(draft.error());
  const std::uint64_t stored = find_upload(target, request.id).offset;
  if (!draft || stored != request.offset || stored > request.id.size)
    return wrong_offset(target, stored, request.offset);

  const Result<std::uint64_t> added = pour(content, *draft, request.id.size - stored, target);
  // The draft's length is the offset to resume from, so it must not outrun its content in a power cut.
  if (::fdatasync(draft->get()) != 0) return fail_on("write", target.path);
  if (!added) return std::unexpected(added.error());

  UploadProgress progress{.offset = stored + *added};
  if (progress.offset == request.id.size) {
    MUSTER_ASSIGN(progress.saved, publish(*draft, name, target, request.replaces));
  }
  return progress;
}

Result<> discard_upload(const Place& target, const UploadId& id) {
  if (::unlinkat(target.folder.get(), draft_for(target, id).c_str(), 0) != 0 && errno != ENOENT)
    return fail_on("discard the upload of", target.path);
  return {};
}

}  // namespace muster::files
