#include "web/front/front.h"

#include <array>
#include <thread>

#include "base/text.h"
#include "network/tcp.h"
#include "web/front/app_gate.h"
#include "web/front/cookies.h"
#include "web/front/forwarding.h"
#include "web/front/listener.h"
#include "web/front/origins.h"
#include "web/front/pages.h"
#include "web/http/threads.h"
#include "web/worker/child.h"

namespace muster::web {
namespace {

constexpr Seconds kIdleCheckInterval{20};

// The portal's origin.
class Portal {
 public:
  Portal(const Front& front, const Routes& open_routes, const Pages& pages, Workers& workers, AppGate& apps)
      : front_(front), open_routes_(open_routes), pages_(pages), workers_(workers), apps_(apps) {}

  Result<> serve(Exchange& exchange) const {
    exchange.impose({{{"X-Content-Type-Options", "nosniff"},
                      {"Referrer-Policy", "same-origin"},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"Cross-Origin-Resource-Policy", "same-origin"}}});
    const Request& request = exchange.request();
    MUSTER_TRY(check_origin(front_, request, Site::kPortal));
    if (request.path().starts_with("/api/")) return serve_api(exchange);
    if (request.method != "GET" && request.method != "HEAD")
      return fail(Errc::kNotFound, "there is no route " + in_quotes(request.path()), "the API is under /api/v1");
    return request.path() == "/open-app" ? apps_.open(exchange) : pages_.serve(exchange);
  }

 private:
  Result<> serve_api(Exchange& exchange) const {
    // Whatever a reply holds, a user's HTML or SVG included, runs no script.
    exchange.impose(
        {{{"Content-Security-Policy",
           "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"}}});
    const Request& request = exchange.request();
    const std::optional<std::string> login = read_cookie(front_, request, kLoginCookie);
    if (open_routes_.has(request)) {
      exchange.impose({{{"Cache-Control", "no-store"}}});
      if (login && request.path() == "/api/v1/logout") workers_.dismiss(*login);
      return open_routes_.handle(exchange);
    }

    Result<Workers::Link> link =
        fail(Errc::kDenied, "you are not logged in", "log in, or send a token from `muster token create`");
    const std::string& peer = exchange.connection().peer();
    if (const std::optional<std::string> token = bearer_token(request)) {
      link = workers_.connect(*token, Workers::Carrier::kBearer, peer);
    } else if (login) {
      link = workers_.connect(*login, Workers::Carrier::kCookie, peer);
    }
    if (link) return pass_to_worker(exchange, *link);
    if (link.error().code != Errc::kDenied) return std::unexpected(link.error());
    return exchange.reply(error_response(link.error(), 401));
  }

  static Result<> pass_to_worker(Exchange& exchange, Workers::Link& link) {
    Request request = exchange.request();
    request.headers.remove("Authorization");
    request.headers.remove("Cookie");
    return forward(exchange, std::move(request), link, [](Headers& headers) {
      if (!headers.get("Cache-Control")) headers.add("Cache-Control", "no-store");
    });
  }

  const Front& front_;
  const Routes& open_routes_;
  const Pages& pages_;
  Workers& workers_;
  AppGate& apps_;
};

Result<> check_urls(const PortalSettings& settings) {
  const std::string& url = settings.url;
  const std::string& apps_url = settings.apps_url;
  if (!apps_url.empty() && (url.empty() || url == apps_url || cut(url, ':').first != cut(apps_url, ':').first)) {
    return fail(Errc::kBadValue, "apps_url needs a url with the same scheme, and another host name or port",
                "set both in [web]: on the portal's own origin, an app could act as its user");
  }
  if (url.starts_with("http:") && !settings.certificate_file.empty())
    return fail(Errc::kBadValue, "there is a certificate, but the url starts with http:", "write https:");
  return {};
}

Result<Fd> listen_for_apps(const PortalSettings& settings, ListenAddress address) {
  if (!settings.apps_listen.empty()) {
    MUSTER_ASSIGN(address, ListenAddress::parse(settings.apps_listen));
  } else if (address.port != 0) {
    ++address.port;
  }
  Result<Fd> listener = listen_for_browsers(address, !settings.certificate_file.empty());
  if (!listener) return fail_within("the apps' address (apps_listen)", std::move(listener).error());
  return listener;
}

void dismiss_idle_workers(Workers& workers) {
  while (true) {
    std::this_thread::sleep_for(kIdleCheckInterval);
    workers.dismiss_idle();
  }
}

}  // namespace

Result<> run_front(const wire::Home& home, const PortalSettings& settings,
                   const std::function<Result<>(const Front&, Routes&)>& on_listening) {
  prepare_for_threads();
  raise_descriptor_limit();
  MUSTER_TRY(check_urls(settings));
  std::optional<ServerTls> tls;
  if (!settings.certificate_file.empty()) {
    MUSTER_ASSIGN(tls, ServerTls::load(settings.certificate_file, settings.key_file));
  }
  MUSTER_ASSIGN(const Pages pages, Pages::load());
  MUSTER_ASSIGN(const ListenAddress address, ListenAddress::parse(settings.listen));
  MUSTER_ASSIGN(Fd listener, listen_for_browsers(address, tls.has_value()));
  MUSTER_ASSIGN(Fd apps_listener, listen_for_apps(settings, address));

  const std::uint16_t port = network::port_of(listener.get());
  const Front front{.home = home,
                    .settings = settings,
                    .url = portal_url(settings, {.host = address.host, .port = port}),
                    .port = port,
                    .apps_port = network::port_of(apps_listener.get())};
  Routes open_routes;
  MUSTER_TRY(on_listening(front, open_routes));

  Workers workers(home);
  AppGate apps(front, workers);
  const Portal portal(front, open_routes, pages, workers, apps);
  run_detached([&workers] { dismiss_idle_workers(workers); });
  const std::array services{
      Service{std::move(listener), [&portal](Exchange& exchange) { return portal.serve(exchange); }},
      Service{std::move(apps_listener), [&apps](Exchange& exchange) { return apps.serve(exchange); }}};
  serve_browsers(services, tls);
}

}  // namespace muster::web
