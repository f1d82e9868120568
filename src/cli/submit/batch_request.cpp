#include "cli/submit/batch_request.h"

#include <unistd.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/submit/batch_script.h"
#include "cli/submit/inheritance.h"
#include "cli/submit/module_options.h"
#include "cli/submit/submission.h"

namespace muster::cli {
namespace {

constexpr std::string_view kUsage = "sbatch [OPTION]... [SCRIPT [ARGUMENT]...]";
constexpr std::string_view kSummary =
    "Submits a script, from a file or standard input, to run when there is room.\n"
    "Options may also stand on #SBATCH lines above its first command. SBATCH_* variables override those lines,\n"
    "and the command line overrides both.";

// A bare name that is not in this folder is looked for along PATH.
std::string locate_script(const std::string& name) {
  if (name.contains('/') || path_exists(name)) return name;
  for (const std::string_view folder : split(environment_value("PATH").value_or(""), ':')) {
    if (std::string path = absolute_path(name, folder); !folder.empty() && path_exists(path)) return path;
  }
  return name;
}

// An empty path stands for standard input.
Result<BatchScript> read_script(const std::string& path) {
  Result<std::string> bytes =
      path.empty() ? read_all(STDIN_FILENO, limits::kScriptBytes, "the script") : read_file(path, limits::kScriptBytes);
  if (bytes) return parse_batch_script(*std::move(bytes), path);
  Error error = std::move(bytes).error();
  if (error.code == Errc::kTooLarge) {
    return fail(error.code, std::move(error.cause), "keep data in a file of its own, and read it from the script");
  }
  return fail(error.code,
              fmt::format("Unable to open file {}: {}", path, error.cause.substr(error.cause.rfind(": ") + 2)),
              "give the path of a script, or a command with --wrap");
}

Result<BatchScript> obtain_script(const JobOptions& options, Arguments operands, const std::string& path) {
  if (!options.wrap) return read_script(path);
  if (operands.empty()) return wrap_command(*options.wrap);
  return fail(Errc::kBadValue, "Script arguments not permitted with --wrap option",
              "put the whole command in quotes, as in --wrap='echo hello'");
}

Result<> attach_script(JobOptions& options, BatchScript script, Arguments operands, const std::string& path) {
  if (!script.foreign_directive.empty() && !options.ignore_foreign_directives) {
    script.remarks.push_back(script.foreign_directive);
  }
  options.remarks.insert(options.remarks.begin(), script.remarks.begin(), script.remarks.end());
  options.submit.payload.script = std::move(script.text);
  if (path.empty()) return {};
  options.submit.payload.arguments.assign(operands.begin() + 1, operands.end());
  MUSTER_ASSIGN(const std::string folder, current_folder());
  options.spec().command =
      absolute_path(path.substr(path.starts_with("./") && !path.starts_with(".//") ? 2 : 0), folder);
  return {};
}

}  // namespace

Checked<std::optional<JobOptions>> batch_request(Arguments arguments) {
  OptionReader reader(Submitter::kSbatch);
  MUSTER_ASSIGN(const std::vector<std::string> operands, reader.add_command_line(arguments));
  // The command line alone says where the script is, and its mistakes should show before standard input is read.
  MUSTER_ASSIGN(JobOptions options, reader.options(current_time()));
  if (reader.answer_question(options, kUsage, kSummary)) return std::nullopt;

  if (!operands.empty() && operands.front().empty()) {
    return fail(Errc::kBadValue, "Unable to open file: the script's name is empty", "check the variable that holds it");
  }
  const std::string path = operands.empty() || operands.front() == "-" ? "" : locate_script(operands.front());
  MUSTER_ASSIGN(BatchScript script, obtain_script(options, operands, path));
  MUSTER_TRY(reader.add_directives(script.directives));
  reader.add_variables();
  MUSTER_ASSIGN(options, reader.options(options.now));
  if (reader.answer_question(options, kUsage, kSummary)) return std::nullopt;

  MUSTER_TRY(attach_script(options, std::move(script), operands, path));
  const std::string_view unnamed = options.wrap ? "wrap" : "sbatch";
  MUSTER_TRY(complete_request(options, arguments, path.empty() ? unnamed : base_name(path)));
  MUSTER_ASSIGN(options.submit.payload.inheritance, capture_inheritance(options));
  MUSTER_TRY(settle_modules(options, options.submit.payload.inheritance.environment.unpack()));
  return options;
}

}  // namespace muster::cli
