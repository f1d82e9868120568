#include "sim/trace_file.h"

#include <array>
#include <memory>

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"

namespace muster::sim {
namespace {

constexpr std::size_t kMostBytes = 1024 * limits::kMebibyte;
constexpr std::string_view kGzipMark = "\x1f\x8b";

struct OtherFormat {
  std::string_view mark;
  std::string_view tool;
};
constexpr auto kOtherFormats = std::to_array<OtherFormat>(
    {{"BZh", "bzip2"}, {"\xfd\x37zXZ", "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"PK\x03\x04", "zip"}});

Result<std::string> gunzip(std::string_view bytes) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()), .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) return fail(Errc::kSystem, "zlib cannot start");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ender(&stream, inflateEnd);
  std::string text;
  std::array<char, 65'536> buffer{};
  while (text.size() <= kMostBytes) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    text.append(buffer.data(), buffer.size() - stream.avail_out);
    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0) return text;
      inflateReset(&stream);  // Gzipped files may be joined end to end.
    } else if (status != Z_OK) {
      return fail(Errc::kBadValue,
                  status == Z_BUF_ERROR ? "the gzipped data is cut short" : "the gzipped data is damaged",
                  "fetch the file again");
    }
  }
  return fail(Errc::kTooLarge, fmt::format("it unpacks to over {} MiB", kMostBytes / limits::kMebibyte),
              "replay a part of it");
}

}  // namespace

Result<TraceFile> decode_trace(std::string name, std::string bytes) {
  if (bytes.starts_with(kGzipMark)) {
    Result<std::string> unpacked = gunzip(bytes);
    if (!unpacked) return fail_within(name, std::move(unpacked).error());
    bytes = *std::move(unpacked);
  }
  for (const auto& [mark, tool] : kOtherFormats) {
    if (!bytes.starts_with(mark)) continue;
    return fail(Errc::kBadValue, fmt::format("{} is packed with {}", name, tool),
                "unpack it first; only gzip is read as it is");
  }
  return TraceFile{.name = std::move(name), .text = clean_saved_text(std::move(bytes)).text};
}

Result<TraceFile> read_trace(const std::string& path) {
  const bool piped = path == "-";
  const std::string name = piped ? "standard input" : path;
  MUSTER_ASSIGN(std::string bytes, piped ? read_all(STDIN_FILENO, kMostBytes, name) : read_file(path, kMostBytes));
  return decode_trace(name, std::move(bytes));
}

}  // namespace muster::sim
