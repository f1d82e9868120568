#pragma once

#include "cli/sharing/named_table.h"

namespace muster::cli {

struct ShowSettings : TableSettings {
  bool with_associations{};
};

// `words` follow "show" or "list": "users withassoc format=account,qos where user=ada".
[[nodiscard]] Result<> show_records(std::span<const std::string> words, const ShowSettings& settings);

// Whether `word` is a start of `name`, of at least so many letters, in any case.
[[nodiscard]] bool abbreviates(std::string_view word, std::string_view name, std::size_t least);

}  // namespace muster::cli
