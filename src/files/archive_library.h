#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <memory>
#include <string>

namespace muster::files {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

[[nodiscard]] inline std::string complaint_of(archive* failed) {
  const char* text = archive_error_string(failed);
  return text != nullptr ? text : "it is damaged or cut short";
}

// libarchive takes names to be in the locale's encoding, whatever the user's variables say here.
inline void treat_names_as_utf8() {
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) (void)std::setlocale(LC_CTYPE, "en_US.UTF-8");
}

}  // namespace muster::files
