#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/job_filter.h"
#include "web/http/json.h"
#include "web/worker/worker.h"
#include "wire/client.h"

namespace muster::web::api {

// One request to the API, with a connection to the controller that is made when it is first needed.
class Call {
 public:
  Call(Exchange& exchange, const Worker& worker) : exchange_(exchange), worker_(worker) {}

  [[nodiscard]] Exchange& exchange() { return exchange_; }
  [[nodiscard]] const Worker& worker() const { return worker_; }
  [[nodiscard]] Uid uid() const { return worker_.account.uid; }

  // Never null.
  [[nodiscard]] Result<wire::Client*> controller();

  // Before a long stream, so that it does not count against the user's connections.
  void hang_up() { client_.reset(); }

  template <class Question>
  [[nodiscard]] Result<typename Question::Reply> ask(Question question) {
    MUSTER_ASSIGN(wire::Client* const client, controller());
    return client->call(std::move(question));
  }

  [[nodiscard]] Result<bool> is_by_admin();

  // The job that the path's {id} names.
  [[nodiscard]] Result<JobRef> job() const;

  // Parameters of the query. An absent one is empty, false or none.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] Result<bool> flag(std::string_view name) const;
  [[nodiscard]] Result<std::optional<std::uint64_t>> number(std::string_view name, std::uint64_t least,
                                                            std::uint64_t most) const;
  [[nodiscard]] Result<std::uint32_t> page_size() const;

  // The request's object, which may have only these members.
  [[nodiscard]] Result<Json> body(std::initializer_list<std::string_view> members, std::size_t limit = kMostJsonBytes);

  [[nodiscard]] Result<> reply(const Json& json, int status = 200);
  [[nodiscard]] Result<> reply_empty();

 private:
  Exchange& exchange_;
  const Worker& worker_;
  std::optional<wire::Client> client_;
};

struct Route {
  std::string_view method;
  std::string_view path;  // Beneath /api/v1.
  Result<> (*handle)(Call&){};
  std::string_view query{};  // The parameters that it takes, between commas.
};

// One table for each file of this folder.
[[nodiscard]] std::span<const Route> account_routes();
[[nodiscard]] std::span<const Route> admin_routes();
[[nodiscard]] std::span<const Route> cluster_routes();
[[nodiscard]] std::span<const Route> event_routes();
[[nodiscard]] std::span<const Route> job_routes();
[[nodiscard]] std::span<const Route> log_routes();
[[nodiscard]] std::span<const Route> metric_routes();
[[nodiscard]] std::span<const Route> module_routes();
[[nodiscard]] std::span<const Route> ssh_key_routes();
[[nodiscard]] std::span<const Route> submission_routes();
[[nodiscard]] std::span<const Route> template_routes();

}  // namespace muster::web::api
