#include "cli/submit/module_options.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "containers/tools.h"

namespace muster::cli {
namespace {

// The engine is a program of its own, which keeps Lua and Tcl out of this one. It answers with NAME=value lines, an
// empty line, and the recipe's text.
Result<std::string> ask_engine_about(const std::string& recipe) {
  MUSTER_ASSIGN(const std::string folder, program_folder());
  Result<std::string> answer =
      containers::run({.words = {folder + "/muster-module", "job-needs", recipe}, .shows_progress = true});
  if (answer) return answer;
  return fail(Errc::kBadValue, fmt::format("--modules={} cannot be used: {}", printable(recipe), answer.error().cause),
              "`module avail` lists the recipes, and `module restore RECIPE` tries one");
}

Result<> attach_recipe(JobOptions& options) {
  if (!options.spec().recorded_value("container-image").empty() ||
      !options.spec().recorded_value("container-name").empty()) {
    return fail(Errc::kBadValue, "--modules cannot be used with a container, which has software of its own",
                "leave out one of them, or give the container to srun");
  }
  MUSTER_ASSIGN(const std::string answer, ask_engine_about(options.recipe));
  const std::size_t gap = std::min(answer.find("\n\n"), answer.size());
  Payload& payload = options.submit.payload;
  CudaNeeds needs;
  for (const std::string_view line : split(std::string_view(answer).substr(0, gap), '\n')) {
    const auto [name, value] = cut(line, '=');
    if (name == "modules") payload.modules = value.value_or("");
    if (name == "driver") needs.lowest_driver = value.value_or("");
    if (name == "capability-min") needs.lowest_capability = value.value_or("");
    if (name == "capability-max") needs.highest_capability = value.value_or("");
  }
  payload.recipe = std::string(trim(std::string_view(answer).substr(gap))) + '\n';
  if (needs != CudaNeeds{}) options.resources().cuda = std::move(needs);
  options.spec().record("modules", options.recipe);
  return {};
}

}  // namespace

Result<> settle_modules(JobOptions& options, std::span<const std::string> environment) {
  if (!options.recipe.empty()) return attach_recipe(options);
  for (const std::string& entry : environment) {
    if (const auto [name, value] = cut(entry, '='); name == "LOADEDMODULES")
      options.submit.payload.modules = value.value_or("");
  }
  return {};
}

}  // namespace muster::cli
