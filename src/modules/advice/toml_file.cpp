#include "modules/advice/toml_file.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "modules/shell.h"

namespace muster::modules {

Result<std::string> read_saved_file(const std::string& path) {
  MUSTER_ASSIGN(std::string bytes, read_file(path, limits::kMebibyte));
  return clean_saved_text(std::move(bytes)).text;
}

Result<ConfigEntry> parse_versioned_toml(std::string_view text) {
  Result<ConfigEntry> file = ConfigEntry::parse(text);
  if (!file) {
    return fail(Errc::kBadValue, file.error().cause,
                R"(the file is TOML: write key = "text" or key = ["one", "two"], with plain quotes)");
  }
  MUSTER_TRY(file->require("format", std::to_string(kTomlFormat) + " at the top"));
  const ConfigEntry& entry = *file->find("format");
  MUSTER_ASSIGN(const std::uint32_t format, entry.as_count());
  if (format <= kTomlFormat) return file;
  return entry.mistake(
      fmt::format("this is format {}, and this release of Muster reads format {}", format, kTomlFormat),
      "upgrade Muster");
}

Result<std::string> text_of(const ConfigEntry& entry) {
  if (entry.type == ConfigEntry::Type::kText && !entry.text.contains('\0')) return entry.text;
  return entry.mistake(fmt::format("{} must be text", printable(entry.key)), "write it in quotes");
}

Result<std::string> text_in(const ConfigEntry& table, std::string_view key) {
  const ConfigEntry* entry = table.find(key);
  return entry != nullptr ? text_of(*entry) : "";
}

Result<std::vector<std::string>> texts_in(const ConfigEntry& table, std::string_view key) {
  std::vector<std::string> texts;
  for (const ConfigEntry& element : table.elements_of(key)) {
    MUSTER_ASSIGN(texts.emplace_back(), text_of(element));
  }
  return texts;
}

Result<std::span<const ConfigEntry>> entries_in(const ConfigEntry& table, std::string_view key) {
  const ConfigEntry* entry = table.find(key);
  if (entry == nullptr) return {};
  if (entry->type == ConfigEntry::Type::kTable) return entry->children;
  return entry->mistake(fmt::format("{} must be a table", key), fmt::format("write its entries under [{}]", key));
}

Result<std::vector<solver::Variable>> variables_in(const ConfigEntry& table) {
  MUSTER_ASSIGN(const std::span<const ConfigEntry> entries, entries_in(table, "variables"));
  std::vector<solver::Variable> variables;
  for (const ConfigEntry& entry : entries) {
    if (const Result<> named = check_variable_name(entry.key); !named)
      return entry.mistake(named.error().cause, named.error().remedy);
    MUSTER_ASSIGN(std::string value, text_of(entry));
    variables.push_back({entry.key, std::move(value)});
  }
  return variables;
}

}  // namespace muster::modules
