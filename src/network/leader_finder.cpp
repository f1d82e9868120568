#include "network/leader_finder.h"

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"
#include "base/log.h"

namespace muster::network {
namespace {

constexpr Seconds kExcuseLifetime{5};

bool is_same_place(const Destination& one, const Destination& other) {
  return one.port == other.port && one.addresses == other.addresses;
}

bool has_same_seats(const Leadership& one, const Leadership& other) {
  return one.epoch == other.epoch &&
         std::ranges::equal(one.controllers, other.controllers, {}, &ControllerEntry::seat, &ControllerEntry::seat);
}

}  // namespace

Leadership load_leadership(const std::string& path) {
  const Result<Answer> stored = decode_answer(read_file(path, limits::kListBytes).value_or(""));
  const auto* leadership = stored ? std::get_if<Leadership>(&*stored) : nullptr;
  return leadership != nullptr ? *leadership : Leadership{};
}

Result<> save_leadership(const std::string& path, const Leadership& leadership) {
  return replace_file(path, encode(Answer(leadership)), 0644);
}

LeaderFinder::Informant::Informant(wire::EventLoop& loop) : retries(loop, Milliseconds{50}, Milliseconds{1000}) {}

LeaderFinder::LeaderFinder(std::string file, Destination first, std::string own_name)
    : file_(std::move(file)),
      first_(std::move(first)),
      own_name_(std::move(own_name)),
      known_(load_leadership(file_)) {}

void LeaderFinder::follow(wire::EventLoop& loop, const trust::TlsContext& context) {
  loop_ = &loop;
  context_ = &context;
  after_change_.emplace(loop);
  choose_informants();
}

LeaderFinder::Subscription LeaderFinder::subscribe(wire::Handler on_change) {
  std::erase_if(subscribers_, [](const auto& subscriber) { return subscriber.expired(); });
  Subscription subscription = std::make_shared<wire::Handler>(std::move(on_change));
  subscribers_.push_back(subscription);
  return subscription;
}

void LeaderFinder::learn(const Leadership& news) {
  if (news.epoch < known_.epoch || news == known_) return;
  if (news.epoch > known_.epoch) {
    log("the controller {} leads", news.leader);
    turn_ = 0;
    last_address_.clear();
    excuse_expiry_ = {};
  }
  adopt(news);
}

void LeaderFinder::adopt(Leadership news) {
  const Result<> saved = has_same_seats(news, known_) ? Result<>() : save_leadership(file_, news);
  if (!saved) log("after a restart, the leader will have to be found again: {}", describe(saved.error()));
  known_ = std::move(news);
  note_change();
}

// Not at once, since the news may have come through a connection that this would close.
void LeaderFinder::note_change() {
  if (!after_change_) return;
  after_change_->start(Milliseconds{0}, [this] {
    choose_informants();
    for (const auto& subscriber : std::vector(subscribers_)) {
      if (const Subscription handler = subscriber.lock()) (*handler)();
    }
  });
}

Destination LeaderFinder::way_to(const Seat& seat) const {
  return seat.name == own_name_ || seat.addresses.empty() ? first_
                                                          : Destination{.addresses = seat.addresses, .port = seat.port};
}

std::vector<Destination> LeaderFinder::candidates() const {
  std::vector<Destination> all;
  const auto add = [&](Destination one) {
    if (std::ranges::none_of(all, std::bind_front(is_same_place, one))) all.push_back(std::move(one));
  };
  if (const ControllerEntry* leader = known_.find(known_.leader)) add(way_to(leader->seat));
  add(first_);
  for (const ControllerEntry& entry : known_.controllers) add(way_to(entry.seat));
  return all;
}

Destination LeaderFinder::destination() const {
  std::vector<Destination> all = candidates();
  Destination chosen = std::move(all[turn_ % all.size()]);
  if (!last_address_.empty()) chosen.addresses.insert(chosen.addresses.begin(), last_address_);
  return chosen;
}

std::unique_ptr<Call> LeaderFinder::call(wire::EventLoop& loop, const trust::TlsContext& context,
                                         const Opening& opening, Call::Handler on_done,
                                         std::optional<Call::Connection> used) {
  const auto take = [this, turn = turn_, pass_on = std::move(on_done)](Result<Call::Connection> connection) {
    pass_on(judge(std::move(connection), turn));
  };
  return std::make_unique<Call>(loop, context, destination(), opening, take, std::move(used));
}

Result<Call::Connection> LeaderFinder::judge(Result<Call::Connection> connection, std::size_t turn) {
  const auto now = std::chrono::steady_clock::now();
  const auto* accepted = connection ? std::get_if<Accepted>(&connection->answer) : nullptr;
  const auto* standby = connection ? std::get_if<NotLeading>(&connection->answer) : nullptr;
  const bool is_deposed = accepted != nullptr && accepted->epoch != 0 && accepted->epoch < known_.epoch;
  const bool has_failed = connection ? standby != nullptr || is_deposed : connection.error().code == Errc::kUnreachable;
  if (std::exchange(is_lost_, has_failed) != has_failed) note_change();
  if (!has_failed) {
    turn_ = turn;
    if (connection) last_address_ = connection->address;
    if (accepted != nullptr && accepted->epoch == 0 && known_.controllers.size() > 1) {
      const std::vector<Destination> all = candidates();
      settle_on_only_controller(all[turn % all.size()]);
    }
    return connection;
  }
  turn_ = turn + 1;
  if (candidates().size() > 1) last_address_.clear();
  if (is_deposed) return std::unexpected(older_epoch(accepted->epoch, known_.epoch, file_));
  if (standby == nullptr) return std::unexpected(now < excuse_expiry_ ? excuse_ : connection.error());
  excuse_ = standby->why;
  excuse_expiry_ = now + kExcuseLifetime;
  learn(standby->known);
  return std::unexpected(standby->why);
}

// The cluster has moved back to SQLite.
void LeaderFinder::settle_on_only_controller(const Destination& reached) {
  Leadership rest = known_;
  std::erase_if(rest.controllers, [&](const auto& entry) { return !is_same_place(way_to(entry.seat), reached); });
  rest.leader = rest.controllers.empty() ? "" : rest.controllers.front().seat.name;
  turn_ = 0;
  adopt(std::move(rest));
}

// A leader has many hosts, and tells each one's agent of a change. So a host asks it only while out of touch.
void LeaderFinder::choose_informants() {
  std::map<std::string, Destination> wanted;
  if (!own_name_.empty()) wanted[own_name_] = first_;
  for (const ControllerEntry& entry : known_.controllers) {
    const bool is_spared = entry.seat.name == known_.leader && own_name_.empty() && !is_lost_;
    if (!is_spared && known_.controllers.size() > 1) wanted[entry.seat.name] = way_to(entry.seat);
  }
  std::erase_if(informants_, [&](const auto& entry) {
    return !wanted.contains(entry.first) || !is_same_place(wanted.at(entry.first), entry.second.destination);
  });
  for (auto& [name, destination] : wanted) {
    const auto [entry, is_new] = informants_.try_emplace(name, *loop_);
    if (!is_new) continue;
    entry->second.destination = std::move(destination);
    ask(entry->second);
  }
}

void LeaderFinder::ask(Informant& informant) {
  const auto take = [this, &informant](Result<Call::Connection> connection) {
    const auto* news = connection ? std::get_if<Leadership>(&connection->answer) : nullptr;
    if (news == nullptr) {
      informant.retries.retry([this, &informant] { ask(informant); });
      return;
    }
    learn(*news);
    listen(informant, std::move(connection->stream));
  };
  informant.call =
      std::make_unique<Call>(*loop_, *context_, informant.destination, Follow{.controller = own_name_}, take);
}

void LeaderFinder::listen(Informant& informant, wire::FrameStream stream) {
  const auto on_message = [this, &informant](std::string_view bytes) {
    informant.retries.reset();
    const Result<Answer> answer = decode_answer(bytes);
    if (const auto* news = answer ? std::get_if<Leadership>(&*answer) : nullptr) learn(*news);
  };
  const auto on_close = [this, &informant](const Error&) {
    informant.channel.reset();
    informant.retries.retry([this, &informant] { ask(informant); });
  };
  informant.channel.emplace(*loop_, std::move(stream),
                            wire::Channel::Handlers{.on_message = on_message, .on_close = on_close});
}

Error older_epoch(std::uint64_t shown, std::uint64_t highest, std::string_view file) {
  return {.code = Errc::kUnreachable,
          .cause = fmt::format("the controller's epoch, {}, is older than {}: another has led since", shown, highest),
          .remedy = fmt::format("if this lasts, the database's clock has gone back: stop musterd and delete {}", file)};
}

}  // namespace muster::network
