#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace muster::launch {

// One of Muster's programs, doing for musterd what might hang. It leads a session, and dies with musterd.
struct HelperProgram {
  pid_t pid{};
  Fd socket;  // To its standard output.
};

// `command` starts with a name in program_folder(). If that cannot be run, one message comes in its stead, which
// `excuse` makes.
[[nodiscard]] Result<HelperProgram> start_helper(std::vector<std::string> command,
                                                 std::string (*excuse)(const Error& error));

}  // namespace muster::launch
