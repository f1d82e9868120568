#pragma once

#include <memory>

#include "model/config.h"
#include "wire/event_loop.h"
#include "wire/home.h"

namespace muster::controller {

// Serves the cluster for as long as it exists: every user's if root runs it, and otherwise only its own user's.
class Controller {
 public:
  // Errc::kBusy if another controller has the folder.
  [[nodiscard]] static Result<std::unique_ptr<Controller>> start(wire::EventLoop& loop, const wire::Home& home,
                                                                 Config config);

  Controller() = default;
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;
};

}  // namespace muster::controller
