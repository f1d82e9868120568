#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "cluster/core.h"
#include "pilots/plan.h"
#include "pilots/poll_pace.h"
#include "pilots/site_call.h"
#include "pilots/troubles.h"
#include "wire/home.h"

namespace muster::pilots {

// The controller's side of pilots: it carries out their plan at the site, and tells the core what becomes of them.
// A pilot is stored before it is submitted, and until the site has let it go, so a restart loses none.
class Fleet {
 public:
  struct Handlers {
    std::function<cluster::Core&()> begin_event;
    std::function<void(const std::string& host, const Report&)> take_report;
  };

  Fleet(wire::EventLoop& loop, wire::Home home, Handlers handlers);

  // Call it at the start, and when the configuration has changed.
  void look_again();

  // Takes what has just been committed.
  void follow(const cluster::Core& core, const Changes& changes);

  // Whether it has kept the report, to hand it back later.
  [[nodiscard]] bool holds_back(const cluster::Core& core, const std::string& host, const Report& report);

  [[nodiscard]] PilotPage describe(const cluster::Core& core) const;

 private:
  // What is known of a pilot and need not be stored.
  struct Log {
    std::string name;
    TimePoint listed_from;  // A listing that was asked for since then has it, or it has ended.
    std::string reason;     // The site's.
    bool connected{};
    bool used{};
    bool failed{};  // It ended unused, and its own log may say why.
    std::optional<TimePoint> running_since;
    std::optional<TimePoint> unneeded_since;
  };

  struct Submission {
    std::string host;
    std::string name;
    SiteCall::Work work;  // It waits for the pilot's record to be committed.
    std::unique_ptr<SiteCall> call;
  };

  struct HeldReport {
    TimePoint until;
    std::string host;
    Report report;
  };

  // In fleet.cpp: deciding.
  void review_by(TimePoint time);
  void review();
  void open_logs(const cluster::Core& core);
  void note_use(const cluster::Core& core, const Job& job);
  void hand_back_reports(TimePoint now);
  void tend(cluster::Core& core, const PilotTerms& terms);
  [[nodiscard]] std::vector<Berth> berths_of(const cluster::Core& core, const PilotTerms& terms) const;
  void apply(cluster::Core& core, const PilotTerms& terms, const PilotPlan& plan, const std::string& host);
  void note_if_useless(const cluster::Core& core, const std::string& host);
  void note_trouble(const PilotKind& kind, std::string word, std::string message);

  // In fleet_site.cpp: the calls of the site.
  [[nodiscard]] Result<> prepare(cluster::Core& core, const PilotTerms& terms, const Berth& berth);
  void submit();
  void take_submission(const Result<SiteCall::Sightings>& outcome);
  [[nodiscard]] bool is_watching(const cluster::Core& core) const;
  void poll(const cluster::Core& core);
  void take_listing(TimePoint asked, const Result<SiteCall::Sightings>& listing);
  void take_sighting(cluster::Core& core, const std::string& host, TimePoint asked, const Sighting& sighting);
  void wrap_up(const cluster::Core& core);
  void take_wrap_up(const Result<SiteCall::Sightings>& outcome);

  // In fleet_views.cpp.
  [[nodiscard]] std::optional<PilotWait> wait_for(const cluster::Core& core, const PilotTerms& terms,
                                                  bool with_gpus) const;

  wire::EventLoop& loop_;
  wire::Home home_;
  Handlers handlers_;
  bool backs_partitions_ = false;
  std::map<std::string, Log> logs_;  // By host, for each pilot that has not ended.
  Troubles troubles_;
  std::string site_problem_;  // With the latest listing or cancellation.
  std::vector<HeldReport> held_;

  std::optional<Submission> submission_;
  std::unique_ptr<SiteCall> listing_;
  PollPace pace_;
  std::unique_ptr<SiteCall> wrap_up_;
  bool wrap_up_awaits_listing_ = false;  // It has failed, perhaps since a pilot had ended already.
  std::set<std::string> strays_;         // Ids of pilots that the site has, and the store does not.

  std::uint64_t revision_ = 0;  // The core's, as last seen.
  TimePoint last_review_;
  TimePoint next_review_;
  wire::Timer timer_;
};

[[nodiscard]] inline PilotKind kind_of(const Pilot& pilot) { return {pilot.partition, pilot.size.gpus > 0}; }

}  // namespace muster::pilots
