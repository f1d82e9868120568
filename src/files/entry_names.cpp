#include "files/entry_names.h"

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdint>

#include <fmt/core.h>

#include "base/text.h"
#include "files/place.h"

namespace muster::files {
namespace {

bool starts_with_drive(std::string_view name) {
  return name.size() > 2 && std::isalpha(static_cast<unsigned char>(name[0])) != 0 && name.substr(1, 2) == ":/";
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (const std::size_t length = text.empty() ? 0 : utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

Result<std::string> to_utf8(std::string bytes, const std::string& encoding) {
  constexpr const char* kRemedy = "name the code page of the computer that made it, such as CP437, CP866 or CP932";
  iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  if (std::bit_cast<std::intptr_t>(converter) == -1)
    return fail(Errc::kBadValue, "there is no encoding " + in_quotes(encoding), kRemedy);

  std::string text(4 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv(converter, nullptr, nullptr, &to, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  if (unread > 0 || text.contains('\0'))
    return fail(Errc::kBadValue, fmt::format("the name {} is not in {}", in_quotes(bytes), printable(encoding)),
                kRemedy);
  return text;
}

Result<std::vector<std::string>> split_entry_name(std::string_view name) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(name, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  if (name.starts_with('/') || starts_with_drive(name) || std::ranges::count(parts, "..") != 0) {
    return fail(Errc::kBadValue, fmt::format("its entry {} leads outside the folder", in_quotes(name)),
                "make it again with relative names, and distrust it if it is someone else's");
  }
  if (parts.size() >= kMostDepth)
    return fail(Errc::kTooLarge, fmt::format("its folders are nested {} deep or more", kMostDepth), "use a terminal");
  return parts;
}

std::optional<std::size_t> climb_of(std::string_view target) {
  if (target.empty() || target.starts_with('/')) return std::nullopt;
  std::size_t climb = 0;
  bool descending = false;
  for (const std::string_view part : split(target, '/')) {
    if (part == ".." && descending) return std::nullopt;
    if (part == "..") {
      ++climb;
    } else if (!part.empty() && part != ".") {
      descending = true;
    }
  }
  return climb;
}

std::string archive_stem(std::string_view name) {
  std::string_view stem = name.substr(0, name.rfind('.'));
  if (to_lower(stem).ends_with(".tar")) stem.remove_suffix(4);
  return stem.find_first_not_of('.') == std::string_view::npos ? "unpacked" : std::string(stem);
}

}  // namespace muster::files
