#pragma once

#include <string>
#include <string_view>

// A file's name is bytes, and JSON holds only Unicode. In the API, a byte that is no part of a UTF-8 character is
// spelled as U+EF00 plus its value, which is for private use. So every file can be listed and named again.
namespace muster::web {

[[nodiscard]] std::string spell_file_name(std::string_view bytes);
[[nodiscard]] std::string file_name_from(std::string_view spelling);

}  // namespace muster::web
