#include "base/saved_text.h"

#include <algorithm>
#include <optional>
#include <string_view>

namespace muster {
namespace {

enum class ByteOrder : bool { kLittle, kBig };

// Without a mark, UTF-16 still shows in the zero halves of the first two characters.
std::optional<ByteOrder> utf16_order(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return ByteOrder::kLittle;
  if (bytes.starts_with("\xfe\xff")) return ByteOrder::kBig;
  if (bytes.size() < 4) return std::nullopt;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return ByteOrder::kLittle;
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return ByteOrder::kBig;
  return std::nullopt;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xff80U >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
}

std::string from_utf16(std::string_view bytes, ByteOrder order) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const std::size_t high = order == ByteOrder::kBig ? 0 : 1;
    return (static_cast<unsigned char>(bytes[at + high]) << 8) | static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 3 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (unit(at) & 0x3ff);
    } else if ((code & 0xf800) == 0xd800) {
      code = 0xfffd;
    }
    append_utf8(text, code);
  }
  return text;
}

std::string without_returns_at_line_ends(std::string_view text) {
  std::string result;
  for (const char c : text) {
    while (c == '\n' && result.ends_with('\r')) result.pop_back();
    result += c;
  }
  if (result.ends_with('\r')) result.pop_back();
  return result;
}

}  // namespace

CleanText clean_saved_text(std::string bytes) {
  CleanText clean{.text = std::move(bytes)};
  if (const auto order = utf16_order(clean.text)) {
    clean.text = from_utf16(clean.text, *order);
    clean.removed.emplace_back("UTF-16 encoding");
  }
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  if (clean.text.starts_with(kMark)) {
    clean.text.erase(0, kMark.size());
    if (clean.removed.empty()) clean.removed.emplace_back("a byte-order mark");
  }
  if (clean.text.contains("\r\n")) {
    clean.text = without_returns_at_line_ends(clean.text);
    clean.removed.emplace_back("Windows line ends");
  } else if (clean.text.contains('\r') && !clean.text.contains('\n')) {
    std::ranges::replace(clean.text, '\r', '\n');
    clean.removed.emplace_back("old Mac line ends");
  }
  return clean;
}

}  // namespace muster
