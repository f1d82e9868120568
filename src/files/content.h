#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"

// Content moves a piece at a time, and is never held whole.
namespace muster::files {

// The next piece, valid until the next call. It is empty at the end; content that is cut short gives an error.
using Source = std::function<Result<std::string_view>()>;

using Sink = std::function<Result<>(std::string_view)>;

}  // namespace muster::files
