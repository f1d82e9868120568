#include "faults/world.h"

namespace muster::faults {
namespace {

const World* running_world = nullptr;

}  // namespace

const World* World::running() { return running_world; }

World::World(const Scenario& scenario) : dice(scenario.seed), scenario_(scenario) { running_world = this; }
World::~World() { running_world = nullptr; }

void World::at(TimePoint time, wire::Handler handler) { due_.emplace(std::max(time, now_), std::move(handler)); }

void World::run_for(Milliseconds span) {
  constexpr int kMostAtOnce = 100'000;
  const TimePoint end = now_ + span;
  ++depth_;
  for (int at_once = 0; !outcome_.breach && !due_.empty() && due_.begin()->first <= end; ++at_once) {
    const auto next = due_.extract(due_.begin());
    if (std::exchange(now_, next.key()) != next.key()) at_once = 0;
    speaker = "";
    next.mapped()();
    if (at_once == kMostAtOnce) breach(Promise::kResumes, fmt::format("{} is in a busy loop", speaker));
  }
  --depth_;
  speaker = "";
  if (!outcome_.breach) now_ = std::max(now_, end);
  outcome_.length = now_ - kBeginning;
}

// A handler may hold a connection, whose end gives another.
void World::drop_handlers() {
  while (!due_.empty()) (void)due_.extract(due_.begin());
}

void World::digest(std::string_view message) {
  outcome_.digest = 31 * outcome_.digest + std::hash<std::string_view>()(message) + now_.time_since_epoch().count();
}

void World::breach(Promise promise, std::string detail) {
  if (outcome_.breach) return;
  trace("BROKEN: {}: {}", name_of(promise), detail);
  outcome_.breach = {.promise = promise, .detail = std::move(detail)};
}

void World::write_trace(std::string_view text) const {
  const auto elapsed = (now_ - kBeginning).count();
  if (!outcome_.breach)
    scenario_.trace(fmt::format("{:4}.{:03} {:<9} {}", elapsed / 1000, elapsed % 1000, speaker, text));
}

std::string label(AttemptKey key) { return fmt::format("{}.{}", key.job, key.attempt); }

}  // namespace muster::faults
