#pragma once

#include <string>

// The commands' JSON writes a time's offset as +0100, and programs rely on that. The API's has RFC 3339's +01:00.
namespace muster::cli {

// For the whole process, before it has threads.
void use_rfc3339_times();

[[nodiscard]] std::string as_rfc3339(std::string time);

}  // namespace muster::cli
