#include "web/files/download_headers.h"

#include <array>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::web {
namespace {

// For <img>, in which even an SVG runs no script. All else is just bytes.
constexpr auto kImageTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".avif", "image/avif"},
    {".bmp", "image/bmp"},
    {".gif", "image/gif"},
    {".jpeg", "image/jpeg"},
    {".jpg", "image/jpeg"},
    {".png", "image/png"},
    {".svg", "image/svg+xml"},
    {".webp", "image/webp"},
});

std::string download_type(const files::Download& download) {
  if (download.is_zip_of_folder) return "application/zip";
  const std::string name = to_lower(download.name);
  for (const auto& [ending, type] : kImageTypes) {
    if (name.ends_with(ending)) return std::string(type);
  }
  return "application/octet-stream";
}

std::optional<files::ByteRange> parse_byte_range(std::string_view header) {
  const auto [unit, span] = cut(header, '=');
  const auto [first, last] = cut(span.value_or(""), '-');
  if (!equals_ignoring_case(unit, "bytes") || !last) return std::nullopt;
  const files::ByteRange range{.first = parse_unsigned(first), .last = parse_unsigned(*last)};
  if ((!first.empty() && !range.first) || (!last->empty() && !range.last)) return std::nullopt;
  if (range.first ? range.last && *range.last < *range.first : !range.last) return std::nullopt;
  return range;
}

}  // namespace

files::Read read_request_from(const Headers& headers) {
  return {.range = parse_byte_range(headers.get("Range").value_or("")),
          .range_version = version_in(headers.get("If-Range").value_or(""))};
}

Headers download_headers(const files::Download& download) {
  const std::string name = printable(download.name) + (download.is_zip_of_folder ? ".zip" : "");
  Headers headers;
  headers.add("Content-Type", download_type(download));
  // The first name is for programs that know no better, such as curl.
  headers.add("Content-Disposition", fmt::format(R"(attachment; filename="{}"; filename*=UTF-8''{})",
                                                 percent_encode(name, " +,=@()"), percent_encode(name)));
  if (download.is_zip_of_folder) return headers;

  headers.add("Accept-Ranges", "bytes");
  headers.add("ETag", entity_tag(download.version));
  if (download.is_part && download.length > 0) {
    headers.add("Content-Range",
                fmt::format("bytes {}-{}/{}", download.first, download.first + download.length - 1, download.size));
  }
  return headers;
}

std::string entity_tag(std::string_view version) { return fmt::format(R"("{}")", version); }

std::string version_in(std::string_view entity_tag) {
  if (entity_tag.starts_with("W/")) entity_tag.remove_prefix(2);  // A proxy that compresses adds it.
  const bool quoted = entity_tag.size() > 2 && entity_tag.starts_with('"') && entity_tag.ends_with('"');
  return std::string(quoted ? entity_tag.substr(1, entity_tag.size() - 2) : entity_tag);
}

}  // namespace muster::web
