#pragma once

#include <span>
#include <string>

#include "cli/report/plain_table.h"

namespace muster::cli {

// RFC 4180, for spreadsheets: text that would be taken for a formula gets a ' before it, and a byte order mark leads
// if there is anything but ASCII, which Excel would otherwise read in the local code page.
[[nodiscard]] std::string format_csv(std::span<const Cells> rows);

}  // namespace muster::cli
