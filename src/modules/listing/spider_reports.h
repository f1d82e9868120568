#pragma once

#include <span>
#include <string>

#include "modules/listing/survey.h"

// spider's three levels of detail. Scripts search them for Lmod's headings and key phrases, so those are kept.
namespace muster::modules::listing {

// Many names: a line for each with its versions, and its description.
[[nodiscard]] std::string names_report(Offers offers, std::size_t width);
[[nodiscard]] std::string terse_names_report(Offers offers);

// One name. `similar` are other names that hold it.
[[nodiscard]] std::string versions_report(Offers offers, std::span<const std::string> similar, std::size_t width);
[[nodiscard]] std::string terse_versions_report(Offers offers);

// One name and version: how to load it, and its help.
[[nodiscard]] std::string module_report(const Context& context, const Survey& survey, Offers offers,
                                        std::span<const std::string> similar);

}  // namespace muster::modules::listing
