#pragma once

#include "cli/sharing/named_table.h"

namespace muster::cli {

struct ShowSettings : TableSettings {
  bool with_associations{};
};

// `words` follow "show" or "list": "users withassoc format=account,qos where user=ada".
[[nodiscard]] Result<> show_records(std::span<const std::string> words, const ShowSettings& settings);

}  // namespace muster::cli
