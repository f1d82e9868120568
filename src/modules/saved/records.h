#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "modules/state.h"

// The text that the state and collections are kept in: records such as "module name=GCC version=8.2", with %XX for
// awkward bytes. Readers pass over kinds and keys that they do not know, so later releases can add some.
namespace muster::modules {

struct Record {
  std::string kind;
  std::vector<std::pair<std::string, std::string>> fields{};

  void add(std::string_view key, std::string value) { fields.emplace_back(key, std::move(value)); }
  void add_all(std::string_view key, const std::vector<std::string>& values);
  void add_number(std::string_view key, int value);  // Unless it is 0.

  // Empty, or 0, if it is missing.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] int number(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view key) const;
};

// `separator` is ';' or a newline. The last record is "end", by which text that was cut short is known.
[[nodiscard]] std::string write_records(const std::vector<Record>& records, char separator);
[[nodiscard]] Result<std::vector<Record>> read_records(std::string_view text, char separator);

[[nodiscard]] Record record_of(const Loaded& loaded);
[[nodiscard]] Result<Loaded> loaded_from(const Record& record);

// The module with this file and full name, whose root follows from them.
[[nodiscard]] Module module_from(std::string name, std::string version, std::string file);

}  // namespace muster::modules
