#pragma once

#include "base/result.h"

namespace muster::files {

// Serves one request, as files/messages.h lays out, over descriptors that may be pipes. An error means that the
// conversation broke off; a request that fails is answered.
[[nodiscard]] Result<> serve(int input, int output);

}  // namespace muster::files
