#include "cli/control/pairs.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::cli {

bool abbreviates(std::string_view word, std::string_view name, std::size_t shortest) {
  return word.size() >= shortest && equals_ignoring_case(word, name.substr(0, word.size()));
}

Result<Pairs> Pairs::parse(Arguments words) {
  Pairs pairs;
  for (std::size_t i = 0; i < words.size(); ++i) {
    auto [key, value] = cut(words[i], '=');
    if (!value && i == 0 && words.size() > 1 && !words[1].contains('=')) value = words[++i];  // "job 12"
    if (!value || key.empty()) {
      return fail(Errc::kBadValue, fmt::format("Invalid input: {}", in_quotes(words[i])),
                  "write Key=value, with quotes around a value that has blanks");
    }
    const std::size_t sign = key.size() - (key.ends_with('+') || key.ends_with('-') ? 1 : 0);
    pairs.rest_.push_back({std::string(key.substr(0, sign)), fmt::format("{}{}", key.substr(sign), *value)});
  }
  return pairs;
}

std::optional<std::string> Pairs::take(std::string_view name, std::size_t shortest) {
  const auto pair =
      std::ranges::find_if(rest_, [&](const JobEdit& edit) { return abbreviates(edit.key, name, shortest); });
  if (pair == rest_.end()) return std::nullopt;
  std::string value = std::move(pair->value);
  rest_.erase(pair);
  return value;
}

Result<> Pairs::refuse_rest(std::string_view changeable) const {
  if (rest_.empty()) return {};
  return fail(Errc::kBadValue,
              fmt::format("Update of this parameter is not supported: {}", in_quotes(rest_.front().key)),
              fmt::format("only {} can be changed here; the rest is set in muster.toml", changeable));
}

}  // namespace muster::cli
