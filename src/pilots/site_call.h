#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "pilots/provider.h"
#include "wire/channel.h"

namespace muster::pilots {

inline constexpr Seconds kSitePatience{60};

// Does work that may hang, with the site's commands or its shared folders, in a child process.
class SiteCall {
 public:
  using Sightings = std::vector<Sighting>;
  using Work = std::function<Result<Sightings>()>;
  using Handler = std::function<void(Result<Sightings>)>;

  // The handler is called once, from the loop, and may destroy the call. `subject` is for messages: "sbatch".
  SiteCall(wire::EventLoop& loop, std::string subject, const Work& work, Handler on_done,
           Seconds patience = kSitePatience);
  SiteCall(const SiteCall&) = delete;
  SiteCall& operator=(const SiteCall&) = delete;
  ~SiteCall() { abandon(); }

  // For a command, which has no loop.
  [[nodiscard]] static Result<Sightings> await(std::string subject, const Work& work);

 private:
  [[nodiscard]] Result<Fd> start(const Work& work);
  void abandon();
  void finish(Result<Sightings> outcome);

  std::string subject_;
  Handler on_done_;
  pid_t child_ = 0;  // Until it has answered.
  std::optional<wire::Channel> channel_;
  wire::Timer deadline_;
};

}  // namespace muster::pilots
