#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace muster {

enum class Base64 : bool {
  kPadded,  // With + and /.
  kUrl,     // With - and _, and no padding.
};

[[nodiscard]] std::string to_base64(std::string_view bytes, Base64 form = Base64::kPadded);

// With or without padding. Gives nothing if the text has any other character.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text, Base64 form = Base64::kPadded);

}  // namespace muster
