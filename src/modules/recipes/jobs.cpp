#include "modules/recipes/jobs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "modules/advice/rules_file.h"
#include "modules/command.h"
#include "modules/interpreters/subprocess.h"
#include "modules/recipes/plan.h"
#include "modules/recipes/python_environment.h"
#include "modules/recipes/restoring.h"
#include "modules/recipes/shelf.h"

namespace muster::modules {
namespace {

constexpr const char* kRecipeVariable = "MUSTER_RECIPE_TEXT";

// While it lives, what modulefiles and their programs print goes to stderr.
class StdoutAside {
 public:
  StdoutAside() : saved_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  StdoutAside(const StdoutAside&) = delete;
  StdoutAside& operator=(const StdoutAside&) = delete;
  ~StdoutAside() { ::dup2(saved_.get(), STDOUT_FILENO); }

 private:
  Fd saved_;
};

Session session_in(const Environment& environment, Catalogue& catalogue) {
  const Result<State> state = read_state(environment);
  return {environment, state ? *state : state_from_lists(environment), Shell{}, catalogue};
}

int complain(const Error& error) {
  (void)write_all(STDERR_FILENO, error_message(error));
  return 1;
}

// Sticky modules outlast the purge in the job.
std::vector<std::string> modules_in_job(const Session& session, const RecipePlan& plan) {
  std::vector<std::string> modules;
  for (const Loaded& loaded : session.modules()) {
    const auto replaces_it = [&](const LoadStep& step) { return step.module.name == loaded.module.name; };
    if (loaded.is_active() && loaded.is_sticky() && std::ranges::none_of(plan.steps, replaces_it))
      modules.push_back(loaded.module.full_name());
  }
  for (const LoadStep& step : plan.steps) modules.push_back(step.module.full_name());
  return modules;
}

std::string needs_header(const Recipe& recipe, std::span<const std::string> modules, const solver::Rules& rules) {
  const solver::HardwareNeeds needs = solver::hardware_needs(rules, modules);
  std::string header = fmt::format("name={}\nmodules={}\n", printable(recipe.name), printable(join(modules, ":")));
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) header += fmt::format("{}={}\n", key, value);
  };
  add("driver", needs.driver);
  add("capability-min", needs.capability.lowest);
  add("capability-max", needs.capability.highest);
  return header;
}

Result<std::string> needs_of(const std::string& name) {
  const StdoutAside aside;
  const Environment environment = Environment::of_this_process();
  Catalogue catalogue(environment);
  const Session session = session_in(environment, catalogue);
  MUSTER_ASSIGN(const RecipeFile file, read_recipe(environment, name));
  MUSTER_ASSIGN(const solver::Rules rules, read_rules(environment));
  const Result<RecipePlan> plan = plan_recipe(session, file.recipe, rules);
  if (!plan) return fail_within("the recipe " + in_quotes(file.recipe.name), plan.error());
  std::string report = drift_report(file.recipe, *plan);
  // The host that runs the job may have what this one lacks.
  if (const std::string& venv = file.recipe.venv; !venv.empty()) {
    if (const Result<std::string> found = find_venv(venv, environment); !found)
      report += fmt::format("module: warning: {}, as seen from this host\n", found.error().cause);
  }
  (void)write_all(STDERR_FILENO, report);

  // The job may inherit no MODULEPATH.
  const std::string folders = file.recipe.module_path.empty() && !file.text.contains("module_path")
                                  ? list_line("module_path", roots_needed_by(session, plan->steps))
                                  : "";
  return fmt::format("{}\n{}{}", needs_header(file.recipe, modules_in_job(session, *plan), rules), folders, file.text);
}

struct Launch {
  ByName<std::string> variables;
  std::string shell_code;
};

Result<Launch> restore_for_job() {
  const StdoutAside aside;
  ByName<std::string> variables = Environment::of_this_process().all();
  const auto text = variables.extract(kRecipeVariable);
  if (!text)
    return fail(Errc::kBadValue, fmt::format("{} is not set", kRecipeVariable), "use `sbatch --modules=RECIPE`");
  Result<Recipe> recipe = parse_recipe(clean_saved_text(text.mapped()).text);
  if (!recipe) return fail_within("the job's recipe", recipe.error());
  if (recipe->name.empty()) recipe->name = "of this job";

  Environment environment(std::move(variables));
  Catalogue catalogue(environment);
  Session session = session_in(environment, catalogue);
  session.be_quiet();
  const Result<> restored = restore_recipe(session, *recipe);
  (void)write_all(STDERR_FILENO, session.messages());
  MUSTER_TRY(restored);
  MUSTER_ASSIGN(const ByName<std::optional<std::string>> changes, session.changes());
  for (const auto& [name, value] : changes) environment.set(name, value);
  const ShellEffects lasting{.functions = session.effects().functions,
                             .commands = session.effects().commands,
                             .first_commands = session.effects().first_commands};
  return Launch{environment.all(), code_to_apply(Shell{}, {}, lasting)};
}

// conda's scripts, and modulefiles' commands and functions, need a shell, which then becomes the command.
std::vector<std::string> through_a_shell(std::string_view code, std::span<const std::string> words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) quoted.push_back(shell_word(Shell{}, word));
  return {path_exists("/bin/bash") ? "/bin/bash" : "/bin/sh", "-c", fmt::format("{}exec {}", code, join(quoted, " "))};
}

}  // namespace

int job_needs(std::span<const std::string> arguments) {
  if (arguments.size() != 1) return complain({.code = Errc::kBadValue, .cause = "job-needs takes one recipe"});
  const Result<std::string> needs = needs_of(arguments.front());
  if (!needs) return complain(needs.error());
  const Result<> written = write_all(STDOUT_FILENO, *needs);
  return written ? 0 : complain(written.error());
}

int job_run(std::span<const std::string> arguments) {
  if (arguments.size() < 2 || arguments.front() != "--")
    return complain({.code = Errc::kBadValue, .cause = "job-run takes -- and a command"});
  // Tcl ignores SIGPIPE, which the command would inherit.
  struct sigaction on_broken_pipe{};
  ::sigaction(SIGPIPE, nullptr, &on_broken_pipe);
  const Result<Launch> launch = restore_for_job();
  ::sigaction(SIGPIPE, &on_broken_pipe, nullptr);
  if (!launch) return complain(launch.error());

  std::vector<std::string> words(arguments.begin() + 1, arguments.end());
  if (!launch->shell_code.empty()) words = through_a_shell(launch->shell_code, words);
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  const ExportedEnvironment exported(launch->variables);
  ::execvp(pointers.front(), pointers.data());
  return complain(fail_errno("cannot run " + in_quotes(words.front())).error());
}

}  // namespace muster::modules
