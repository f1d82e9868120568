#pragma once

#include <map>
#include <mutex>
#include <string>

#include "web/front/front.h"
#include "web/front/workers.h"

namespace muster::web {

// The apps' origin. It may have another host name, so a browser gets a cookie for it, a pass, through redirects:
//
//   portal /open-app?path   ->  apps /enter?path         sets a cookie with a random state
//   portal /open-app?state  ->  apps /enter?ticket       the login has earned a ticket for that state
//   apps /app/JOB/...                                    with the pass
//
// The state keeps anyone from handing their own ticket, and so their own app's scripts, to another's browser.
// A pass opens nothing but apps, and ends with its login.
class AppGate {
 public:
  AppGate(const Front& front, Workers& workers) : front_(front), workers_(workers) {}

  // The portal's /open-app.
  [[nodiscard]] Result<> open(Exchange& exchange);

  // Every request to the apps' origin.
  [[nodiscard]] Result<> serve(Exchange& exchange);

 private:
  struct Grant {
    std::string login;  // Its secret.
    TimePoint expiry;
  };

  struct Ticket {
    Grant grant;
    std::string state;
    TimePoint expiry;
  };

  [[nodiscard]] Result<> enter(Exchange& exchange);
  [[nodiscard]] Result<> send_for_ticket(Exchange& exchange, const std::string& path) const;
  [[nodiscard]] Result<> pass_to_app(Exchange& exchange);
  [[nodiscard]] Result<std::string> issue_ticket(Grant grant, std::string state);
  [[nodiscard]] std::optional<Grant> redeem(const std::string& ticket, const std::string& state);
  [[nodiscard]] std::string issue_pass(const Grant& grant);
  [[nodiscard]] std::optional<std::string> login_of(const std::string& pass);

  const Front& front_;
  Workers& workers_;
  std::mutex mutex_;
  std::map<std::string, Ticket> tickets_;  // Both by digest.
  std::map<std::string, Grant> passes_;
};

}  // namespace muster::web
