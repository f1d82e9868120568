#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace muster::cli {

// The hosts in a file of hostlists, each once, in order. '#' starts a comment; a task count ("n1*4") is dropped.
[[nodiscard]] Result<std::vector<std::string>> read_host_file(const std::string& path);

// The value of --nodelist or --exclude: a hostlist, or if it has a '/' the path of such a file.
[[nodiscard]] Result<std::vector<std::string>> read_hosts(const std::string& text);

// The same with a host for each task, as often and in the order that it is written.
[[nodiscard]] Result<std::vector<std::string>> read_task_hosts(const std::string& text);

}  // namespace muster::cli
