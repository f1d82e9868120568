#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "base/time.h"

// What the portal's worker and muster-files say to each other. One process serves one request:
//
//   muster-files:  kGreeting
//   the worker:    a Request; after Save and Append, the content
//   muster-files:  a Reply; after Download, the content
//
// All but the greeting is framed as by wire::FrameStream. Content ends with an empty frame, so a cut shows as one.
namespace muster::files {

// Inside a job, the user's shell may print something first.
inline constexpr std::string_view kGreeting = "\x01muster-files 1\n";
inline constexpr std::size_t kPieceBytes = std::size_t{256} * 1024;

inline constexpr std::uint32_t kMostPageEntries = 1000;
inline constexpr std::uint32_t kMostSkippedEntries = 100'000;

enum class Kind : std::uint8_t { kFile, kFolder, kOther };

struct Entry {
  std::string name;
  Kind kind{};  // Of what a link leads to; kOther if that is missing or outside the allowed folders.
  std::uint64_t size{};
  TimePoint modified{};
  std::uint32_t mode{};
  std::optional<std::string> link{};
  MUSTER_FIELDS(name, kind, size, modified, mode, link)
};

struct ListRoots {};

enum class SortKey : std::uint8_t { kName, kSize, kModified };

struct List {
  std::string search;
  bool hidden{};
  SortKey sort{};
  bool descending{};
  std::uint64_t offset{};
  std::uint64_t limit{};
  MUSTER_FIELDS(search, hidden, sort, descending, offset, limit)
};

// Bytes `first` to `last`. Without `first`, the final `last` bytes.
struct ByteRange {
  std::optional<std::uint64_t> first;
  std::optional<std::uint64_t> last;
  MUSTER_FIELDS(first, last)
};

struct Read {
  std::optional<ByteRange> range;
  std::string range_version;  // If given, and the file is another by now, it is sent whole.
  MUSTER_FIELDS(range, range_version)
};

// What new content may take the place of: nothing, one version of the file, or any.
inline constexpr std::string_view kAnyVersion = "*";

struct Save {
  std::string replaces;
  MUSTER_FIELDS(replaces)
};

// With the path, this names an upload: its pieces may come through any login, at any time.
struct UploadId {
  std::string key;
  std::uint64_t size{};
  MUSTER_FIELDS(key, size)
};

struct FindUpload {
  UploadId id;
  MUSTER_FIELDS(id)
};

struct Append {
  UploadId id;
  std::uint64_t offset{};
  std::string replaces;
  MUSTER_FIELDS(id, offset, replaces)
};

struct DiscardUpload {
  UploadId id;
  MUSTER_FIELDS(id)
};

struct MakeFolder {
  bool parents{};  // As mkdir -p.
  MUSTER_FIELDS(parents)
};

struct Move {
  std::string to;
  MUSTER_FIELDS(to)
};

struct Remove {
  bool recursive{};
  MUSTER_FIELDS(recursive)
};

struct Unpack {
  std::string to;             // If empty, a free name beside the archive.
  std::string name_encoding;  // Of names that are not UTF-8.
  MUSTER_FIELDS(to, name_encoding)
};

using Action = std::variant<std::monostate, ListRoots, List, Read, Save, FindUpload, Append, DiscardUpload, MakeFolder,
                            Move, Remove, Unpack>;

struct Request {
  std::vector<std::string> allowed;  // As the configuration spells them.
  std::string path;
  Action action;
  MUSTER_FIELDS(allowed, path, action)
};

struct Roots {
  std::vector<std::string> paths;
  std::string home;
  MUSTER_FIELDS(paths, home)
};

// What an interrupted upload left.
struct Leftover {
  std::string name;
  std::string meant_for;
  std::uint64_t size{};
  MUSTER_FIELDS(name, meant_for, size)
};

struct Listing {
  std::string path;
  std::vector<Entry> entries;
  std::uint64_t total{};
  bool writable{};
  std::vector<Leftover> leftovers;
  MUSTER_FIELDS(path, entries, total, writable, leftovers)
};

struct Download {
  std::string name;
  bool is_zip_of_folder{};  // If so, the rest is not known.
  std::string version;
  std::uint64_t size{};
  bool is_part{};
  std::uint64_t first{};
  std::uint64_t length{};  // 0 for a part that lies past the end.
  MUSTER_FIELDS(name, is_zip_of_folder, version, size, is_part, first, length)
};

struct Saved {
  std::string path;
  std::string version;
  std::uint64_t size{};
  MUSTER_FIELDS(path, version, size)
};

struct UploadProgress {
  std::uint64_t offset{};
  std::optional<Saved> saved{};
  MUSTER_FIELDS(offset, saved)
};

struct Done {
  std::string path;
  MUSTER_FIELDS(path)
};

struct Unpacked {
  std::string path;
  std::uint64_t files{};
  std::uint64_t bytes{};
  std::vector<std::string> notes;
  MUSTER_FIELDS(path, files, bytes, notes)
};

using Reply = std::variant<std::monostate, Error, Roots, Listing, Download, Saved, UploadProgress, Done, Unpacked>;

[[nodiscard]] std::string encode(const Request& request);
[[nodiscard]] std::string encode(const Reply& reply);
[[nodiscard]] Result<Request> decode_request(std::string_view bytes);
[[nodiscard]] Result<Reply> decode_reply(std::string_view bytes);

}  // namespace muster::files
