#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace muster::network {

// Follows the bytes of a FrameStream as they pass, only to know whether they stop between two messages.
class FrameEdges {
 public:
  void pass(std::string_view bytes) {
    while (!bytes.empty()) {
      if (length_bytes_ < sizeof left_) {
        left_ |= std::uint32_t{static_cast<unsigned char>(bytes.front())} << (8 * length_bytes_++);
        bytes.remove_prefix(1);
        if (length_bytes_ == sizeof left_ && left_ == 0) saw_empty_ = true;
      } else {
        const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(left_, bytes.size()));
        left_ -= count;
        bytes.remove_prefix(count);
      }
      if (length_bytes_ == sizeof left_ && left_ == 0) length_bytes_ = 0;
    }
  }

  [[nodiscard]] bool is_between_messages() const { return length_bytes_ == 0; }
  [[nodiscard]] bool saw_empty_message() const { return saw_empty_; }

 private:
  std::uint32_t left_ = 0;
  std::uint32_t length_bytes_ = 0;
  bool saw_empty_ = false;
};

}  // namespace muster::network
