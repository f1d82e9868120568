#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "modules/environment.h"

namespace muster::modules {

// While it lives, programs started by this process get these variables.
class ExportedEnvironment {
 public:
  explicit ExportedEnvironment(const ByName<std::string>& variables);
  ExportedEnvironment(const ExportedEnvironment&) = delete;
  ExportedEnvironment& operator=(const ExportedEnvironment&) = delete;
  ~ExportedEnvironment();

 private:
  std::vector<std::string> entries_;
  std::vector<char*> pointers_;
  char** outer_;
};

struct ProgramOutput {
  std::string text;
  bool succeeded = false;
};

// Looks for the program in the PATH among `variables`, and waits for it.
[[nodiscard]] Result<ProgramOutput> output_of(std::vector<std::string> command, const ByName<std::string>& variables);

}  // namespace muster::modules
