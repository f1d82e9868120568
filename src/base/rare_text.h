#pragma once

#include <string>
#include <string_view>

#include "base/rare.h"

namespace muster {

// A text that takes only a pointer's room while it is empty, as it is in most of a million jobs.
class RareText {
 public:
  RareText() = default;
  // NOLINTBEGIN(*-explicit-*)
  RareText(std::string text) : text_(text.empty() ? Rare<std::string>() : std::move(text)) {}
  RareText(std::string_view text) : RareText(std::string(text)) {}
  RareText(const char* text) : RareText(std::string(text)) {}
  operator std::string_view() const { return str(); }
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] const std::string& str() const {
    static const std::string none;
    return text_ ? *text_ : none;
  }
  [[nodiscard]] bool empty() const { return !text_; }
  void clear() { text_.reset(); }

  bool operator==(const RareText& other) const { return str() == other.str(); }

 private:
  Rare<std::string> text_;
};

}  // namespace muster
