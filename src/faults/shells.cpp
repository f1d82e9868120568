#include "faults/shells.h"

#include <algorithm>

#include "faults/workload.h"
#include "wire/channel.h"
#include "wire/messages.h"

namespace muster::faults {

// Asks what cli/submit/job_watch.cpp asks.
class Shells::Shell {
 public:
  Shell(Shells& all, Submit request)
      : all_(all), world_(all.world_), request_(std::move(request)), pause_(all.process_), command_(all.process_) {
    connect();
    if (!world_.dice.one_in(5)) return;
    all_.process_.after(world_.dice.up_to(Seconds{60}), [this] {
      if (is_open_) world_.count(Event::kOwnerDeath);
      close();
    });
  }

  [[nodiscard]] bool is_open() const { return is_open_; }

  void close() {
    is_open_ = false;
    channel_.reset();
    pause_.cancel();
    command_.cancel();
  }

 private:
  void connect() {
    Controllers::Seat& seat = all_.controllers_.any_seat();
    const int connection = ++connections_;
    const auto on_read = [this, &seat, connection](bool) {
      mind_absence();
      if (&seat != &all_.controllers_.last_leader()) return;
      presence_ = {.connection = connection, .term = seat.epoch, .time = world_.now()};
    };
    const auto on_close = [this, connection] {
      if (is_present() && presence_.connection == connection) presence_ = {.time = world_.now()};
    };
    Result<wire::FrameStream> stream = all_.controllers_.call(
        seat, kAlice, {.process = all_.process_}, {.process = seat.process, .on_read = on_read, .on_close = on_close});
    if (!stream) {
      reconnect();
      return;
    }
    channel_.emplace(all_.process_, *std::move(stream),
                     wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                                             .on_close = [this](const Error&) { reconnect(); }});
    ask();
  }

  void reconnect() {
    channel_.reset();
    pause_.start(world_.dice.up_to(Seconds{4}), [this] { connect(); });
  }

  void ask() {
    if (!channel_) return;
    channel_->send(wire::encode(wire::Request{.serial = ++serial_, .body = request_}));
    if (auto* submit = std::get_if<Submit>(&request_)) submit->again = true;
  }

  void ask(wire::RequestBody request) {
    request_ = std::move(request);
    ask();
  }

  void await(JobId job, Milestone milestone) {
    ask(AwaitJob{.job = job, .milestone = milestone, .take_over = !world_.has(Bug::kNoTakeOver)});
  }

  void receive(std::string_view bytes) {
    const wire::Reply reply = wire::decode_reply(bytes).value();
    if (reply.serial != serial_) return;
    if (const auto* error = std::get_if<Error>(&reply.body)) {
      if (!is_passing(*error)) world_.breach(Promise::kResumes, "an salloc is refused: " + describe(*error));
      pause_.start(Seconds{1}, [this] { ask(); });
    } else if (const auto* submitted = std::get_if<Submitted>(&reply.body)) {
      await(submitted->job, Milestone::kStarted);
    } else if (const auto* view = std::get_if<JobView>(&reply.body); view != nullptr && is_active(view->job.state)) {
      run_command(view->job.key());
    } else {
      check_end(view != nullptr ? view->job.id : std::get<FinishJob>(request_).job);
      close();
    }
  }

  void run_command(AttemptKey key) {
    world_.count(Event::kAllocation);
    await(key.job, Milestone::kStopping);
    command_.start(world_.dice.between({}, Seconds{90}), [this, key] {
      const ExitStatus exit{.code = static_cast<int>(world_.dice.below(2) * 7)};
      all_.referee_.script_ended(key, exit, true);
      ask(FinishJob{.job = key.job, .exit = exit});
    });
  }

  // Nobody runs scancel on these.
  void check_end(JobId id) {
    mind_absence();
    if (all_.referee_.jobs().at(id).cancelled_by && !was_away_too_long_)
      world_.breach(Promise::kOwnerAwaited, fmt::format("job {} is cancelled under a living salloc", id));
  }

  [[nodiscard]] bool is_present() const {
    return presence_.connection != 0 && presence_.term == all_.controllers_.last_leader().epoch;
  }

  // A request that has been read may still wait for a turn, behind a commit.
  void mind_absence() {
    if (!is_present() && world_.now() + Seconds{1} >= presence_.time + all_.patience_) was_away_too_long_ = true;
  }

  // When the leader last had a connection from it, and which if it still has.
  struct Presence {
    int connection{};
    store::Epoch term{};
    TimePoint time;
  };

  Shells& all_;
  World& world_;
  wire::RequestBody request_;
  decltype(wire::Request::serial) serial_ = 0;
  int connections_ = 0;
  Presence presence_{.time = world_.now()};
  bool was_away_too_long_ = false;
  bool is_open_ = true;
  std::optional<wire::Channel> channel_;
  wire::Timer pause_;
  wire::Timer command_;
};

Shells::Shells(World& world, Referee& referee, Controllers& controllers, Seconds patience)
    : world_(world),
      referee_(referee),
      controllers_(controllers),
      patience_(patience),
      process_(world, "salloc", kLoginMachine) {}

Shells::~Shells() = default;

void Shells::open() {
  Submit request = random_allocation(world_.dice);
  request.key = request.spec.name = fmt::format("shell-{}", shells_.size() + 1);
  shells_.emplace_back(*this, std::move(request));
}

bool Shells::are_open() const { return std::ranges::any_of(shells_, &Shell::is_open); }

void Shells::leave() { std::ranges::for_each(shells_, &Shell::close); }

}  // namespace muster::faults
