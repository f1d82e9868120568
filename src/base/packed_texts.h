#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

// A list of texts in one block of memory, for those that are mostly passed on whole. It is encoded as a vector is.
class PackedTexts {
 public:
  PackedTexts() = default;
  PackedTexts(const std::vector<std::string>& texts);  // NOLINT(*-explicit-*)
  PackedTexts(std::initializer_list<std::string> texts) : PackedTexts(std::vector(texts)) {}

  [[nodiscard]] std::vector<std::string> unpack() const;
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] std::size_t text_bytes() const { return bytes_.size(); }

  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(bytes_).substr(start, ends_[index] - start);
  }

  void reserve(std::size_t text_bytes);
  void push_back(std::string_view text) { ends_.push_back(bytes_.append(text).size()); }
  void clear() { *this = {}; }

 private:
  std::string bytes_;
  std::vector<std::size_t> ends_;
};

}  // namespace muster
