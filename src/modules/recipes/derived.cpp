#include "modules/recipes/derived.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "solver/pattern.h"

namespace muster::modules {
namespace {

std::string letters_and_digits(std::string_view text) {
  std::string kept = to_upper(text);
  std::erase_if(kept, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; });
  return kept;
}

// Where it is installed: by the variable that EasyBuild, Spack or habit gives it, or else by its paths.
std::optional<std::string> root_of(const Module& module, std::string_view thing, const Facts& facts) {
  for (const std::string_view known_as : {std::string_view(module.name), thing}) {
    const std::string name = letters_and_digits(known_as);
    for (const std::string& wanted : {"EBROOT" + name, name + "ROOT", name + "HOME", name + "DIR", name + "PREFIX"}) {
      for (const auto& [variable, value] : facts.variables) {
        if (letters_and_digits(variable) == wanted) return value;
      }
    }
  }
  for (const std::string_view path : {"CMAKE_PREFIX_PATH", "CPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "PATH"}) {
    const auto found = facts.paths.find(path);
    if (found == facts.paths.end() || found->second.empty()) continue;
    return path == "CMAKE_PREFIX_PATH" ? found->second.front() : parent_of(found->second.front());
  }
  return std::nullopt;
}

Result<std::string> value_of(std::string_view thing, std::string_view field, std::span<const Module> modules,
                             Reader& reader, const solver::Rules& rules) {
  auto module = std::ranges::find(modules, thing, &Module::name);
  if (module == modules.end()) {
    module = std::ranges::find_if(
        modules, [&](const Module& each) { return rules.version_as(thing, each.full_name()).has_value(); });
  }
  if (module == modules.end())
    return fail(Errc::kNotFound, fmt::format("no module is {}", thing), "add that module, or remove the variable");
  const std::string full_name = module->full_name();
  if (field == "version")
    return std::string(solver::release_of(rules.version_as(thing, full_name).value_or(module->version)));
  const Result<Facts>& facts = reader.facts_of(*module);
  if (!facts) return std::unexpected(facts.error());
  if (const auto set = facts->variables.find(field); set != facts->variables.end()) return set->second;
  if (std::optional<std::string> root = field == "root" ? root_of(*module, thing, *facts) : std::nullopt) return *root;
  return fail(Errc::kNotFound, fmt::format("{} has no {}", printable(full_name), field),
              fmt::format("use root, version, or a variable that `module show {}` lists", printable(full_name)));
}

// The NAME.FIELD that `text` starts with between braces, if it does.
std::optional<std::string_view> reference_at(std::string_view text) {
  if (!text.starts_with('{') || !text.contains('}')) return std::nullopt;
  const std::string_view inside = text.substr(1, text.find('}') - 1);
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("._-+/").contains(c);
  };
  const std::size_t dot = inside.rfind('.');
  const bool has_field =
      dot != std::string_view::npos && dot > 0 && dot + 1 < inside.size() && !is_digit(inside[dot + 1]);
  return has_field && std::ranges::all_of(inside, is_allowed) ? std::optional(inside) : std::nullopt;
}

}  // namespace

Result<std::string> derive(std::string_view text, std::span<const Module> modules, Reader& reader,
                           const solver::Rules& rules) {
  std::string derived;
  while (!text.empty()) {
    const std::optional<std::string_view> reference = reference_at(text);
    if (!reference) {
      derived += text.front();
      text.remove_prefix(1);
      continue;
    }
    const std::size_t dot = reference->rfind('.');
    MUSTER_ASSIGN(const std::string value,
                  value_of(reference->substr(0, dot), reference->substr(dot + 1), modules, reader, rules));
    derived += value;
    text.remove_prefix(reference->size() + 2);
  }
  return derived;
}

}  // namespace muster::modules
