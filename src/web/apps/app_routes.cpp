#include "web/apps/app_routes.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "web/apps/app_job.h"
#include "web/apps/proxy.h"
#include "web/http/json.h"
#include "web/worker/child.h"
#include "wire/client.h"

namespace muster::web {
namespace {

constexpr std::size_t kLongestAppRequest = 65'536;

Json describe_session(const AppJob& session) {
  const Job& job = session.job;
  const std::optional<TimePoint> limit = is_active(job.state) ? job.limit_time() : std::nullopt;
  return {{"job", display_id(job)},
          {"app", session.app},
          {"state", name_of(job.state)},
          {"url", session.socket ? Json("/open-app?path=" + session.path()) : Json()},
          {"seconds_left", limit ? Json(std::chrono::floor<Seconds>(*limit - current_time()).count()) : Json()}};
}

Result<> list_apps(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {}));
  MUSTER_ASSIGN(const std::vector<App> apps, read_apps(worker));
  MUSTER_ASSIGN(const std::vector<AppJob> sessions, list_app_jobs(worker));
  Json reply{{"apps", Json::array()}, {"sessions", Json::array()}};
  for (const App& app : apps) {
    reply["apps"].push_back(
        {{"name", app.name}, {"title", app.title}, {"description", app.description}, {"options", app.options}});
  }
  for (const AppJob& session : std::views::reverse(sessions)) reply["sessions"].push_back(describe_session(session));
  return exchange.reply(json_response(reply));
}

Result<std::string> as_sbatch_flag(const std::string& name, const Json& value) {
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || c == '-'; };
  const auto is_shortened_to = [&name](std::string_view whole) { return whole.starts_with(name); };
  const std::initializer_list<std::string_view> barred{"array", "comment", "help", "test-only",
                                                       "usage", "version", "wait", "wrap"};
  if (!std::ranges::all_of(name, is_plain) || std::ranges::any_of(barred, is_shortened_to))
    return fail(Errc::kBadValue, fmt::format("an app cannot have the option {}", in_quotes(name)), "leave it out");
  if (value == true) return "--" + name;
  if (value.is_number()) return fmt::format("--{}={}", name, value.dump());
  if (value.is_string() && !value.get<std::string>().contains('\0'))
    return fmt::format("--{}={}", name, value.get<std::string>());
  return fail(Errc::kBadValue, fmt::format("the option {} must be text, a number or true", in_quotes(name)));
}

Result<Command> sbatch_for(const App& app, const Json& body, const Worker& worker) {
  Command sbatch{.words = {"sbatch", "--parsable", "--no-requeue", "--job-name=" + app.name,
                           fmt::format("--output={}/muster-apps/{}-%j.out", worker.account.home, app.name)}};
  std::ranges::copy(app.options, std::back_inserter(sbatch.words));
  const Json options = body.value("options", Json::object());
  if (!options.is_object()) return fail(Errc::kBadValue, "'options' must be an object", R"(send {"time": "2:00:00"})");
  for (const auto& option : options.items()) {
    MUSTER_ASSIGN(std::string flag, as_sbatch_flag(option.key(), option.value()));
    sbatch.words.push_back(std::move(flag));
  }
  sbatch.words.push_back("--comment=" + app_comment(app));
  return sbatch;
}

// From "sbatch: error: CAUSE" and the lines after it.
std::unexpected<Error> sbatch_refusal(std::string_view complaint) {
  constexpr std::string_view kLead = "sbatch: error: ";
  if (complaint.contains(kLead)) complaint.remove_prefix(complaint.find(kLead) + kLead.size());
  const auto [cause, rest] = cut(complaint, '\n');
  std::string_view remedy = trim(rest.value_or(""));
  if (remedy.starts_with("sbatch: ")) remedy = trim(*cut(remedy, ' ').second);
  return fail(Errc::kBadValue, std::string(cause), std::string(remedy));
}

Result<> start_app(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {}));
  MUSTER_ASSIGN(const Json body, read_json(exchange, kLongestAppRequest));
  MUSTER_TRY(expect_members(body, {"options", "setup"}));
  MUSTER_ASSIGN(const App app, find_app(worker, exchange.parameter("name")));
  MUSTER_ASSIGN(const std::optional<std::string> setup, text_member(body, "setup"));
  MUSTER_ASSIGN(const Command sbatch, sbatch_for(app, body, worker));
  MUSTER_ASSIGN(const std::string script, app_script(app, clean_saved_text(setup.value_or("")).text));
  MUSTER_ASSIGN(const Finished run, run_command(sbatch, script, wire::kReplyPatience));
  if (run.status != 0) return sbatch_refusal(run.complaint);
  return exchange.reply(json_response({{"job", cut(trim(run.output), ';').first}}, 201));
}

}  // namespace

void add_app_routes(Routes& routes, const Worker& worker) {
  routes.add("GET", "/api/v1/apps", list_apps, std::cref(worker));
  routes.add("POST", "/api/v1/apps/{name}/start", start_app, std::cref(worker));
  add_app_proxy(routes, worker);
}

}  // namespace muster::web
