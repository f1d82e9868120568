#include "web/api/draft.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/submit/option_table.h"
#include "model/job_environment.h"
#include "web/api/values.h"
#include "wire/messages.h"

namespace muster::web::api {
namespace {

// They change only what sbatch prints, or when it exits.
constexpr auto kCommandLineOnly =
    std::to_array<std::string_view>({"help", "usage", "version", "wait", "test-only", "parsable", "quiet", "verbose"});

bool is_for_command_line(std::string_view name) { return std::ranges::count(kCommandLineOnly, name) > 0; }

Result<cli::Flag> find_job_option(const std::string& name) {
  if (is_for_command_line(name)) {
    return fail(Errc::kBadValue, fmt::format("the option {} is only for the command line", name),
                "leave it out; /api/v1/estimates tries a job without submitting it");
  }
  std::vector<std::string_view> names;
  for (const cli::Flag& flag : cli::options_of(cli::Submitter::kSbatch).flags) {
    if (flag.name == name) return flag;
    names.push_back(flag.name);
  }
  const auto near = nearest(name, names);
  return fail(Errc::kBadValue, "there is no option " + in_quotes(name),
              near ? fmt::format("did you mean {}?", *near) : "/api/v1/job-options lists them");
}

// Empty for a switch that is off.
Result<std::string> option_argument(const Json& options, const std::string& name) {
  MUSTER_ASSIGN(const cli::Flag flag, find_job_option(name));
  const Json& value = options.at(name);
  if (flag.value.empty() || value.is_null() || (flag.value.starts_with('[') && value.is_boolean())) {
    MUSTER_ASSIGN(const bool on, switch_member(options, name));
    return on ? "--" + name : "";
  }
  MUSTER_ASSIGN(const std::string text, value.is_number() ? value.dump() : word_member(options, name));
  return fmt::format("--{}={}", name, text);
}

std::string path_from(std::string_view path, std::string_view folder, const std::string& home) {
  if (path == "~" || path.starts_with("~/")) return home + std::string(path.substr(1));
  return path.empty() ? std::string(folder) : absolute_path(path, folder);
}

Result<Shell> shell_for(const Json& body, Purpose purpose) {
  MUSTER_ASSIGN(const std::vector<std::string> modules, words_member(body, "modules"));
  MUSTER_ASSIGN(const std::vector<std::string> swaps, words_member(body, "module_swaps"));
  MUSTER_ASSIGN(std::vector<std::string> words, solver_arguments(modules, swaps));
  MUSTER_ASSIGN(Shell shell, login_shell(purpose == Purpose::kSubmit ? Freshness::kFresh : Freshness::kRecent));
  if (words.empty()) return shell;
  words.insert(words.begin(), {"load", "--solve"});
  MUSTER_TRY(change_modules(shell, words));
  return shell;
}

Error refusal_in(const Finished& done) {
  const Result<wire::Reply> reply = wire::decode_reply(done.output);
  const Error* error = reply ? std::get_if<Error>(&reply->body) : nullptr;
  if (error == nullptr) return failure_in(done.complaint, Errc::kSystem).error();
  // The module engine gives the reason for refusing a recipe only there.
  Error refusal = *error;
  if (done.complaint.contains("module: error: "))
    refusal.cause += ": " + failure_in(done.complaint, refusal.code).error().cause;
  return refusal;
}

}  // namespace

Result<std::vector<std::string>> option_arguments(const Json& body) {
  const Json options = body.value("options", Json());
  if (!options.is_object() && !options.is_null())
    return fail(Errc::kBadValue, "'options' must be an object", R"(write them as {"gpus": 2, "time": "1:00:00"})");
  std::vector<std::string> arguments;
  for (const auto& option : options.items()) {
    MUSTER_ASSIGN(std::string argument, option_argument(options, option.key()));
    if (!argument.empty()) arguments.push_back(std::move(argument));
  }
  return arguments;
}

Result<Draft> draft_in(Shell shell, const std::string& folder, std::span<const std::string> arguments,
                       std::string_view script) {
  if (const Result<Fd> opened = open_file(folder, O_PATH | O_DIRECTORY); !opened)
    return fail(Errc::kBadValue, opened.error().cause, "submit from a folder that you can enter");
  Environment environment(shell.variables);
  environment.set("PWD", folder);
  Command command{.words = {"muster", "print-batch-request"}, .variables = environment.entries(), .folder = folder};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());

  MUSTER_ASSIGN(const Finished done, run_command(command, script, kCommandPatience));
  if (done.status != 0) return std::unexpected(refusal_in(done));
  MUSTER_ASSIGN(wire::Request request, wire::decode_request(done.output));
  auto* submit = std::get_if<Submit>(&request.body);
  if (submit == nullptr) return failure_in(done.complaint, Errc::kSystem);
  std::ranges::move(remarks_in(done.complaint), std::back_inserter(shell.warnings));
  return Draft{.submit = std::move(*submit), .warnings = std::move(shell.warnings)};
}

Result<Draft> draft_from(const Json& body, const std::string& home, Purpose purpose) {
  MUSTER_ASSIGN(std::vector<std::string> arguments, option_arguments(body));
  MUSTER_ASSIGN(const std::optional<std::string> script, text_member(body, "script"));
  MUSTER_ASSIGN(const std::string path, word_member(body, "path"));
  MUSTER_ASSIGN(const std::string given_folder, word_member(body, "folder"));
  MUSTER_ASSIGN(std::vector<std::string> own_arguments, words_member(body, "arguments"));

  const bool wraps =
      std::ranges::any_of(arguments, [](const std::string& word) { return word.starts_with("--wrap="); });
  const auto sources = std::ranges::count(std::array{script.has_value(), !path.empty(), wraps}, true);
  if (sources > 1 || (sources == 0 && purpose == Purpose::kSubmit))
    return fail(Errc::kBadValue, "a job needs one script", "give one of script, path and the option wrap");
  if (wraps && !own_arguments.empty())
    return fail(Errc::kBadValue, "the option wrap takes no arguments", "put them in its command");
  if (sources == 0) arguments.emplace_back("--wrap=true");

  std::string folder = path_from(given_folder, home, home);
  if (!path.empty()) {
    arguments.push_back(path_from(path, folder, home));
    if (given_folder.empty()) folder = parent_of(arguments.back());
  }
  MUSTER_ASSIGN(Shell shell, shell_for(body, purpose));
  MUSTER_ASSIGN(Draft draft, draft_in(std::move(shell), folder, arguments, script.value_or("")));
  Payload& payload = draft.submit.payload;
  for (const std::string& argument : own_arguments) payload.submit_line += ' ' + argument;
  payload.arguments = std::move(own_arguments);
  return draft;
}

Json job_options_json() {
  const cli::CommandOptions table = cli::options_of(cli::Submitter::kSbatch);
  Json options = Json::array();
  for (std::size_t i = 0; i < table.flags.size(); ++i) {
    const cli::Flag& flag = table.flags[i];
    if (table.rows[i]->support != cli::Support::kWorks || flag.help.empty() || is_for_command_line(flag.name)) continue;
    options.push_back({{"name", flag.name}, {"value", text_or_null(flag.value)}, {"help", flag.help}});
  }
  return options;
}

}  // namespace muster::web::api
