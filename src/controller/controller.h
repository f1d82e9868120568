#pragma once

#include <functional>
#include <memory>

#include "controller/visitor.h"
#include "model/config.h"
#include "store/open.h"
#include "wire/event_loop.h"
#include "wire/frame_stream.h"
#include "wire/home.h"

namespace muster::controller {

// What a simulation replaces.
struct Provisions {
  std::function<decltype(store::open_store)> open_store = store::open_store;
  std::function<decltype(store::open_lease)> open_lease = store::open_lease;
  std::function<Milliseconds()> simulated_clock;  // With one, the lease is kept from the loop and not by a thread.
};

// Serves the cluster for as long as it exists: every user's if root runs it, and otherwise only its own user's.
class Controller {
 public:
  // Told of each configuration that a reload has put in force. Its failure is only a warning.
  using ConfigHandler = std::function<Result<>(const Config&)>;

  // Errc::kBusy if another controller has the folder.
  [[nodiscard]] static Result<std::unique_ptr<Controller>> start(wire::EventLoop& loop, const wire::Home& home,
                                                                 Config config, ConfigHandler on_reload,
                                                                 const Provisions& provisions = {});

  Controller() = default;
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;

  // As `muster reload` does, but with the outcome only in the logs.
  virtual void reload_on_signal() = 0;

  // Takes a connection as if it had come through the socket. A controller that does not lead closes it.
  virtual void adopt(Visitor visitor, wire::FrameStream stream) = 0;

 private:
  Fd lock_;
};

}  // namespace muster::controller
