#include "agent/agent.h"

#include <algorithm>

#include "agent/access_copy.h"
#include "agent/attempts.h"
#include "agent/controller_link.h"
#include "agent/fitness_watch.h"
#include "agent/host_berth.h"
#include "agent/host_monitor.h"
#include "agent/step_listener.h"
#include "base/log.h"
#include "launch/login_choice.h"
#include "wire/socket.h"

namespace muster::agent {
namespace {

bool tells_of_failure(const Report& report) {
  if (const auto* step = std::get_if<StepEnded>(&report)) return !step->exit.succeeded();
  if (const auto* script = std::get_if<ScriptEnded>(&report)) return !script->result.exit.succeeded();
  const auto& end = std::get<AttemptEnded>(report);
  return !end.exit.succeeded() || !std::ranges::all_of(end.steps, &ExitStatus::succeeded, &StepEnded::exit);
}

class HostAgent final : public Agent {
 public:
  HostAgent(wire::EventLoop& loop, const wire::Home& home, HostFolder folder, Fd listener, network::Uplink* uplink)
      : folder_(std::move(folder)),
        supervisors_(loop, folder_.supervisor_program()),
        monitor_(loop, folder_.host(),
                 {.report = [this](const Report& news) { take_from_monitor(news); },
                  .jobs = [this] { return running_jobs(); }}),
        allotments_(monitor_.found()),
        attempts_(
            loop, folder_.host(),
            {.make_berth =
                 [this](AttemptKey key) { return make_berth(folder_, supervisors_, identities_, allotments_, key); },
             .on_report = [this](AttemptKey key, const Report& news) { pass_on(key, news); }}),
        steps_(
            loop, std::move(listener), [this](AttemptKey key) { return attempts_.find(key); },
            [this](Uid uid) { return jobs_of(uid); }),
        access_(loop, home.access_list()),
        fitness_(loop, home, folder_.host(), [this](const Checkup&) { report_checkup(); }),
        controller_(loop, home.socket(), uplink, folder_.host(),
                    {.make_hello = [this] { return hello(); },
                     .on_welcome = [this] { welcomed(); },
                     .on_order = [this](Order order) { obey(std::move(order)); },
                     .on_removed = [this] { give_up_attempts(); }},
                    home.host(folder_.host()) + "/epoch") {
    attempts_.recover(folder_.recorded_attempts());
    monitor_.jobs_changed();
  }

 private:
  [[nodiscard]] wire::JobsHere jobs_of(Uid uid) const {
    constexpr std::size_t kMostJobs = 64;  // The answer must fit the socket at once.
    const std::optional<JobId> chosen = folder_.chosen_job(uid);
    wire::JobsHere here;
    for (const auto& [key, attempt] : attempts_.all()) {
      if (attempt.owner() == uid && attempt.phase() <= Phase::kSupervised)
        here.jobs.emplace_back(attempt.summary()).chosen = key.job == chosen;
    }
    std::ranges::sort(here.jobs, launch::is_preferred);
    here.jobs.resize(std::min(here.jobs.size(), kMostJobs));
    return here;
  }

  void prefer(AttemptKey key) {
    const Attempt* attempt = attempts_.find(key);
    const Result<> noted = attempt != nullptr ? folder_.choose_job(attempt->owner(), key.job) : Result<>();
    if (!noted) log("{}: job {} cannot be chosen for logins: {}", folder_.host(), key.job, describe(noted.error()));
  }

  // A job dies of a failing GPU sooner than a routine reading shows the cause, and would then not be requeued.
  void pass_on(AttemptKey key, Report news) {
    monitor_.add_usage(news);
    if (std::holds_alternative<AttemptEnded>(news)) monitor_.jobs_changed();
    const auto was_found = [](const DeviceShare& device) { return !device.id.empty(); };
    if (tells_of_failure(news) && std::ranges::any_of(attempts_.find(key)->devices(), was_found)) {
      monitor_.after_next_reading([this, held = std::move(news)] { controller_.send(held); });
    } else {
      controller_.send(news);
    }
  }

  [[nodiscard]] AgentHello hello() const {
    return {.host = folder_.host(),
            .address = folder_.agent_socket(),
            .instance = folder_.instance(),
            .attempts = attempts_.keys(),
            .unchecked = !fitness_.latest() || !monitor_.found(),
            .access = access_.checksum()};
  }

  void welcomed() {
    attempts_.repeat_reports();
    if (monitor_.found()) take_from_monitor(*monitor_.found());
    fitness_.recheck();  // The requirements may have changed meanwhile.
  }

  // The first Checkup opens the host to jobs, so it waits until the controller knows the devices.
  void report_checkup() {
    if (fitness_.latest() && monitor_.found()) controller_.send(*fitness_.latest());
  }

  void take_from_monitor(const Report& news) {
    controller_.send(news);
    if (std::holds_alternative<DevicesFound>(news)) report_checkup();
  }

  [[nodiscard]] std::vector<WatchedJob> running_jobs() const {
    std::vector<WatchedJob> jobs;
    for (const auto& [key, attempt] : attempts_.all()) {
      if (attempt.phase() <= Phase::kSupervised)
        jobs.push_back({.attempt = key, .tracking = attempt.tracking(), .devices = attempt.devices()});
    }
    return jobs;
  }

  // The controller has given them up, and may be running them elsewhere.
  void give_up_attempts() {
    for (const AttemptKey key : attempts_.keys()) obey(Forget{key});
  }

  void obey(Order order) {
    if (std::holds_alternative<Recheck>(order)) {
      if (monitor_.found()) controller_.send(*monitor_.found());
      fitness_.recheck();
    }
    if (const auto* often = std::get_if<SampleOften>(&order)) monitor_.sample_often(often->span);
    if (const auto* change = std::get_if<SetAccess>(&order)) access_.apply(*change);
    if (const auto* choice = std::get_if<PreferForLogins>(&order)) prefer(choice->attempt);
    const Action done = attempts_.obey(std::move(order));
    if (done == Action::kLaunch) monitor_.jobs_changed();
    if (done != Action::kNothing) steps_.serve_waiting();
  }

  HostFolder folder_;
  SupervisorPool supervisors_;
  HostMonitor monitor_;
  Allotments allotments_;
  IdentityCache identities_;
  Attempts attempts_;
  StepListener steps_;
  AccessCopy access_;
  FitnessWatch fitness_;
  ControllerLink controller_;
};

}  // namespace

Result<std::unique_ptr<Agent>> Agent::start(wire::EventLoop& loop, const wire::Home& home, std::string host_name,
                                            network::Uplink* uplink) {
  MUSTER_ASSIGN(HostFolder folder, HostFolder::take(home, std::move(host_name)));
  MUSTER_ASSIGN(Fd listener, wire::listen_for_users(folder.agent_socket()));
  return std::make_unique<HostAgent>(loop, home, std::move(folder), std::move(listener), uplink);
}

}  // namespace muster::agent
