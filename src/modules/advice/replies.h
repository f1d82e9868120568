#pragma once

#include <span>
#include <string>

#include "modules/advice/answer.h"
#include "modules/advice/refusal.h"

// What `module solve` and `module doctor` print.
namespace muster::modules {

// Words as the user would type them into this shell.
[[nodiscard]] std::string typed_line(Shell shell, std::span<const std::string> words);

// One line each, such as "warning: ...".
[[nodiscard]] std::string findings_text(const Findings& findings);

// `again` is the rest of the command line that asks the same question.
[[nodiscard]] std::string refusal_text(const Refusal& refusal, Shell shell, const std::string& again);

[[nodiscard]] std::string answer_json(const Answer& answer, const std::string& load_line);
[[nodiscard]] std::string refusal_json(const Refusal& refusal);
[[nodiscard]] std::string findings_json(const Findings& findings);

}  // namespace muster::modules
