#include <cstdlib>

#include "admin/doctor.h"
#include "model/check_round.h"

namespace muster::admin {
namespace {

constexpr Seconds kSlack{20};  // Beyond the checks' own limits, for a host that is very busy.

Result<fitness::Round> prepare(const wire::Home& home, const DoctorSettings& settings) {
  MUSTER_ASSIGN(const Patient patient, identify(home, settings));
  MUSTER_ASSIGN(wire::Client client, wire::Client::connect(home, Milliseconds{0}));
  MUSTER_ASSIGN(fitness::Round round, ask_for_round(client, patient));
  round.home = home.path;
  round.routine = settings.routine;
  round.lock_folder = home.host(patient.name) + "/checks";
  return round;
}

}  // namespace

Result<> examine_for_agent(const DoctorSettings& settings) {
  const wire::Home home{settings.agent_home};
  ::setenv("MUSTER_HOME", home.path.c_str(), 1);  // For the commands in a health script.
  if (::chdir("/") != 0) return fail_errno("cannot enter /");
  wire::FrameStream agent{Fd(STDOUT_FILENO)};
  const auto tell = [&](const RoundNews& news) {
    agent.queue(encode_round_news(news));
    return agent.flush(kSlack);
  };

  const Result<fitness::Round> round = prepare(home, settings);
  if (!round) return tell({.checkup = missed_round(Grade::kWarn, round.error()), .wait = CheckSettings{}.retry});
  const CheckSettings& timing = round->requirements.settings;
  MUSTER_TRY(tell({.wait = fitness::time_limit_of(timing) + kSlack}));
  Checkup checkup = round->run();
  const Seconds pause = summarise_failures(checkup.checks).empty() ? timing.interval : timing.retry;
  return tell({.checkup = std::move(checkup), .wait = pause});
}

}  // namespace muster::admin
