#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "files/place.h"

// New content grows under a hidden name beside its target, and takes the target's name only once it is whole.
namespace muster::files {

// ".data.csv.0123456789abcdef.muster-part". A later release must give the same, or uploads would not resume.
[[nodiscard]] std::string draft_name(std::string_view target, std::string_view key);
[[nodiscard]] std::string random_draft_name(std::string_view target);

// The target's name, shortened if it was long; nothing if this is no draft's name.
[[nodiscard]] std::optional<std::string_view> target_of_draft(std::string_view name);

// Whether content that `replaces` this (see Save) may go to the target as it is now.
[[nodiscard]] Result<> check_replaceable(const Place& target, std::string_view replaces);

// For appending. Errc::kBusy if another process has it open so.
[[nodiscard]] Result<Fd> open_draft(const Place& target, const std::string& name, bool create);

// Durably, and whole or not at all. A file that is replaced hands on its permissions.
[[nodiscard]] Result<> publish_draft(const Fd& draft, const std::string& name, const Place& target,
                                     std::string_view replaces);

}  // namespace muster::files
