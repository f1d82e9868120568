#pragma once

#include <memory>
#include <string>

#include "model/membership.h"
#include "network/leader_finder.h"
#include "wire/home.h"

namespace muster::network {

// What a host that has joined needs in order to call its controller.
class Uplink {
 public:
  // Errc::kNotFound only if the host has not joined.
  [[nodiscard]] static Result<Uplink> load(const wire::Home& home);

  [[nodiscard]] const Membership& membership() const { return membership_; }
  [[nodiscard]] const trust::Credentials& credentials() const { return credentials_; }
  [[nodiscard]] const trust::TlsContext& context() const { return context_; }

  [[nodiscard]] LeaderFinder& finder() const { return *finder_; }
  [[nodiscard]] Destination controller() const { return finder_->destination(); }

  [[nodiscard]] std::unique_ptr<Call> call(wire::EventLoop& loop, const Opening& opening, Call::Handler on_done);

  // New connections use the certificate, even if it cannot be saved.
  [[nodiscard]] Result<> renew(std::string_view certificate_text);

 private:
  Uplink(const wire::Home& home, Membership membership, trust::Credentials credentials, trust::TlsContext context);

  std::string folder_;
  Membership membership_;
  trust::Credentials credentials_;
  trust::TlsContext context_;
  std::unique_ptr<LeaderFinder> finder_;
};

}  // namespace muster::network
