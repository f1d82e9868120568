#include "model/config_entry.h"

#include <algorithm>

#include <fmt/core.h>
#define TOML_ENABLE_FORMATTERS 0
// toml++ 3.3 asserts things of its input, as on "[[[", that it then goes on to check and report properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

using Type = ConfigEntry::Type;

constexpr const char* kSpanExamples = R"(write one such as "30s", "45m", "4h", "2d" or "2-00:00:00")";

std::string iso_text(const toml::date_time& written) {
  const auto& [date, time, offset] = written;
  std::string text = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", date.year, date.month, date.day, time.hour,
                                 time.minute, time.second);
  if (!offset) return text;
  const int minutes = std::abs(offset->minutes);
  return fmt::format("{}{}{:02}:{:02}", text, offset->minutes < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) { return wanted == '0' ? is_digit(c) : c == wanted; });
}

// Unlike "tomorrow", these mean the same whenever the file is read.
std::optional<TimePoint> parse_iso_time(std::string text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  const auto number = [&](std::size_t at, std::size_t digits) {
    return static_cast<int>(parse_signed(std::string_view(text).substr(at, digits)).value_or(0));
  };
  if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
  if (text.ends_with('Z')) text.replace(text.size() - 1, 1, "+00:00");
  std::optional<std::chrono::minutes> offset;
  if (const std::size_t at = text.find_first_of("+-", 10); at != std::string::npos) {
    if (!has_shape(std::string_view(text).substr(at + 1), "00:00")) return std::nullopt;
    offset = std::chrono::minutes((text[at] == '-' ? -1 : 1) * (number(at + 1, 2) * 60 + number(at + 4, 2)));
    text.resize(at);
  }
  if (text.size() == 10 || text.size() == 16) text += kShape.substr(text.size());
  if (!has_shape(text, kShape)) return std::nullopt;
  const Result<TimePoint> local = parse_date_time(text, {}, Tense::kFuture);
  if (!local) return std::nullopt;
  if (!offset) return *local;
  const std::chrono::sys_days day = std::chrono::year(number(0, 4)) / number(5, 2) / number(8, 2);
  return day + Seconds(number(11, 2) * 3600 + number(14, 2) * 60 + number(17, 2)) - *offset;
}

ConfigEntry convert(std::string_view key, std::uint32_t line, const toml::node& node) {
  ConfigEntry entry{.key = std::string(key), .line = std::max(line, 1U), .type = Type::kOther};
  if (const toml::table* table = node.as_table()) {
    entry.type = Type::kTable;
    for (const auto& [name, value] : *table)
      entry.children.push_back(convert(name.str(), name.source().begin.line, value));
    std::ranges::stable_sort(entry.children, {}, &ConfigEntry::line);
  } else if (const toml::array* list = node.as_array()) {
    entry.type = Type::kList;
    for (const toml::node& element : *list)
      entry.children.push_back(convert(key, element.source().begin.line, element));
  } else if (node.is_string()) {
    entry.type = Type::kText;
    entry.text = node.as_string()->get();
  } else if (node.is_integer() || node.is_boolean()) {
    entry.type = node.is_integer() ? Type::kInteger : Type::kBoolean;
    entry.integer = node.is_integer() ? node.as_integer()->get() : static_cast<int>(node.as_boolean()->get());
  } else if (node.is_date() || node.is_date_time()) {
    entry.type = Type::kDateTime;
    entry.text = iso_text(node.is_date() ? toml::date_time(node.as_date()->get()) : node.as_date_time()->get());
  }
  return entry;
}

std::unexpected<Error> bad_name(const ConfigEntry& entry, std::string_view name) {
  return entry.mistake(fmt::format("{} is not a valid name for {}", in_quotes(name), entry.key),
                       "use letters, digits, '.', '_' and '-', in quotes");
}

template <class T>
Result<T> located(const ConfigEntry& entry, Result<T> result) {
  if (!result) return entry.mistake(fmt::format("{}: {}", entry.key, result.error().cause), result.error().remedy);
  return result;
}

// Outside quotes and comments, toml++ 3.3 has undefined behaviour on some characters beyond ASCII.
bool has_bare_non_ascii(std::string_view line) {
  char quote = 0;
  for (std::size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    const char c = line[i];
    if (quote == 0 && static_cast<unsigned char>(c) >= 0x80) return true;
    if (quote == '"' && c == '\\') {
      ++i;
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    }
  }
  return false;
}

}  // namespace

