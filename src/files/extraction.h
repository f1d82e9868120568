#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "files/messages.h"

namespace muster::files {

inline constexpr std::uint64_t kMostUnpackedEntries = 1'000'000;

// An archive may grow to this many bytes, or by this factor if that is more.
inline constexpr std::uint64_t kHarmlessUnpackedBytes = std::uint64_t{1} << 30;
inline constexpr std::uint64_t kMostUnpackedGrowth = 200;

struct Extracted {
  Unpacked summary;
  std::optional<std::string> only_folder;  // If everything is in one. No link then leads out of that.
};

// Writes an archive's entries into an empty folder, and nowhere else.
[[nodiscard]] Result<Extracted> extract(const Fd& archive, const Fd& folder, const std::string& name_encoding);

}  // namespace muster::files
