#include "porter/throttle.h"

#include <arpa/inet.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/in_words.h"

namespace muster::porter {
namespace {

// Whoever has one IPv6 address usually has all of its /64.
std::string network_of(const std::string& address) {
  in6_addr parsed{};
  if (::inet_pton(AF_INET6, address.c_str(), &parsed) != 1 || IN6_IS_ADDR_V4MAPPED(&parsed)) return address;
  return {reinterpret_cast<const char*>(&parsed), sizeof parsed / 2};
}

}  // namespace

// One address runs out long before the user does, so a single stranger cannot lock anyone out.
std::vector<Throttle::Allowance> Throttle::allowances_for(const LoginTry& attempt) {
  const std::string network = network_of(attempt.address);
  if (attempt.user.empty()) return {{"others from " + network, 200, Seconds{1}}, {"others", 2000, Milliseconds{20}}};
  return {{fmt::format("pair {}:{}", attempt.user, network), 5, Seconds{60}},
          {"user " + attempt.user, 20, Seconds{30}},
          {"passwords from " + network, 50, Seconds{6}},
          {"passwords", 500, Milliseconds{200}}};
}

Result<> Throttle::charge(const LoginTry& attempt, Time now) {
  std::erase_if(paid_off_, [now](const auto& entry) { return entry.second <= now; });
  const std::vector<Allowance> allowances = allowances_for(attempt);
  Time allowed_from = now;
  for (const auto& [key, burst, interval] : allowances) {
    if (const auto debt = paid_off_.find(key); debt != paid_off_.end())
      allowed_from = std::max(allowed_from, debt->second - (burst - 1) * interval);
  }
  if (allowed_from > now) {
    return fail(Errc::kBusy, "there have been too many tries at logging in",
                "try again in " + in_words(std::chrono::ceil<Seconds>(allowed_from - now)));
  }
  for (const Allowance& allowance : allowances)
    paid_off_.try_emplace(allowance.key, now).first->second += allowance.interval;
  return {};
}

void Throttle::refund(const LoginTry& attempt) {
  for (const Allowance& allowance : allowances_for(attempt)) {
    if (const auto debt = paid_off_.find(allowance.key); debt != paid_off_.end()) debt->second -= allowance.interval;
  }
}

}  // namespace muster::porter
