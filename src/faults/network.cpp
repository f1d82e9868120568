#include "faults/network.h"

#include <algorithm>
#include <cstring>
#include <deque>

namespace muster::faults {

class Network::Connection : public std::enable_shared_from_this<Connection> {
 public:
  struct End {
    Party party;
    int fd;
    std::deque<std::pair<TimePoint, std::string>> coming;  // An empty one is the other end's close.
    std::string unread;
    std::optional<Errc> failure;  // Follows what is unread.
    std::size_t sent = 0;
    std::size_t arrived = 0;
    bool closed = false;
  };

  Connection(Network& network, End caller, End called)
      : network_(network), world_(network.world_), ends_{std::move(caller), std::move(called)} {}

  [[nodiscard]] bool is_local() const { return machine(0) == machine(1); }
  [[nodiscard]] bool joins(const std::string& one, const std::string& other) const {
    return std::minmax(machine(0), machine(1)) == std::minmax(one, other);
  }
  [[nodiscard]] bool is_open() const { return !broken_ && !ends_[0].closed && !ends_[1].closed; }

  Result<std::size_t> read(int side, std::span<char> room) {
    End& end = ends_.at(side);
    if (end.unread.empty() && end.failure) return fail(*end.failure, "the connection was closed");
    const std::size_t count = end.unread.copy(room.data(), room.size());
    end.unread.erase(0, count);
    end.party.process.set_readable(end.fd, !end.unread.empty() || end.failure);
    if (count > 0 && end.party.on_read) end.party.on_read(end.arrived == 1);
    return count;
  }

  // A FrameStream that has never had to wait writes whole messages.
  void write(int side, std::string_view bytes) {
    End& end = ends_.at(side);
    if (end.party.on_write && end.party.process.alive()) end.party.on_write(end.sent == 0);
    while (!bytes.empty() && end.party.process.step()) {
      std::uint32_t length = 0;
      std::memcpy(&length, bytes.data(), sizeof length);
      const std::string_view frame = bytes.substr(0, sizeof length + length);
      bytes.remove_prefix(frame.size());
      world_.digest(frame);
      const bool repeatable = end.party.on_send && end.party.on_send(frame.substr(sizeof length), end.sent++ == 0);
      transmit(side, frame);
      if (!repeatable || !world_.strikes_one_in(30)) continue;
      world_.count(Event::kDuplicate);
      world_.trace("FAULT: that message is sent twice");
      transmit(side, frame);
    }
  }

  void close(int side) {
    End& end = ends_.at(side);
    if (std::exchange(end.closed, true)) return;
    end.party.process.set_readable(end.fd, false);
    if (end.party.on_close) end.party.on_close();
    transmit(side, "");
  }

  void cut() {
    if (std::exchange(broken_, true)) return;
    world_.trace("FAULT: the connection of {} to {} breaks", ends_[0].party.process.name(),
                 ends_[1].party.process.name());
    const int first = static_cast<int>(world_.dice.below(2));
    fail_end(first, Errc::kUnreachable);
    world_.after(world_.dice.up_to(Seconds{15}),
                 [self = shared_from_this(), first] { self->fail_end(1 - first, Errc::kUnreachable); });
  }

 private:
  [[nodiscard]] const std::string& machine(int side) const { return ends_.at(side).party.process.machine(); }

  Milliseconds latency() {
    if (is_local()) return {};
    if (!world_.strikes_one_in(40)) return world_.dice.between({}, Milliseconds{3});
    world_.count(Event::kDelay);
    return Milliseconds{5} + world_.dice.up_to(Seconds{12});
  }

  void transmit(int side, std::string_view frame) {
    auto& coming = ends_.at(1 - side).coming;
    coming.emplace_back(ends_.at(side).party.process.awake_at() + latency(), frame);
    if (coming.size() == 1) deliver_at(coming.front().first, 1 - side);
  }

  void deliver_at(TimePoint time, int side) {
    world_.at(time, [self = shared_from_this(), side] { self->deliver(side); });
  }

  void deliver(int side) {
    End& end = ends_.at(side);
    if (broken_ || end.closed) return;
    if (const TimePoint mended = network_.mended_at(machine(0), machine(1)); mended > world_.now()) {
      const TimePoint patience_ends = world_.now() + world_.dice.between(Seconds{10}, Seconds{60});
      mended < patience_ends ? deliver_at(mended, side)
                             : world_.at(patience_ends, [self = shared_from_this()] { self->cut(); });
      return;
    }
    for (; !end.coming.empty() && end.coming.front().first <= world_.now(); end.coming.pop_front()) {
      const std::string& frame = end.coming.front().second;
      if (frame.empty()) end.failure = Errc::kEnded;
      if (!frame.empty()) ++end.arrived;
      end.unread += frame;
      end.party.process.set_readable(end.fd, true);
    }
    if (!end.coming.empty()) deliver_at(end.coming.front().first, side);
  }

  void fail_end(int side, Errc how) {
    End& end = ends_.at(side);
    end.failure = how;
    end.party.process.set_readable(end.fd, !end.closed);
  }

  Network& network_;
  World& world_;
  std::array<End, 2> ends_;
  bool broken_ = false;
};

class Network::Socket final : public wire::Transport {
 public:
  Socket(std::shared_ptr<Connection> connection, int side) : connection_(std::move(connection)), side_(side) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() override { connection_->close(side_); }

  Result<std::size_t> read(std::span<char> room) override { return connection_->read(side_, room); }

  Result<std::size_t> write(std::string_view bytes) override {
    connection_->write(side_, bytes);
    return bytes.size();
  }

  void say_goodbye() override { connection_->close(side_); }

 private:
  std::shared_ptr<Connection> connection_;
  int side_;
};

std::pair<wire::FrameStream, wire::FrameStream> Network::connect(Party caller, Party called) {
  Fd near = caller.process.new_descriptor();
  Fd far = called.process.new_descriptor();
  const auto connection =
      std::make_shared<Connection>(*this, Connection::End{.party = std::move(caller), .fd = near.get()},
                                   Connection::End{.party = std::move(called), .fd = far.get()});
  if (!connection->is_local()) between_machines_.push_back(connection);
  return {wire::FrameStream(std::move(near), std::make_unique<Socket>(connection, 0)),
          wire::FrameStream(std::move(far), std::make_unique<Socket>(connection, 1))};
}

void Network::sever(const std::string& one, const std::string& other, Milliseconds span) {
  world_.trace("FAULT: nothing passes between {} and {} for {} ms", one, other, span.count());
  TimePoint& until = severed_until_[std::minmax(one, other)];
  until = std::max(until, world_.now() + span);
}

bool Network::is_severed(const std::string& one, const std::string& other) const {
  return mended_at(one, other) > world_.now();
}

TimePoint Network::mended_at(const std::string& one, const std::string& other) const {
  const auto found = severed_until_.find(std::minmax(one, other));
  return found == severed_until_.end() ? TimePoint{} : found->second;
}

void Network::forget_closed() {
  std::erase_if(between_machines_, [](const auto& each) { return each.expired() || !each.lock()->is_open(); });
}

void Network::cut_between(const std::string& one, const std::string& other) {
  forget_closed();
  for (const std::weak_ptr<Connection>& each : between_machines_) {
    if (const auto connection = each.lock(); connection->joins(one, other)) connection->cut();
  }
}

void Network::cut_a_connection() {
  forget_closed();
  if (between_machines_.empty()) return;
  world_.count(Event::kCut);
  world_.dice.pick(between_machines_).lock()->cut();
}

}  // namespace muster::faults
