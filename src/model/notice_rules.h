#pragma once

#include "model/config_entry.h"

namespace muster {

// Not built yet.
struct NoticeRules {};

// `table` is [notices], or null if the file has none.
[[nodiscard]] inline Result<NoticeRules> read_notice_rules(const ConfigEntry* /*table*/) { return NoticeRules{}; }

}  // namespace muster
