// The event stream. One thread hears the controller's news for all of a worker's streams.

#include <sys/eventfd.h>

#include <array>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "web/api/call.h"
#include "web/http/event_stream.h"
#include "web/http/threads.h"

namespace muster::web::api {
namespace {

// The first change goes out at once. Those that follow it within this time go out together.
constexpr Milliseconds kEventSpacing{50};
constexpr Milliseconds kReconnectPause{500};

struct Event {
  std::string_view name;
  std::string data = "{}";
};
using SharedEvent = std::shared_ptr<const Event>;

std::vector<Event> events_for(const News& news) {
  if (news.everything) return {{"reset"}};
  std::vector<Event> events;
  Json jobs = Json::array();
  for (const JobNews& job : news.jobs) {
    jobs.push_back({{"id", job.name},
                    {"number", std::to_underlying(job.id)},
                    {"user", user_name(job.uid)},
                    {"state", name_of(job.state)}});
  }
  if (!jobs.empty()) events.push_back({"jobs", cli::format_json({{"jobs", jobs}, {"complete", !news.more_jobs}}, -1)});
  if (news.hosts) events.push_back({"hosts"});
  if (news.petitions) events.push_back({"requests"});
  return events;
}

class Broadcaster : public std::enable_shared_from_this<Broadcaster> {
 public:
  struct Listener {
    Fd bell{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::vector<SharedEvent> unsent;
  };

  explicit Broadcaster(wire::Home home) : home_(std::move(home)) {}

  // The listener hears events for as long as the result is kept.
  [[nodiscard]] Result<std::shared_ptr<void>> join(Listener& listener) {
    std::shared_ptr<void> membership(&listener, [this](Listener* gone) { leave(*gone); });
    const std::scoped_lock lock(mutex_);
    running_ = running_ || run_detached([self = shared_from_this()] { self->run(); });
    if (!running_) return fail(Errc::kBusy, "you have too many processes on the portal's host", "end some of them");
    listeners_.insert(&listener);
    if (greeting_) hand_to(listener, greeting_);
    return membership;
  }

  [[nodiscard]] std::vector<SharedEvent> collect(Listener& listener) {
    const std::scoped_lock lock(mutex_);
    eventfd_t rings = 0;
    ::eventfd_read(listener.bell.get(), &rings);
    return std::exchange(listener.unsent, {});
  }

 private:
  void leave(Listener& listener) {
    const std::scoped_lock lock(mutex_);
    listeners_.erase(&listener);
  }

  // A listener that does not keep up starts afresh, and so costs no more memory.
  void hand_to(Listener& listener, const SharedEvent& event) const {
    constexpr std::size_t kMostUnsent = 32;
    if (listener.unsent.size() < kMostUnsent) {
      listener.unsent.push_back(event);
    } else {
      listener.unsent = {greeting_};
    }
    ::eventfd_write(listener.bell.get(), 1);
  }

  // False once nobody listens; the thread must then end.
  [[nodiscard]] bool publish(std::vector<Event> events) {
    const std::scoped_lock lock(mutex_);
    for (Event& each : events) {
      if (each.name == "offline" && greeting_ && greeting_->name == each.name) continue;
      const auto event = std::make_shared<const Event>(std::move(each));
      if (event->name == "reset" || event->name == "offline") greeting_ = event;
      for (Listener* listener : listeners_) hand_to(*listener, event);
    }
    running_ = !listeners_.empty();
    if (!running_) greeting_.reset();
    return running_;
  }

  // Until the connection fails, or nobody listens.
  [[nodiscard]] Result<> relay_news() {
    MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home_, Milliseconds{0}));
    for (AwaitNews next;;) {
      MUSTER_ASSIGN(const News news, client.call(next, std::nullopt));
      if (!publish(events_for(news))) return {};
      next.after = news.serial;
      std::this_thread::sleep_for(kEventSpacing);
    }
  }

  void run() {
    while (!relay_news() && publish({{"offline"}})) std::this_thread::sleep_for(kReconnectPause);
  }

  wire::Home home_;
  std::mutex mutex_;
  std::set<Listener*> listeners_;
  SharedEvent greeting_;  // What a new listener hears first.
  bool running_ = false;
};

Result<> pass_events_on(Exchange& exchange, Broadcaster& broadcaster, Broadcaster::Listener& listener) {
  while (true) {
    for (const SharedEvent& event : broadcaster.collect(listener))
      MUSTER_TRY(send_event(exchange, event->name, event->data));
    MUSTER_TRY(wait_between_events(exchange, listener.bell.get()));
  }
}

Result<> stream_events(Call& call) {
  static const auto broadcaster = std::make_shared<Broadcaster>(call.worker().home);
  Broadcaster::Listener listener;
  if (!listener.bell) return fail_errno("cannot open another event stream", "close some");
  MUSTER_ASSIGN(const std::shared_ptr<void> membership, broadcaster->join(listener));
  MUSTER_TRY(begin_events(call.exchange()));
  if (call.exchange().connection().omits_body()) return {};
  return pass_events_on(call.exchange(), *broadcaster, listener);
}

constexpr auto kEventRoutes = std::to_array<Route>({{"GET", "/events", stream_events}});

}  // namespace

std::span<const Route> event_routes() { return kEventRoutes; }

}  // namespace muster::web::api
