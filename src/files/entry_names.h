#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// The names and links inside an archive, which anyone may have made.
namespace muster::files {

[[nodiscard]] bool is_utf8(std::string_view text);

// `encoding` is a name that iconv knows, such as CP437.
[[nodiscard]] Result<std::string> to_utf8(std::string bytes, const std::string& encoding);

// The folders that lead to an entry, and then its own name. Refuses one that begins at a root or has `..`.
[[nodiscard]] Result<std::vector<std::string>> split_entry_name(std::string_view name);

// How many folders a link goes up before it goes down. Nothing if it is absolute, or goes up again later: that could
// be through another link, from anywhere.
[[nodiscard]] std::optional<std::size_t> climb_of(std::string_view target);

// "results" for "results.ZIP" and "results.tar.gz".
[[nodiscard]] std::string archive_stem(std::string_view name);

}  // namespace muster::files
