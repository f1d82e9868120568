#include "web/apps/proxy.h"

#include <list>
#include <mutex>

#include <fmt/core.h>

#include "base/text.h"
#include "web/apps/app_job.h"
#include "web/http/relay.h"
#include "web/worker/child.h"

namespace muster::web {
namespace {

using SteadyTime = std::chrono::steady_clock::time_point;

constexpr std::size_t kMostSpareLinks = 8;
constexpr Seconds kSpareLinkLifetime{4};  // Some servers close an idle connection after five.

// A connection to an app, through `muster forward`.
struct AppLink {
  JobId job;
  bool strip_path;
  Child forwarder;
  Connection connection;  // Closes first, which lets the forwarder end by itself.
  SteadyTime last_use;
};

Result<std::unique_ptr<AppLink>> link_to(JobId id, const Worker& worker) {
  const std::string job = std::to_string(std::to_underlying(id));
  MUSTER_ASSIGN(const std::vector<AppJob> found, list_app_jobs(worker, id));
  if (found.empty()) return fail(Errc::kNotFound, fmt::format("job {} is no app of yours", job), "see the Apps page");
  const AppJob& running = found.front();
  if (has_ended(running.job.state)) return fail(Errc::kEnded, "this app has ended", "start another on the Apps page");
  if (!running.socket) return fail(Errc::kUnreachable, "this app is not ready", "the Apps page shows when it is");
  const Result<App> app = find_app(worker, running.app);  // It may have been withdrawn since it started.
  MUSTER_ASSIGN(Child forwarder, Child::start({.words = {"muster", "forward", "--stdio", job, *running.socket}}));
  Connection connection{Stream(forwarder.take_channel())};
  return std::make_unique<AppLink>(id, app && app->strip_path, std::move(forwarder), std::move(connection));
}

// A page of an app asks for a hundred files, and each new link costs a process at both ends.
class SpareLinks {
 public:
  std::unique_ptr<AppLink> take(JobId job) {
    std::list<std::unique_ptr<AppLink>> stale;  // Ended outside the lock.
    const std::scoped_lock lock(mutex_);
    for (auto link = links_.begin(); link != links_.end();) {
      const auto here = link++;
      if (!is_fresh(**here)) {
        stale.splice(stale.end(), links_, here);
      } else if ((*here)->job == job) {
        std::unique_ptr<AppLink> taken = std::move(*here);
        links_.erase(here);
        return taken;
      }
    }
    return nullptr;
  }

  void keep(std::unique_ptr<AppLink>& link) {
    link->last_use = std::chrono::steady_clock::now();
    const std::scoped_lock lock(mutex_);
    if (links_.size() < kMostSpareLinks) links_.push_back(std::move(link));
  }

 private:
  static bool is_fresh(AppLink& link) {
    Stream& stream = link.connection.stream();
    return std::chrono::steady_clock::now() - link.last_use < kSpareLinkLifetime && stream.take_in().value_or(false) &&
           stream.unread().empty();
  }

  std::mutex mutex_;
  std::list<std::unique_ptr<AppLink>> links_;
};

// An app may close a spare link just as it is used, so only a request that can be sent again takes one.
bool may_be_sent_again(Exchange& exchange) {
  const std::string& method = exchange.request().method;
  return (method == "GET" || method == "HEAD") && exchange.connection().body_is_read();
}

Result<> pass_over(std::unique_ptr<AppLink> link, Exchange& exchange, SpareLinks& spares) {
  Request request = exchange.request();
  if (link->strip_path) request.target.erase(0, request.target.find('/', std::string_view("/app/").size()));

  const Result<bool> reusable = relay(exchange, request, link->connection);
  if (reusable.value_or(false)) spares.keep(link);
  if (reusable) return {};
  const std::string complaint = link->forwarder.complaint();
  return fail(Errc::kUnreachable,
              "the app does not answer: " + (complaint.empty() ? reusable.error().cause : complaint),
              "see its job's log");
}

Result<> pass_on(Exchange& exchange, const Worker& worker, SpareLinks& spares) {
  const std::optional<std::uint64_t> number =
      parse_unsigned(exchange.parameter("job"), std::numeric_limits<std::underlying_type_t<JobId>>::max());
  if (!number) return fail(Errc::kNotFound, "an app's address is /app/JOB/", "open it from the Apps page");
  const auto job = static_cast<JobId>(*number);
  if (std::unique_ptr<AppLink> spare = may_be_sent_again(exchange) ? spares.take(job) : nullptr) {
    Result<> passed = pass_over(std::move(spare), exchange, spares);
    if (passed || exchange.is_answered()) return passed;
    MUSTER_TRY(exchange.wait(-1, Milliseconds{0}));  // It may be the client that has gone.
  }
  MUSTER_ASSIGN(std::unique_ptr<AppLink> link, link_to(job, worker));
  return pass_over(std::move(link), exchange, spares);
}

}  // namespace

void add_app_proxy(Routes& routes, const Worker& worker) {
  routes.add("*", "/app/{job}/{path...}", [&worker, spares = std::make_shared<SpareLinks>()](Exchange& exchange) {
    return pass_on(exchange, worker, *spares);
  });
}

}  // namespace muster::web
