#include "cli/submit/failure.h"

#include "base/system.h"
#include "base/text.h"
#include "cli/common/command.h"

namespace muster::cli {

std::unexpected<Failure> bad_option(Error error) {
  return std::unexpected(Failure(std::move(error), kBadOptionStatus));
}

int status_from_variable(const char* name, int usual) {
  const auto status = parse_unsigned(environment_value(name).value_or(""), 255);
  return status.value_or(0) != 0 ? static_cast<int>(*status) : usual;
}

int conclude(const Checked<int>& outcome) {
  if (outcome) return *outcome;
  const auto& [error, status] = outcome.error();
  return report(error, status == kRefusedStatus ? status_from_variable("SLURM_EXIT_ERROR", status) : status);
}

}  // namespace muster::cli
