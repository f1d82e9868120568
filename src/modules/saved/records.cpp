#include "modules/saved/records.h"

#include <charconv>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::modules {
namespace {

void append_escaped(std::string& text, std::string_view value) {
  for (const char c : value) {
    const bool is_plain = (c >= '+' && c <= ':') || (c >= '@' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
    if (is_plain) {
      text += c;
    } else {
      text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
}

std::optional<std::string> unescaped(std::string_view text) {
  std::string value;
  for (std::size_t mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    const std::string_view digits = text.substr(mark + 1, 2);
    unsigned char byte = 0;
    if (digits.size() != 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
      return std::nullopt;
    }
    value.append(text.substr(0, mark)).push_back(static_cast<char>(byte));
    text.remove_prefix(mark + 3);
  }
  return value.append(text);
}

Result<Record> read_record(std::string_view line) {
  const auto [kind, rest] = cut(line, ' ');
  Record record{.kind = std::string(kind)};
  for (const std::string_view field : split(rest.value_or(""), ' ')) {
    if (field.empty()) continue;
    const auto [key, escaped] = cut(field, '=');
    std::optional<std::string> value = escaped ? unescaped(*escaped) : std::nullopt;
    if (!value) return fail(Errc::kBadValue, fmt::format("{} is not of the form key=value", in_quotes(field)));
    record.add(key, *std::move(value));
  }
  return record;
}

}  // namespace

void Record::add_all(std::string_view key, const std::vector<std::string>& values) {
  for (const std::string& value : values) add(key, value);
}

void Record::add_number(std::string_view key, int value) {
  if (value != 0) add(key, std::to_string(value));
}

std::string Record::text(std::string_view key) const {
  for (const auto& [name, value] : fields) {
    if (name == key) return value;
  }
  return "";
}

int Record::number(std::string_view key) const { return static_cast<int>(parse_signed(text(key)).value_or(0)); }

std::vector<std::string> Record::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : fields) {
    if (name == key) values.push_back(value);
  }
  return values;
}

std::string write_records(const std::vector<Record>& records, char separator) {
  std::string text;
  for (const Record& record : records) {
    text += record.kind;
    for (const auto& [key, value] : record.fields) append_escaped(text.append(" ").append(key).append("="), value);
    text += separator;
  }
  return text + "end" + separator;
}

Result<std::vector<Record>> read_records(std::string_view text, char separator) {
  std::vector<Record> records;
  for (std::string_view line : split(text, separator)) {
    line = trim(line);
    if (line == "end") return records;
    if (line.empty() || line.starts_with('#')) continue;
    MUSTER_ASSIGN(Record record, read_record(line));
    records.push_back(std::move(record));
  }
  return fail(Errc::kBadValue, "its end is missing");
}

Record record_of(const Loaded& loaded) {
  Record record{.kind = loaded.is_active() ? "module" : "inactive"};
  record.add("name", loaded.module.name);
  record.add("version", loaded.module.version);
  if (loaded.asked != loaded.module.full_name()) record.add("asked", loaded.asked);
  record.add("file", loaded.module.file);
  if (!loaded.pulled_by.empty()) record.add("for", loaded.pulled_by);
  record.add_number("depth", loaded.depth);
  record.add_number("dependents", loaded.dependents);
  for (const Property& property : loaded.properties) record.add("property", property.name + ':' + property.value);
  record.add_all("family", loaded.families);
  record.add_all("needs", loaded.depends_on);
  record.add_all("adds", loaded.module_paths);
  record.add_all("sourced", loaded.sourced);
  return record;
}

Result<Loaded> loaded_from(const Record& record) {
  Loaded loaded{.module = module_from(record.text("name"), record.text("version"), record.text("file")),
                .asked = record.text("asked"),
                .pulled_by = record.text("for"),
                .depth = record.number("depth"),
                .dependents = record.number("dependents"),
                .standing = record.kind == "module" ? Standing::kActive : Standing::kInactive,
                .families = record.all("family"),
                .depends_on = record.all("needs"),
                .module_paths = record.all("adds"),
                .sourced = record.all("sourced")};
  if (loaded.module.name.empty()) return fail(Errc::kBadValue, "a module has no name");
  if (loaded.asked.empty()) loaded.asked = loaded.module.full_name();
  for (const std::string& property : record.all("property")) {
    const auto [name, value] = cut(property, ':');
    loaded.properties.push_back({std::string(name), std::string(value.value_or(""))});
  }
  return loaded;
}

Module module_from(std::string name, std::string version, std::string file) {
  Module module{.name = std::move(name), .version = std::move(version), .file = std::move(file)};
  const std::size_t end = module.file.rfind('/' + module.full_name());
  if (end != std::string::npos) module.root = module.file.substr(0, end);
  return module;
}

}  // namespace muster::modules
