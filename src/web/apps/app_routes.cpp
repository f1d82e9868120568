#include "web/apps/app_routes.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "base/files.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "web/api/draft.h"
#include "web/apps/app_job.h"
#include "web/apps/proxy.h"
#include "web/http/json.h"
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

Result<std::vector<std::string>> sbatch_arguments_for(const App& app, const Json& body, const Worker& worker) {
  MUSTER_ASSIGN(const std::vector<std::string> chosen, api::option_arguments(body));
  for (const std::string& argument : chosen) {
    const std::string_view name = cut(argument, '=').first.substr(2);
    if (name == "array" || name == "comment" || name == "wrap")
      return fail(Errc::kBadValue, fmt::format("an app cannot have the option {}", in_quotes(name)), "leave it out");
  }
  std::vector<std::string> arguments{"--no-requeue", "--job-name=" + app.name,
                                     fmt::format("--output={}/muster-apps/{}-%j.out", worker.account.home, app.name)};
  std::ranges::copy(app.options, std::back_inserter(arguments));
  std::ranges::copy(chosen, std::back_inserter(arguments));
  arguments.push_back("--comment=" + app_comment(app));
  return arguments;
}

Result<> start_app(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {}));
  MUSTER_ASSIGN(const Json body, read_json(exchange, kLongestAppRequest));
  MUSTER_TRY(expect_members(body, {"options", "setup"}));
  MUSTER_ASSIGN(const App app, find_app(worker, exchange.parameter("name")));
  MUSTER_ASSIGN(const std::optional<std::string> setup, text_member(body, "setup"));
  MUSTER_ASSIGN(const std::vector<std::string> arguments, sbatch_arguments_for(app, body, worker));
  MUSTER_ASSIGN(const std::string script, app_script(app, clean_saved_text(setup.value_or("")).text));
  MUSTER_ASSIGN(api::Draft draft, api::draft_in({}, worker.account.home, arguments, script));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(worker.home, wire::kConnectPatience));
  MUSTER_ASSIGN(const Submitted submitted, client.call(std::move(draft.submit)));
  return exchange.reply(json_response({{"job", fmt::format("{}", submitted.job)}}, 201));
}

}  // namespace

void add_app_routes(Routes& routes, const Worker& worker) {
  routes.add("GET", "/api/v1/apps", list_apps, std::cref(worker));
  routes.add("POST", "/api/v1/apps/{name}/start", start_app, std::cref(worker));
  add_app_proxy(routes, worker);
}

}  // namespace muster::web
