#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/leadership.h"
#include "network/call.h"
#include "wire/backoff.h"

namespace muster::network {

// Empty if there is no such file, or it is damaged: the first controller that answers tells it again.
[[nodiscard]] Leadership load_leadership(const std::string& path);
[[nodiscard]] Result<> save_leadership(const std::string& path, const Leadership& leadership);

// Why a deposed leader is refused. `file` is where the highest epoch is kept.
[[nodiscard]] Error older_epoch(std::uint64_t shown, std::uint64_t highest, std::string_view file);

// Calls the controller that leads. A frozen leader takes connections and says nothing, just as a busy one does, so it
// is from the standbys that a machine hears of a change: it keeps a quiet connection to each.
class LeaderFinder {
 public:
  using Subscription = std::shared_ptr<wire::Handler>;

  // `first` is whom to call while no leader is known. On a controller's machine, `own_name` is that controller's, and
  // `first` is the way to it.
  LeaderFinder(std::string file, Destination first, std::string own_name = {});

  // Until this is called, it learns only from answers. The context must outlast the finder.
  void follow(wire::EventLoop& loop, const trust::TlsContext& context);

  // The handler is called from the loop after each change, for as long as the subscription is kept.
  [[nodiscard]] Subscription subscribe(wire::Handler on_change);

  [[nodiscard]] const Leadership& known() const { return known_; }
  void learn(const Leadership& news);

  // Whom the next call goes to, with the address that last worked first.
  [[nodiscard]] Destination destination() const;

  // A standby or a deposed leader counts as Errc::kUnreachable, and the next call goes to another controller.
  [[nodiscard]] std::unique_ptr<Call> call(wire::EventLoop& loop, const trust::TlsContext& context,
                                           const Opening& opening, Call::Handler on_done,
                                           std::optional<Call::Connection> used = std::nullopt);

 private:
  struct Informant {
    explicit Informant(wire::EventLoop& loop);
    Destination destination;
    std::unique_ptr<Call> call;
    std::optional<wire::Channel> channel;
    wire::Backoff retries;
  };

  [[nodiscard]] Destination way_to(const Seat& seat) const;
  [[nodiscard]] std::vector<Destination> candidates() const;
  [[nodiscard]] Result<Call::Connection> judge(Result<Call::Connection> connection, std::size_t turn);
  void settle_on_only_controller(const Destination& reached);
  void adopt(Leadership news);
  void note_change();
  void choose_informants();
  void ask(Informant& informant);
  void listen(Informant& informant, wire::FrameStream stream);

  std::string file_;
  Destination first_;
  std::string own_name_;
  Leadership known_;
  std::size_t turn_ = 0;  // Among the candidates.
  std::string last_address_;
  bool is_lost_ = false;  // The latest call failed.
  Error excuse_;          // Why the last controller that answered does not lead.
  std::chrono::steady_clock::time_point excuse_expiry_;
  wire::EventLoop* loop_ = nullptr;
  const trust::TlsContext* context_ = nullptr;
  std::optional<wire::Timer> after_change_;
  std::map<std::string, Informant> informants_;  // By name.
  std::vector<std::weak_ptr<wire::Handler>> subscribers_;
};

}  // namespace muster::network
