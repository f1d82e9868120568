#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "model/commands.h"
#include "wire/frame_stream.h"
#include "wire/outbox.h"
#include "wire/step_messages.h"

namespace muster::cli {

// srun's or a visitor's exchange with one host, for a caller that polls. It calls until the host has attached it. If
// the host is another machine, it calls again whenever the connection breaks, and nothing is lost or repeated.
class HostLink {
 public:
  using Receiver = std::function<void(wire::ToSrun)>;  // An Error is the last that it gets.

  HostLink(Doorway doorway, wire::AttachStep request);

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] bool was_attached() const { return was_attached_; }
  [[nodiscard]] std::uint16_t meeting_port() const { return meeting_port_; }
  [[nodiscard]] bool closed() const { return phase_ == Phase::kClosed; }

  [[nodiscard]] bool is_away() const { return !closed() && phase_ != Phase::kOpen; }
  [[nodiscard]] const std::string& why_away() const { return why_away_; }

  // While this holds, call exchange() every so often even if poll shows nothing.
  [[nodiscard]] bool needs_glances(bool reading) const { return is_away() || (route_ && !reading); }
  [[nodiscard]] pollfd wanted(bool reading) const;
  void exchange(const pollfd& event, const Receiver& take);

  void send(std::string message);  // Encoded.

  // Tells the host that its output has been written. It is closed() once the host knows.
  void hang_up();
  void close();

 private:
  using Clock = std::chrono::steady_clock;
  enum class Phase : std::uint8_t { kWaitingToCall, kCalling, kOpen, kClosed };

  [[nodiscard]] Result<> call();
  [[nodiscard]] Result<> read(const Receiver& take);
  [[nodiscard]] Result<> resume(const wire::Attached& answer);
  void write(std::string_view message);
  void tell_count();
  void lose(const Error& why, const Receiver& take);

  std::string host_;
  std::string agent_socket_;
  std::optional<HostRoute> route_;
  wire::AttachStep request_;
  Phase phase_ = Phase::kWaitingToCall;
  std::optional<wire::FrameStream> stream_;
  bool was_attached_ = false;
  std::uint16_t meeting_port_ = 0;
  bool hanging_up_ = false;
  std::string why_away_ = "its agent does not answer";
  Clock::time_point next_call_;
  Clock::time_point next_count_;
  Milliseconds pause_{};
  wire::Outbox outbox_;
  wire::Receipts receipts_;
};

}  // namespace muster::cli
