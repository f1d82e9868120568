#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>

#include "network/greeting.h"
#include "network/messages.h"
#include "wire/acceptor.h"

namespace muster::network {

// Another machine's connection, which has made its Opening and waits for the Answer.
struct Caller {
  wire::FrameStream stream;
  std::optional<trust::Certificate> certificate;
  std::string address;
  Opening opening;

  [[nodiscard]] std::string describe() const;  // "n1 at 10.0.0.2"
  void answer(const Answer& reply);
  void refuse(const Error& why);  // And logs it.
};

class Listener {
 public:
  // The context may be replaced at any time, and must outlast the listener.
  Listener(wire::EventLoop& loop, Fd socket, const trust::TlsContext& context, std::function<void(Caller)> on_caller);

  // Awaits another Opening on a connection whose command has ended. See Vouch::reusable.
  void take_back(wire::FrameStream stream);

 private:
  struct Stranger {
    std::string address;
    std::optional<Greeting> greeting;
  };
  using Position = std::list<Stranger>::iterator;

  void greet(Fd socket);
  void make_room();
  void take(Position stranger, Result<Greeting::Outcome> outcome);
  void drop(Position stranger);
  void pass_on(std::string address, Greeting::Outcome outcome);

  wire::EventLoop& loop_;
  const trust::TlsContext& context_;
  std::function<void(Caller)> on_caller_;
  std::list<Stranger> strangers_;                                   // Oldest first.
  std::map<std::string, std::size_t> counts_;                       // By address.
  std::multimap<std::string, std::optional<Greeting>> taken_back_;  // By address, oldest first.
  wire::Acceptor acceptor_;
};

}  // namespace muster::network