bool is_name(std::string_view text) {
  const auto allowed = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '_' || c == '-';
  };
  return !text.empty() && text.size() <= limits::kHostNameBytes && text.front() != '.' && text.front() != '-' &&
         std::ranges::all_of(text, allowed);
}

bool is_address(std::string_view text) {
  const bool is_ipv6 = text.contains("::") || std::ranges::count(text, ':') == 7;
  return is_name(text) || (is_ipv6 && text.find_first_not_of("0123456789abcdefABCDEF:.") == std::string_view::npos);
}

Result<Seconds> parse_span(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view unit = trim(text.substr(digits.size()));
  // A bare number could mean seconds or, as in Slurm's time limits, minutes.
  if (unit.empty()) return fail(Errc::kBadValue, in_quotes(text) + " needs a unit", kSpanExamples);
  if (digits.empty() || unit.size() != 1 || !std::string_view("smhd").contains(unit.front()))
    return parse_duration(text);
  const auto part = [&](char letter) { return unit.front() == letter ? digits : "0"; };
  return parse_duration(fmt::format("{}-{}:{}:{}", part('d'), part('h'), part('m'), part('s')));
}

Result<ConfigEntry> ConfigEntry::parse(std::string_view toml_text) {
  ConfigEntry place;
  for (const std::string_view written : split(toml_text, '\n')) {
    ++place.line;
    if (!has_bare_non_ascii(written)) continue;
    return place.mistake("a character outside quotes is not plain ASCII",
                         "retype any typographic quotes, dashes or spaces as plain ones");
  }
  try {
    return convert("the file", 1, toml::parse(toml_text));
  } catch (const toml::parse_error& error) {
    place.line = error.source().begin.line;
    return place.mistake(
        error.description(),
        R"(the file is TOML: write key = "text" or key = 8, under [cluster], [[hosts]] or [[partitions]])");
  }
}

std::unexpected<Error> ConfigEntry::mistake(std::string_view cause, std::string remedy) const {
  return fail(Errc::kBadValue, fmt::format("line {}: {}", line, cause), std::move(remedy));
}

Result<> ConfigEntry::expect_keys(std::span<const std::string_view> known) const {
  const std::string keys = join(std::vector<std::string>(known.begin(), known.end()), ", ");
  if (type != Type::kTable)
    return mistake(fmt::format("{} must be a table", key), fmt::format("its keys are {}", keys));
  for (const ConfigEntry& child : children) {
    if (std::ranges::count(known, child.key) > 0) continue;
    const auto near = nearest(child.key, known);
    return child.mistake(fmt::format("unknown key {} in {}", in_quotes(child.key), key),
                         near ? fmt::format("did you mean {}?", *near) : fmt::format("the keys here are {}", keys));
  }
  return {};
}

const ConfigEntry* ConfigEntry::find(std::string_view wanted) const {
  const auto child = std::ranges::find(children, wanted, &ConfigEntry::key);
  return child == children.end() ? nullptr : &*child;
}

const ConfigEntry& ConfigEntry::place_of(std::string_view wanted) const {
  const ConfigEntry* entry = find(wanted);
  return entry != nullptr ? *entry : *this;
}

Result<> ConfigEntry::require(std::string_view wanted, std::string_view example) const {
  if (find(wanted) != nullptr) return {};
  return mistake(fmt::format("this entry of {} has no {}", key, wanted), fmt::format("add {} = {}", wanted, example));
}

std::span<const ConfigEntry> ConfigEntry::elements_of(std::string_view wanted) const {
  const ConfigEntry* entry = find(wanted);
  return entry != nullptr ? entry->elements() : std::span<const ConfigEntry>();
}

std::span<const ConfigEntry> ConfigEntry::elements() const {
  return type == Type::kList ? std::span(children) : std::span(this, 1);
}

Result<bool> ConfigEntry::as_boolean() const {
  if (type == Type::kBoolean) return integer != 0;
  return mistake(fmt::format("{} must be true or false", key), "write it without quotes");
}

Result<std::uint32_t> ConfigEntry::as_count() const {
  if (type == Type::kInteger && integer >= 1 && integer <= limits::kCount) return static_cast<std::uint32_t>(integer);
  return mistake(fmt::format("{} must be a whole number from 1 to {}", key, limits::kCount), "write it without quotes");
}

Result<std::uint32_t> ConfigEntry::as_amount() const {
  if (type == Type::kInteger && integer >= 0 && integer <= limits::kCount) return static_cast<std::uint32_t>(integer);
  return mistake(fmt::format("{} must be a whole number from 0 to {}", key, limits::kCount), "write it without quotes");
}

