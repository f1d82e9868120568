#include "base/packed_texts.h"

#include <gmock/gmock.h>

#include "base/codec.h"
#include "base/fields.h"

namespace muster {
namespace {

template <class Texts>
struct Message {
  Texts texts;
  int after{};
  MUSTER_FIELDS(texts, after)
};

TEST(PackedTexts, AreEncodedAsAVectorIs) {
  const std::vector<std::string> texts{"", "A=1", std::string("\0\xff", 2), std::string(700, 'x'), ""};
  const std::string bytes = codec::encode(Message<std::vector<std::string>>{.texts = texts, .after = 7});
  EXPECT_EQ(codec::encode(Message<PackedTexts>{.texts = texts, .after = 7}), bytes);
  const Message<PackedTexts> read = codec::decode<Message<PackedTexts>>(bytes).value();
  EXPECT_EQ(read.texts.unpack(), texts);
  EXPECT_EQ(read.texts.text_bytes(), 705);
  EXPECT_EQ(read.after, 7);
}

}  // namespace
}  // namespace muster
