#include "base/packed_texts.h"

namespace muster {

PackedTexts::PackedTexts(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) push_back(text);
}

std::vector<std::string> PackedTexts::unpack() const {
  std::vector<std::string> texts;
  texts.reserve(size());
  for (std::size_t index = 0; index < size(); ++index) texts.emplace_back((*this)[index]);
  return texts;
}

void PackedTexts::reserve(std::size_t text_bytes) {
  constexpr std::size_t kUsualTextBytes = 32;
  bytes_.reserve(text_bytes);
  ends_.reserve(text_bytes / kUsualTextBytes);
}

}  // namespace muster
