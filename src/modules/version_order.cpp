#include "modules/version_order.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace muster::modules {
namespace {

// Words start with '*', so that they sort before numbers; a release sorts after the words that mark its previews.
constexpr std::string_view kRelease = "*zfinal";
constexpr std::string_view kPatch = "*zfinal-";
constexpr std::string_view kZero = "000000000";

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

std::string_view take_while(std::string_view& text, bool (*belongs)(char)) {
  const std::string_view run = text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

std::string take_part(std::string_view& text) {
  if (is_digit(text.front())) {
    std::string_view digits = take_while(text, is_digit);
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::string(kZero.substr(std::min(digits.size(), kZero.size()))).append(digits);
  }
  if (is_small_letter(text.front())) {
    const std::string_view word = take_while(text, is_small_letter);
    if (word == "pre" || word == "preview" || word == "rc") return "*c";
    if (word == "dev") return "*@";
    return word == "p" ? std::string(kPatch) : "*" + std::string(word);
  }
  const char mark = text.front();
  text.remove_prefix(text.starts_with("-p") ? 2 : 1);
  return mark == '-' ? std::string(kPatch) : std::string{'*', mark};
}

void add_part(std::vector<std::string>& parts, std::string part) {
  if (part.starts_with('*')) {
    while (part < kRelease && !parts.empty() && parts.back() == kPatch) parts.pop_back();
    while (!parts.empty() && parts.back() == kZero) parts.pop_back();
  }
  parts.push_back(std::move(part));
}

// For a version without slashes.
std::vector<std::string> key_parts(std::string_view text) {
  std::vector<std::string> parts;
  if (text.starts_with('.')) parts.emplace_back(kZero);
  while (!text.empty()) {
    if (text.front() == '.') {
      text.remove_prefix(1);
    } else {
      add_part(parts, take_part(text));
    }
  }
  add_part(parts, std::string(kRelease));
  return parts;
}

}  // namespace

std::string version_key(std::string_view version) {
  const auto [first, rest] = cut(version, '/');
  std::vector<std::string> parts = key_parts(to_lower(first));
  if (!rest) return join(parts, ".");
  return join(parts, ".") + '/' + version_key(*rest);
}

std::weak_ordering compare_versions(std::string_view a, std::string_view b) {
  return version_key(a) <=> version_key(b);
}

bool begins_version(std::string_view start, std::string_view version) {
  if (!version.starts_with(start)) return false;
  return start.empty() || start.size() == version.size() || !is_digit(start.back()) || !is_digit(version[start.size()]);
}

}  // namespace muster::modules
