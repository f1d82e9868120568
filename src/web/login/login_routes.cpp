#include "web/login/login_routes.h"

#include "base/text.h"
#include "login/inquiry.h"
#include "web/front/cookies.h"
#include "web/http/json.h"

namespace muster::web {
namespace {

constexpr std::string_view kTicketCookie = "sign-on";
constexpr Seconds kTicketLifetime = std::chrono::minutes{15};
constexpr const char* kCallbackPath = "/api/v1/login/oidc/callback";

template <class Wanted>
Result<Wanted> ask_about_login(Exchange& exchange, const Front& front, const login::QuestionBody& body) {
  return login::ask<Wanted>(front.home, {.address = exchange.connection().peer(), .body = body});
}

Result<> end_present_login(Exchange& exchange, const Front& front) {
  if (const std::optional<std::string> secret = read_cookie(front, exchange.request(), kLoginCookie))
    MUSTER_TRY(ask_about_login<login::LoggedOut>(exchange, front, login::LogOut{*secret}));
  return {};
}

// The login that this one replaces is ended, or its shells would run on with no browser to close them.
Result<> reply_with_login(Exchange& exchange, const Front& front, const login::LoggedIn& made, Response response) {
  (void)end_present_login(exchange, front);
  const auto lifetime = std::chrono::ceil<Seconds>(made.expiry - current_time());
  response.headers.add("Set-Cookie", make_cookie(front, kLoginCookie, made.secret, lifetime));
  return exchange.reply(std::move(response));
}

Result<> list_login_methods(Exchange& exchange, const Front& front) {
  MUSTER_TRY(expect_query(exchange.request(), {}));
  MUSTER_ASSIGN(const auto methods, ask_about_login<login::Methods>(exchange, front, login::ListMethods{}));
  const Json oidc = methods.oidc_label.empty() ? Json() : Json{{"label", methods.oidc_label}};
  return exchange.reply(json_response({{"cluster", methods.cluster}, {"password", methods.password}, {"oidc", oidc}}));
}

Result<login::QuestionBody> read_credential(Exchange& exchange) {
  MUSTER_TRY(expect_query(exchange.request(), {}));
  MUSTER_ASSIGN(const Json body, read_json(exchange, login::kLongestQuestion));
  MUSTER_TRY(expect_members(body, {"user", "password", "link"}));
  MUSTER_ASSIGN(const auto user, text_member(body, "user"));
  MUSTER_ASSIGN(const auto password, text_member(body, "password"));
  MUSTER_ASSIGN(const auto link, text_member(body, "link"));
  if (link && !user && !password) return login::LinkLogin{std::string(trim(*link))};
  if (user && password && !link) return login::PasswordLogin{.user = std::string(trim(*user)), .password = *password};
  return fail(Errc::kBadValue, "a login needs a user and a password, or else a link", "give one or the other");
}

Result<> log_in(Exchange& exchange, const Front& front) {
  MUSTER_ASSIGN(const login::QuestionBody credential, read_credential(exchange));
  const auto made = ask_about_login<login::LoggedIn>(exchange, front, credential);
  if (!made && made.error().code == Errc::kDenied) return exchange.reply(error_response(made.error(), 401));
  if (!made) return std::unexpected(made.error());
  return reply_with_login(exchange, front, *made,
                          json_response({{"user", made->user}, {"expires", cli::json_time(made->expiry)}}));
}

Result<> log_out(Exchange& exchange, const Front& front) {
  MUSTER_TRY(end_present_login(exchange, front));
  Response response{.status = 204};
  response.headers.add("Set-Cookie", make_cookie(front, kLoginCookie, "", Seconds{0}));
  return exchange.reply(std::move(response));
}

// Only a code, so that nobody can make the login page say what they like. The cause is in musterd's log.
Response back_to_login_page(Errc code) {
  if (code == Errc::kDenied) return redirect_to("/login#error=denied");
  return redirect_to(code == Errc::kBusy ? "/login#error=busy" : "/login#error=unavailable");
}

Result<> begin_sign_on(Exchange& exchange, const Front& front) {
  const auto begun = ask_about_login<login::OidcBegun>(exchange, front, login::BeginOidc{front.url + kCallbackPath});
  if (!begun) return exchange.reply(back_to_login_page(begun.error().code));
  Response response = redirect_to(begun->url);
  response.headers.add("Set-Cookie", make_cookie(front, kTicketCookie, begun->ticket, kTicketLifetime));
  return exchange.reply(std::move(response));
}

Result<> finish_sign_on(Exchange& exchange, const Front& front) {
  const Request& request = exchange.request();
  const std::optional<std::string> code = request.query("code");
  if (!code) return exchange.reply(back_to_login_page(Errc::kDenied));
  const auto made = ask_about_login<login::LoggedIn>(
      exchange, front,
      login::FinishOidc{.redirect_uri = front.url + kCallbackPath,
                        .ticket = read_cookie(front, request, kTicketCookie).value_or(""),
                        .state = request.query("state").value_or(""),
                        .code = *code});
  if (!made) return exchange.reply(back_to_login_page(made.error().code));
  Response response = redirect_to("/");
  response.headers.add("Set-Cookie", make_cookie(front, kTicketCookie, "", Seconds{0}));
  return reply_with_login(exchange, front, *made, std::move(response));
}

}  // namespace

void add_login_routes(Routes& routes, const Front& front) {
  routes.add("GET", "/api/v1/login", list_login_methods, std::cref(front));
  routes.add("POST", "/api/v1/login", log_in, std::cref(front));
  routes.add("POST", "/api/v1/logout", log_out, std::cref(front));
  routes.add("GET", "/api/v1/login/oidc", begin_sign_on, std::cref(front));
  routes.add("GET", kCallbackPath, finish_sign_on, std::cref(front));
}

}  // namespace muster::web
