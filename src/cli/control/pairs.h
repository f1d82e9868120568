#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "model/commands.h"

namespace muster::cli {

// Whether `word` is `name`, or at least `shortest` letters of it, in any case.
[[nodiscard]] bool abbreviates(std::string_view word, std::string_view name, std::size_t shortest);

// Hands out the Key=value pairs of a command, each once. "TimeLimit+=10" is read as "TimeLimit=+10".
class Pairs {
 public:
  [[nodiscard]] static Result<Pairs> parse(Arguments words);

  [[nodiscard]] std::optional<std::string> take(std::string_view name, std::size_t shortest);
  [[nodiscard]] const std::vector<JobEdit>& rest() const { return rest_; }
  [[nodiscard]] Result<> refuse_rest(std::string_view changeable) const;

 private:
  std::vector<JobEdit> rest_;
};

}  // namespace muster::cli