Result<std::int32_t> ConfigEntry::as_signed() const {
  constexpr std::int64_t kMost = limits::kCount;
  if (type == Type::kInteger && integer >= -kMost && integer <= kMost) return static_cast<std::int32_t>(integer);
  return mistake(fmt::format("{0} must be a whole number from -{1} to {1}", key, kMost), "write it without quotes");
}

Result<std::string> ConfigEntry::as_remark() const {
  if (type == Type::kText && text.size() <= limits::kLabelBytes && printable(text) == text) return text;
  return mistake(fmt::format("{} must be one line of text, of at most {} bytes", key, limits::kLabelBytes),
                 "write it in quotes, without control characters");
}

Result<std::string> ConfigEntry::as_name() const {
  if (!is_name(text)) return bad_name(*this, text);
  return text;
}

Result<std::vector<std::string>> ConfigEntry::as_names() const {
  std::vector<std::string> names;
  for (const ConfigEntry& element : elements()) {
    MUSTER_ASSIGN(names.emplace_back(), element.as_name());
  }
  return names;
}

Result<std::vector<std::string>> ConfigEntry::as_logins() const {
  std::vector<std::string> names;
  for (const ConfigEntry& element : elements()) {
    const std::string& name = element.text;
    if (name.empty() || name.find_first_of(",:") != std::string::npos || trim(name) != name || !element.as_remark()) {
      return element.mistake(fmt::format("{} is not a valid name for {}", in_quotes(name), key),
                             R"(put each name in quotes of its own, as in ["ana", "bo"])");
    }
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

Result<std::vector<std::string>> ConfigEntry::as_hostlist() const {
  std::vector<std::string> parts;
  for (const ConfigEntry& element : elements()) {
    if (element.type != Type::kText)
      return element.mistake(fmt::format("{} must be a hostlist", key), "write \"n[1-4]\"");
    parts.push_back(element.text);
  }
  MUSTER_ASSIGN(std::vector<std::string> names, located(*this, expand_hostlist(join(parts, ","))));
  if (names.empty()) return mistake(fmt::format("{} names no host", key), "write a hostlist such as \"n[1-4]\"");
  if (const auto bad = std::ranges::find_if_not(names, is_name); bad != names.end()) return bad_name(*this, *bad);
  return names;
}

Result<std::string> ConfigEntry::as_path() const {
  if (text.starts_with('/') && text.size() <= limits::kPathBytes && printable(text) == text) return text;
  return mistake(fmt::format("{} must be a full path, and {} is not one", key, in_quotes(text)),
                 "write it in quotes, starting with /");
}

Result<std::vector<std::string>> ConfigEntry::as_addresses() const {
  constexpr const char* kRemedy = "write a host's name or IP address in quotes, without a port";
  std::vector<std::string> addresses;
  for (const ConfigEntry& element : elements()) {
    if (!is_address(element.text)) return element.mistake(in_quotes(element.text) + " is not an address", kRemedy);
    addresses.push_back(element.text);
  }
  if (addresses.empty()) return mistake(fmt::format("{} is empty", key), kRemedy);
  return addresses;
}

Result<std::uint16_t> ConfigEntry::as_port() const {
  if (type == Type::kInteger && integer >= 1 && integer <= UINT16_MAX) return static_cast<std::uint16_t>(integer);
  return mistake(fmt::format("{} must be a whole number from 1 to {}", key, UINT16_MAX), "write it without quotes");
}

Result<Mebibytes> ConfigEntry::as_memory() const {
  Result<Mebibytes> amount = located(*this, parse_memory(type == Type::kInteger ? std::to_string(integer) : text));
  if (amount && amount->value == 0) return mistake(fmt::format("{} is zero", key), "write an amount such as \"64G\"");
  return amount;
}

Result<Seconds> ConfigEntry::as_duration() const {
  if (type != Type::kText) return mistake(fmt::format("{} needs a unit", key), kSpanExamples);
  return located(*this, parse_span(text));
}

Result<Seconds> ConfigEntry::as_wait() const {
  Result<Seconds> span = as_duration();
  if (span == Seconds{0}) return mistake(fmt::format("{} is zero", key), "give it at least \"1s\"");
  return span;
}

Result<TimePoint> ConfigEntry::as_time() const {
  if (const std::optional<TimePoint> time = parse_iso_time(text)) return *time;
  return mistake(fmt::format("{} must be a date and time, and {} is not one", key, in_quotes(text)),
                 R"(write one such as "2027-01-05T08:00")");
}

}  // namespace muster
