#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"
#include "model/config_entry.h"

// Options that `muster init` and `muster join` share.
namespace muster::admin {

template <class Settings>
Result<> set_name(Settings& settings, std::string_view value) {
  if (!is_name(value))
    return fail(Errc::kBadValue, in_quotes(value) + " is not a valid name", "use letters, digits, '.', '_' and '-'");
  settings.name = value;
  return {};
}

template <class Settings>
Result<> add_address(Settings& settings, std::string_view value) {
  if (!is_address(value)) {
    return fail(Errc::kBadValue, in_quotes(value) + " is not an address",
                "give a host's name or IP address; the port goes in --port");
  }
  settings.addresses.emplace_back(value);
  return {};
}

template <class Settings>
Result<> set_port(Settings& settings, std::string_view value) {
  const auto port = parse_unsigned(value, UINT16_MAX);
  if (!port)
    return fail(Errc::kBadValue, in_quotes(value) + " is not a port",
                "give a number up to 65535, or 0 for any that is free");
  settings.port = static_cast<std::uint16_t>(*port);
  return {};
}

}  // namespace muster::admin
