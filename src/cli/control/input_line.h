#pragma once

#include <optional>
#include <string>

namespace muster::cli {

// The next line of standard input, or nothing at its end. It takes no more, so a shell loop can share the stream.
[[nodiscard]] std::optional<std::string> read_input_line();

}  // namespace muster::cli
