#include "ssh/gate.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "launch/login_choice.h"
#include "model/access_list.h"
#include "wire/frame_stream.h"
#include "wire/socket.h"
#include "wire/step_messages.h"

namespace muster::ssh {
namespace {

constexpr Seconds kAgentPatience{10};

struct Candidate {
  wire::JobHere job;
  std::string agent;
};

template <class Answer>
Result<Answer> ask_agent(const std::string& socket, const wire::FromSrun& question) {
  const auto exchange = [&]() -> Result<wire::ToSrun> {
    MUSTER_ASSIGN(Fd connection, wire::connect_to(socket));
    wire::FrameStream stream(std::move(connection));
    MUSTER_TRY(stream.send(wire::encode(question)));
    MUSTER_ASSIGN(const std::string_view bytes, stream.receive(kAgentPatience));
    return wire::decode_to_srun(bytes);
  };
  wire::ToSrun reply = exchange().value_or(std::monostate());
  if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
  if (auto* refusal = std::get_if<Error>(&reply)) return std::unexpected(std::move(*refusal));
  return fail(Errc::kUnreachable,
              fmt::format("Muster's agent on {} does not answer, so no login can enter a job", this_host_name()),
              "try again shortly, or tell an admin");
}

// The one to enter comes first. A machine has one agent, and may have the folders of its earlier names.
Result<std::vector<Candidate>> jobs_here(const wire::Home& home, Uid uid) {
  std::vector<std::string> hosts = list_folder(home.host(""));
  if (hosts.empty()) hosts.push_back(this_host_name());
  std::vector<Candidate> found;
  Result<> answered = fail(Errc::kUnreachable, "");
  for (const std::string& host : hosts) {
    const Result<wire::JobsHere> here = ask_agent<wire::JobsHere>(home.agent_socket(host), wire::FindJobsHere{uid});
    if (!answered) answered = here ? Result<>() : std::unexpected(here.error());
    for (const wire::JobHere& job : here.value_or(wire::JobsHere{}).jobs)
      found.push_back({job, home.agent_socket(host)});
  }
  MUSTER_TRY(answered);
  std::ranges::sort(found, launch::is_preferred, &Candidate::job);
  return found;
}

std::string id_and_name(const Candidate& candidate) {
  return fmt::format("{} ({})", candidate.job.attempt.job, printable(candidate.job.name));
}

std::string remark_on_choice(const std::vector<Candidate>& jobs, const Candidate& entered) {
  std::vector<std::string> others;
  for (const Candidate& candidate : jobs) {
    if (&candidate != &entered) others.push_back(id_and_name(candidate));
  }
  if (others.empty()) return fmt::format("You are in job {}, and this login ends with it.", id_and_name(entered));
  return fmt::format(
      "You are in job {}, and this login ends with it. You also have {} here; after `muster ssh --choose JOB`, logins "
      "enter that one.",
      id_and_name(entered), some_of(others));
}

// A job that is ending or suspended gives way to the next.
Result<Welcome> adopt(const std::vector<Candidate>& jobs, const Login& login, Uid uid) {
  std::optional<Error> first_refusal;
  for (const Candidate& candidate : jobs) {
    const wire::AdoptLogin request{.attempt = candidate.job.attempt, .uid = uid, .pid = login.process.value_or(0)};
    Result<wire::Adopted> adopted = ask_agent<wire::Adopted>(candidate.agent, request);
    if (adopted)
      return Welcome{.variables = std::move(adopted->variables),
                     .remark = login.job || !login.process ? "" : remark_on_choice(jobs, candidate)};
    const Errc code = adopted.error().code;
    if (!first_refusal)
      first_refusal = fail_within("cannot enter job " + id_and_name(candidate), adopted.error()).error();
    if (code != Errc::kEnded && code != Errc::kBusy) break;
  }
  return std::unexpected(*std::move(first_refusal));
}

}  // namespace

Result<std::string> registered_keys(const wire::Home& home, const std::string& user) {
  MUSTER_ASSIGN(const Uid uid, parse_user(user));
  MUSTER_ASSIGN(const AccessList list, AccessList::load(home.access_list()));
  std::string lines;
  for (const std::string& key : list.of(uid).keys) lines += key + "\n";
  return lines;
}

Result<Welcome> admit_login(const wire::Home& home, const Login& login) {
  MUSTER_ASSIGN(const Uid uid, parse_user(login.user));
  if (uid == 0 || AccessList::load(home.access_list()).value_or(AccessList{}).of(uid).admin) return Welcome{};
  MUSTER_ASSIGN(std::vector<Candidate> jobs, jobs_here(home, uid));
  if (login.job) std::erase_if(jobs, [&](const Candidate& other) { return other.job.attempt.job != login.job; });
  if (jobs.empty()) {
    return fail(Errc::kDenied, fmt::format("{} has no job on {}", printable(login.user), this_host_name()),
                fmt::format("on a login host, get one with `muster dev --nodelist={}`, or with salloc or sbatch",
                            this_host_name()));
  }
  return adopt(jobs, login, uid);
}

}  // namespace muster::ssh
