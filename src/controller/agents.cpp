#include "controller/agents.h"

#include <sys/ioctl.h>

#include <ranges>

#include "base/log.h"

namespace muster::controller {
namespace {

// Beats are counted and not timed, so a controller that was itself held up does not blame its hosts.
constexpr int kMostSilentBeats = 3;

constexpr std::size_t kMostBytesAtOnce = 65'536;
constexpr std::size_t kMostOrdersLookedAhead = 256;

constexpr Milliseconds kCrowdedSpell{250};

// With the 5 s between two, that leaves no gap in a job's usage.
constexpr Seconds kSparsestSampling{8};

// Under load a host's turn to be read can be many beats away.
bool has_unread_bytes(int socket) {
  int count = 0;
  return ::ioctl(socket, FIONREAD, &count) == 0 && count > 0;
}

// A script that ends by itself gets its host a Stop too, which the agent would answer by repeating its report.
void drop_needless_stop(std::deque<Order>& orders, AttemptKey forgotten) {
  if (orders.empty()) return;
  const auto* stop = std::get_if<Stop>(&orders.back());
  if (stop != nullptr && stop->attempt == forgotten) orders.pop_back();
}

}  // namespace

Agents::Agents(wire::EventLoop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)), beat_(loop) {
  count_beat();
}

void Agents::attach(const std::string& host, wire::FrameStream stream) {
  log("host {} is connected", host);
  wire::Channel::Handlers handlers{.on_message = [this, host](std::string_view bytes) { receive(host, bytes); },
                                   .on_close = [this, host](const Error& why) { drop(host, why.cause); },
                                   .on_drained = [this, host] { send_waiting(host); }};
  links_[host] = {
      .channel = std::make_unique<wire::Channel>(loop_, std::move(stream), std::move(handlers), wire::Lane::kShared)};
}

void Agents::welcome(const std::string& host, const wire::Reply& reply) {
  const auto link = links_.find(host);
  if (link == links_.end()) return;
  link->second.channel->send(wire::encode(reply));
  link->second.welcomed = true;
  send_waiting(host);
}

std::vector<std::string> Agents::hosts() const {
  std::vector<std::string> names;
  names.reserve(links_.size());
  for (const auto& [host, link] : links_) names.push_back(host);
  return names;
}

void Agents::send(const std::string& host, Order order) {
  queue(host, std::move(order));
  flush();
}

void Agents::queue(const std::string& host, Order order) {
  const auto link = links_.find(host);
  if (link == links_.end()) return;
  std::deque<Order>& orders = link->second.orders;
  if (orders.empty()) unflushed_.push_back(host);  // Or else it is listed, or waits for its welcome, room or a payload.
  if (const auto* forget = std::get_if<Forget>(&order)) drop_needless_stop(orders, forget->attempt);
  orders.push_back(std::move(order));
}

void Agents::flush() {
  for (const std::string& host : std::exchange(unflushed_, {})) {
    if (has(host)) send_waiting(host);
  }
}

void Agents::resume() {
  for (const std::string& host : std::exchange(awaiting_payloads_, {})) {
    const auto link = links_.find(host);
    if (link != links_.end() && std::exchange(link->second.awaits_payload, false)) send_waiting(host);
  }
}

void Agents::send_waiting(const std::string& host) {
  Link& link = links_.at(host);
  while (link.welcomed && !link.awaits_payload && !link.orders.empty() && link.channel->stream().unsent_bytes() == 0) {
    std::vector<std::string> messages;
    for (std::size_t bytes = 0; !link.orders.empty() && bytes < kMostBytesAtOnce; link.orders.pop_front()) {
      if (auto* launch = std::get_if<Launch>(&link.orders.front()); launch != nullptr && launch->payload) {
        std::optional<Result<Payload>> payload = handlers_.load_payload(launch->job);
        if (!payload) {
          await_payloads(host, link);
          break;
        }
        if (!*payload) {
          drop(host, payload->error().cause);  // Its next hello has the launch tried again.
          return;
        }
        launch->payload = **std::move(payload);
      }
      bytes += messages.emplace_back(wire::encode(link.orders.front())).size();
    }
    if (messages.empty() || !handlers_.may_send()) return;
    messages.size() == 1 ? link.channel->send(messages.front()) : link.channel->send_all(messages);
  }
}

void Agents::await_payloads(const std::string& host, Link& link) {
  link.awaits_payload = true;
  awaiting_payloads_.push_back(host);
  for (const Order& order : link.orders | std::views::take(kMostOrdersLookedAhead)) {
    if (const auto* launch = std::get_if<Launch>(&order); launch != nullptr && launch->payload)
      handlers_.expect_payload(launch->job);
  }
}

void Agents::drop(const std::string& host, std::string_view why) {
  log("host {} is lost: {}", host, why);
  links_.erase(host);
  handlers_.on_lost(host);
}

void Agents::receive(const std::string& host, std::string_view bytes) {
  static const std::string heartbeat = wire::encode(Report(Heartbeat{}));
  Link& link = links_.at(host);
  link.silent_beats = 0;
  if (bytes == heartbeat || sheds(link, bytes)) return;
  if (slice_left_ > Clock::duration::zero()) {
    hand_over(host, bytes);
    return;
  }
  link.channel->pause();
  link.held_report = bytes;
  holding_reports_.emplace_back(host, Clock::now());
}

// Most reports are samples, and the ends of jobs would wait behind them.
bool Agents::sheds(Link& link, std::string_view bytes) {
  static const char sample_tag = wire::encode(Report(Sample{})).front();
  if (!bytes.starts_with(sample_tag)) return false;
  const Clock::time_point now = Clock::now();
  const bool is_late = !holding_reports_.empty() && now - holding_reports_.front().second >= crowded_after;
  if (holding_reports_.size() >= kCrowd) crowded_until_ = now + kCrowdedSpell;
  if ((is_late || now < crowded_until_) && now - link.sampled < kSparsestSampling) return true;
  link.sampled = now;
  return false;
}

void Agents::allow_reports(std::chrono::microseconds slice) {
  slice_left_ = slice;
  for (; !holding_reports_.empty() && slice_left_ > Clock::duration::zero(); holding_reports_.pop_front()) {
    const auto link = links_.find(holding_reports_.front().first);
    if (link == links_.end() || !link->second.held_report) continue;
    link->second.channel->resume();
    hand_over(holding_reports_.front().first, *std::exchange(link->second.held_report, std::nullopt));
  }
}

void Agents::hand_over(const std::string& host, std::string_view bytes) {
  const Clock::time_point start = Clock::now();
  Result<Report> report = wire::decode_report(bytes);
  if (report) {
    handlers_.on_report(host, *std::move(report));
  } else {
    drop(host, report.error().cause);
  }
  slice_left_ -= Clock::now() - start;
}

void Agents::count_beat() {
  std::vector<std::string> silent;
  for (auto& [host, link] : links_) {
    if (link.held_report || ++link.silent_beats <= kMostSilentBeats) continue;
    if (has_unread_bytes(link.channel->stream().fd())) {
      link.silent_beats = 0;
    } else {
      silent.push_back(host);
    }
  }
  for (const std::string& host : silent) drop(host, "its agent has gone silent");
  beat_.start(kHeartbeatInterval, [this] { count_beat(); });
}

}  // namespace muster::controller
