#include "web/api/call.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/follow/named_jobs.h"

namespace muster::web::api {

Result<wire::Client*> Call::controller() {
  constexpr Seconds kRestartTime{3};
  if (!client_) {
    MUSTER_ASSIGN(client_, wire::Client::connect(worker_.home, kRestartTime));
  }
  return &*client_;
}

Result<bool> Call::is_by_admin() {
  MUSTER_ASSIGN(const Standing standing, ask(GetStanding{.uid = uid()}));
  return standing.asked_by_admin;
}

Result<JobRef> Call::job() const {
  const std::string id = exchange_.parameter("id");
  MUSTER_ASSIGN(const std::vector<JobRef> refs, cli::parse_named_jobs({&id, 1}));
  if (refs.size() == 1) return refs.front();
  return fail(Errc::kBadValue, "several jobs are named", "name one job or array");
}

std::string Call::text(std::string_view name) const { return exchange_.request().query(name).value_or(""); }

Result<bool> Call::flag(std::string_view name) const {
  const std::string value = exchange_.request().query(name).value_or("false");
  if (equals_ignoring_case(value, "true") || value == "1") return true;
  if (equals_ignoring_case(value, "false") || value == "0") return false;
  return fail(Errc::kBadValue, fmt::format("{} cannot be {}", name, in_quotes(value)), "write true or false");
}

Result<std::optional<std::uint64_t>> Call::number(std::string_view name, std::uint64_t least,
                                                  std::uint64_t most) const {
  const std::optional<std::string> value = exchange_.request().query(name);
  if (!value) return std::nullopt;
  if (const auto parsed = parse_unsigned(*value, most); parsed && *parsed >= least) return parsed;
  return fail(Errc::kBadValue, fmt::format("{} cannot be {}", name, in_quotes(*value)),
              fmt::format("write a whole number from {} to {}", least, most));
}

Result<std::uint32_t> Call::page_size() const {
  constexpr std::uint32_t kUsual = 100;
  constexpr std::uint32_t kMost = 1000;
  MUSTER_ASSIGN(const std::optional<std::uint64_t> limit, number("limit", 1, kMost));
  return static_cast<std::uint32_t>(limit.value_or(kUsual));
}

Result<Json> Call::body(std::initializer_list<std::string_view> members, std::size_t limit) {
  MUSTER_ASSIGN(Json json, read_json(exchange_, limit));
  MUSTER_TRY(expect_members(json, members));
  return json;
}

Result<> Call::reply(const Json& json, int status) { return exchange_.reply(json_response(json, status)); }
Result<> Call::reply_empty() { return exchange_.reply({.status = 204}); }

}  // namespace muster::web::api
