#include "web/http/message.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::web {
namespace {

constexpr bool is_unreserved(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || std::string_view("-._~").contains(c);
}

std::optional<char> escape_at(std::string_view text) {
  unsigned char byte = 0;
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  const std::string_view digits = text.substr(1, 2);
  if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) return std::nullopt;
  return static_cast<char>(byte);
}

std::string decode_form_text(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

}  // namespace

std::optional<std::string_view> Headers::get(std::string_view name) const {
  for (const Field& field : fields) {
    if (equals_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

bool Headers::lists(std::string_view name, std::string_view word) const {
  const auto is_word = [word](std::string_view item) { return equals_ignoring_case(trim(item), word); };
  return std::ranges::any_of(fields, [&](const Field& field) {
    return equals_ignoring_case(field.name, name) && std::ranges::any_of(split(field.value, ','), is_word);
  });
}

void Headers::add(std::string name, std::string value) { fields.push_back({std::move(name), std::move(value)}); }

void Headers::set(std::string name, std::string value) {
  remove(name);
  add(std::move(name), std::move(value));
}

void Headers::remove(std::string_view name) {
  std::erase_if(fields, [name](const Field& field) { return equals_ignoring_case(field.name, name); });
}

std::string_view Request::path() const { return cut(target, '?').first; }

std::vector<Field> Request::query() const { return parse_form(cut(target, '?').second.value_or("")); }

std::optional<std::string> Request::query(std::string_view name) const {
  for (Field& field : query()) {
    if (field.name == name) return std::move(field.value);
  }
  return std::nullopt;
}

std::vector<std::string> Request::cookies(std::string_view name) const {
  std::vector<std::string> values;
  for (const Field& field : headers.fields) {
    if (!equals_ignoring_case(field.name, "Cookie")) continue;
    for (const std::string_view cookie : split(field.value, ';')) {
      const auto [key, value] = cut(trim(cookie), '=');
      if (key == name && value) values.emplace_back(*value);
    }
  }
  return values;
}

bool Request::wants_websocket() const { return headers.lists("Upgrade", "websocket"); }

Response typed_response(std::string content_type, std::string body, int status) {
  Response response{.status = status, .body = std::move(body)};
  response.headers.add("Content-Type", std::move(content_type));
  return response;
}

Response redirect_to(std::string location) {
  Response response{.status = 303};
  response.headers.add("Location", std::move(location));
  return response;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_unreserved(c) || kept.contains(c)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const std::optional<char> escaped = escape_at(text);
    decoded += escaped.value_or(text.front());
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

std::vector<Field> parse_form(std::string_view text) {
  std::vector<Field> fields;
  for (const std::string_view pair : split(text, '&')) {
    const auto [name, value] = cut(pair, '=');
    if (!pair.empty()) fields.push_back({decode_form_text(name), decode_form_text(value.value_or(""))});
  }
  return fields;
}

}  // namespace muster::web
