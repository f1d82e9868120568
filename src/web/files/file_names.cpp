#include "web/files/file_names.h"

#include <algorithm>

#include "base/text.h"

namespace muster::web {
namespace {

// U+EF80 to U+EFFF are EE BE 80 to EE BF BF.
bool starts_with_spelled_byte(std::string_view text) {
  return (text.starts_with("\xee\xbe") || text.starts_with("\xee\xbf")) && utf8_length(text) == 3;
}

}  // namespace

std::string spell_file_name(std::string_view bytes) {
  std::string spelling;
  while (!bytes.empty()) {
    const std::size_t length = starts_with_spelled_byte(bytes) ? 0 : utf8_length(bytes);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(bytes.front());
      spelling += {'\xee', static_cast<char>(0xbcU | (byte >> 6)), static_cast<char>(0x80U | (byte & 0x3fU))};
    }
    spelling += bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return spelling;
}

std::string file_name_from(std::string_view spelling) {
  std::string bytes;
  while (!spelling.empty()) {
    const bool is_spelled = starts_with_spelled_byte(spelling);
    bytes += is_spelled ? static_cast<char>(((spelling[1] & 0x03) << 6) | (spelling[2] & 0x3f)) : spelling.front();
    spelling.remove_prefix(is_spelled ? 3 : 1);
  }
  return bytes;
}

}  // namespace muster::web
