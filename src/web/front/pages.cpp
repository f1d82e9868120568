#include "web/front/pages.h"

#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/shipped_file.h"
#include "base/text.h"

namespace muster::web {
namespace {

constexpr std::size_t kLargestPageFile = 16 << 20;

// The component library and the terminal write style elements.
constexpr std::string_view kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "font-src 'self'; connect-src 'self'; worker-src 'self'; manifest-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'";

using Pair = std::pair<std::string_view, std::string_view>;
constexpr auto kPageTypes = std::to_array<Pair>({
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".txt", "text/plain; charset=utf-8"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".woff2", "font/woff2"},
});
constexpr auto kPageCodings = std::to_array<Pair>({{".br", "br"}, {".gz", "gzip"}});

std::string page_type(std::string_view path) {
  for (const auto& [ending, type] : kPageTypes) {
    if (path.ends_with(ending)) return std::string(type);
  }
  return "application/octet-stream";
}

bool accepts_coding(const Request& request, std::string_view coding) {
  for (const std::string_view item : split(request.headers.get("Accept-Encoding").value_or(""), ',')) {
    const auto [name, weight] = cut(item, ';');
    if (trim(name) == coding) return !weight || weight->find_first_of("123456789") != std::string_view::npos;
  }
  return false;
}

}  // namespace

Result<Pages> Pages::load() {
  Pages pages;
  if (const Result<std::string> root = shipped_file("portal")) MUSTER_TRY(pages.add_folder(*root, "/"));
  return pages;
}

Result<> Pages::add_folder(const std::string& root, const std::string& folder) {
  for (const std::string& name : list_folder(root + folder)) {
    const std::string path = folder + name;
    if (path_exists(root + path + "/")) {
      MUSTER_TRY(add_folder(root, path + "/"));
      continue;
    }
    File& file = files_[path];
    MUSTER_ASSIGN(file.bytes, read_file(root + path, kLargestPageFile));
    file.tag = fmt::format("\"{:x}\"", std::hash<std::string>{}(file.bytes));
  }
  return {};
}

Result<> Pages::serve(Exchange& exchange) const {
  const Request& request = exchange.request();
  const bool is_asset = request.path().starts_with("/assets/");  // Named by its content, so it never changes.
  const std::string path(is_asset || files_.contains(request.path()) ? request.path() : "/index.html");
  auto file = files_.find(path);
  if (file == files_.end()) {
    if (is_asset) return fail(Errc::kNotFound, "there is no file " + in_quotes(path), "load the page again");
    return fail(Errc::kNotFound, "share/muster/portal is missing from Muster's files", "install Muster again");
  }

  Headers headers{{{"Content-Type", page_type(path)},
                   {"Content-Security-Policy", std::string(kPagePolicy)},
                   {"Cache-Control", is_asset ? "public, max-age=31536000, immutable" : "no-cache"},
                   {"Vary", "Accept-Encoding"}}};
  for (const auto& [ending, coding] : kPageCodings) {
    const auto packed = files_.find(path + std::string(ending));
    if (packed == files_.end() || !accepts_coding(request, coding)) continue;
    file = packed;
    headers.add("Content-Encoding", std::string(coding));
    break;
  }
  const auto& [bytes, tag] = file->second;
  headers.add("ETag", tag);
  MUSTER_TRY(exchange.begin(request.headers.lists("If-None-Match", tag) ? 304 : 200, std::move(headers), bytes.size()));
  return exchange.write(bytes);
}

}  // namespace muster::web
