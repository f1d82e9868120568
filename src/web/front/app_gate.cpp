#include "web/front/app_gate.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "login/secret.h"
#include "trust/secrets.h"
#include "web/front/cookies.h"
#include "web/front/forwarding.h"
#include "web/front/origins.h"

namespace muster::web {
namespace {

constexpr std::string_view kStateCookie = "app-state";
constexpr std::string_view kPassCookie = "app";
constexpr std::string_view kAppPaths = "/app/";
constexpr std::size_t kRandomBytes = 24;
constexpr Seconds kStateLifetime = std::chrono::minutes{30};  // The user may have to log in first.
constexpr Seconds kTicketLifetime = std::chrono::minutes{1};
constexpr std::ptrdiff_t kMostTicketsOfOneLogin = 32;

Result<std::string> random_word() {
  MUSTER_ASSIGN(const std::string bytes, trust::random_bytes(kRandomBytes));
  return login::in_hex(bytes);
}

Result<std::string> wanted_path(const Request& request) {
  std::string path = request.query("path").value_or("");
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7f'; };
  if (path.starts_with(kAppPaths) && std::ranges::all_of(path, is_plain)) return path;
  return fail(Errc::kBadValue, fmt::format("{} is not the path of an app", in_quotes(path)),
              "open the app from the portal's Apps page");
}

}  // namespace

Result<> AppGate::open(Exchange& exchange) {
  const Request& request = exchange.request();
  MUSTER_ASSIGN(const std::string path, wanted_path(request));
  MUSTER_ASSIGN(const std::string apps, origin_of(front_, Site::kApps, request, Site::kPortal));
  const std::string entrance = fmt::format("{}/enter?path={}", apps, percent_encode(path));
  const std::optional<std::string> state = request.query("state");
  if (!state) return exchange.reply(redirect_to(entrance));

  const Response to_login = redirect_to("/login?next=" + percent_encode("/open-app?path=" + percent_encode(path)));
  const std::optional<std::string> secret = read_cookie(front_, request, kLoginCookie);
  if (!secret) return exchange.reply(to_login);
  const Result<Workers::Link> link = workers_.connect(*secret, Workers::Carrier::kCookie, exchange.connection().peer());
  if (!link) return link.error().code == Errc::kDenied ? exchange.reply(to_login) : std::unexpected(link.error());
  MUSTER_ASSIGN(const std::string ticket, issue_ticket({*secret, link->expiry}, trust::digest(*state)));
  return exchange.reply(redirect_to(entrance + "&ticket=" + ticket));
}

Result<> AppGate::serve(Exchange& exchange) {
  exchange.impose({{{"Cross-Origin-Resource-Policy", "same-origin"}}});
  const Request& request = exchange.request();
  MUSTER_TRY(check_origin(front_, request, Site::kApps));
  if (request.path() == "/enter") return enter(exchange);
  if (request.path().starts_with(kAppPaths)) return pass_to_app(exchange);
  return fail(Errc::kNotFound, "this address serves only apps", "open one from the portal's Apps page");
}

Result<> AppGate::enter(Exchange& exchange) {
  const Request& request = exchange.request();
  MUSTER_ASSIGN(const std::string path, wanted_path(request));
  const std::optional<std::string> ticket = request.query("ticket");
  if (!ticket) return send_for_ticket(exchange, path);
  const std::optional<std::string> state = read_cookie(front_, request, kStateCookie);
  const std::optional<Grant> grant = state ? redeem(*ticket, trust::digest(*state)) : std::nullopt;
  if (!grant)
    return fail(Errc::kDenied, "this link is used up, or is another browser's", "open the app from the portal");
  Response response = redirect_to(path);
  const Seconds lifetime = std::chrono::ceil<Seconds>(grant->expiry - current_time());
  response.headers.add("Set-Cookie", make_cookie(front_, kPassCookie, issue_pass(*grant), lifetime));
  return exchange.reply(std::move(response));
}

Result<> AppGate::send_for_ticket(Exchange& exchange, const std::string& path) const {
  MUSTER_ASSIGN(const std::string portal, origin_of(front_, Site::kPortal, exchange.request(), Site::kApps));
  MUSTER_ASSIGN(const std::string fresh, random_word());
  // Tabs that open together must agree.
  const std::string state = read_cookie(front_, exchange.request(), kStateCookie).value_or(fresh);
  Response response =
      redirect_to(fmt::format("{}/open-app?path={}&state={}", portal, percent_encode(path), percent_encode(state)));
  response.headers.add("Set-Cookie", make_cookie(front_, kStateCookie, state, kStateLifetime));
  return exchange.reply(std::move(response));
}

Result<> AppGate::pass_to_app(Exchange& exchange) {
  Request request = exchange.request();
  Result<Workers::Link> link = fail(Errc::kDenied, "you are not logged in", "open the app from the portal");
  if (const std::optional<std::string> login = login_of(read_cookie(front_, request, kPassCookie).value_or("")))
    link = workers_.connect(*login, Workers::Carrier::kCookie, exchange.connection().peer());
  if (!link && link.error().code != Errc::kDenied) return std::unexpected(link.error());
  if (!link) {
    const bool is_page = request.method == "GET" && request.headers.get("Accept").value_or("").contains("text/html");
    return is_page ? send_for_ticket(exchange, request.target) : exchange.reply(error_response(link.error(), 401));
  }

  MUSTER_ASSIGN(const std::string origin, origin_of(front_, Site::kApps, request, Site::kApps));
  request.headers.set("Host", origin.substr(origin.find("//") + 2));
  request.headers.set("X-Forwarded-Proto", std::string(cut(origin, ':').first));
  return forward(exchange, std::move(request), *link,
                 [](Headers& headers) { headers.add("Content-Security-Policy", "frame-ancestors 'self'"); });
}

Result<std::string> AppGate::issue_ticket(Grant grant, std::string state) {
  MUSTER_ASSIGN(std::string ticket, random_word());
  const TimePoint now = current_time();
  const std::scoped_lock lock(mutex_);
  std::erase_if(tickets_, [now](const auto& pair) { return pair.second.expiry <= now; });
  const auto is_own = [&grant](const auto& pair) { return pair.second.grant.login == grant.login; };
  if (std::ranges::count_if(tickets_, is_own) >= kMostTicketsOfOneLogin)
    return fail(Errc::kBusy, "too many apps are being opened at once", "try again in a minute");
  tickets_[trust::digest(ticket)] = {std::move(grant), std::move(state), now + kTicketLifetime};
  return ticket;
}

std::optional<AppGate::Grant> AppGate::redeem(const std::string& ticket, const std::string& state) {
  const std::scoped_lock lock(mutex_);
  const auto found = tickets_.extract(trust::digest(ticket));
  if (!found || found.mapped().state != state || found.mapped().expiry <= current_time()) return std::nullopt;
  return found.mapped().grant;
}

// A login has one pass, which does not reveal its secret.
std::string AppGate::issue_pass(const Grant& grant) {
  std::string pass = login::in_hex(trust::keyed_digest(grant.login, "pass for apps"));
  const std::scoped_lock lock(mutex_);
  std::erase_if(passes_, [now = current_time()](const auto& pair) { return pair.second.expiry <= now; });
  passes_[trust::digest(pass)] = grant;
  return pass;
}

std::optional<std::string> AppGate::login_of(const std::string& pass) {
  const std::scoped_lock lock(mutex_);
  const auto found = passes_.find(trust::digest(pass));
  return found != passes_.end() ? std::optional(found->second.login) : std::nullopt;
}

}  // namespace muster::web
