#include "faults/users.h"

#include <algorithm>

#include "faults/workload.h"

namespace muster::faults {
namespace {

constexpr Seconds kAnswerWait{6};
constexpr std::string_view kAwkwardText = "it's \"; DROP TABLE jobs; -- {} %s $(id) \\ \x1b[2J\n\xff";

bool is_refusal(const wire::ReplyBody& answer) {
  const auto* outcome = std::get_if<JobsChanged>(&answer);
  return std::holds_alternative<Error>(answer) || (outcome != nullptr && outcome->changed.empty());
}

}  // namespace

Users::Users(World& world, Referee& referee, Controllers& controllers, Database& database)
    : world_(world),
      referee_(referee),
      controllers_(controllers),
      database_(database),
      process_(world, "user", kLoginMachine) {}

void Users::act() {
  Dice& dice = world_.dice;
  if (dice.one_in(4)) run({.uid = kBob, .body = ListJobs{}});
  if (dice.one_in(20)) submit(random_bad_job(dice), true);
  if (dice.one_in(15)) run({.uid = kBob, .body = random_privileged_request(dice), .is_forbidden = true});
  if (accepted_.empty() || dice.one_in(2)) {
    submit(random_job(dice, accepted_.empty() ? std::nullopt : std::optional(dice.pick(accepted_).id)));
    return;
  }
  const Accepted job = random_subject();
  const Uid other = job.owner == kAlice ? kBob : kAlice;
  run({.uid = dice.one_in(5) ? other : job.owner, .body = random_request_about(job.id), .subject = job});
}

// Mostly one that is running, since little can go wrong with the others.
const Users::Accepted& Users::random_subject() {
  if (!referee_.under_way().empty() && !world_.dice.one_in(4)) {
    const JobId id = referee_.jobs().at(world_.dice.pick(referee_.under_way())).submission();
    if (const auto found = std::ranges::find(accepted_, id, &Accepted::id); found != accepted_.end()) return *found;
  }
  return world_.dice.pick(accepted_);
}

wire::RequestBody Users::random_request_about(JobId job) {
  const JobFilter filter{.jobs = {{.id = job}}};
  switch (world_.dice.below(6)) {
    case 0: return ChangeJobs{.filter = filter, .action = CancelJob{}};
    case 1: requeued_.insert(job); return ChangeJobs{.filter = filter, .action = RequeueJob{}};
    case 2: return GetPayload{job};
    default: return CreateStep{.job = {.id = job}, .spec = {.overlap = true, .token = ++last_token_}};
  }
}

// With a key as from the API, or with a token as from sbatch, which counts only where the leader can change.
void Users::submit(Submit request, bool is_bad) {
  if (world_.has(Bug::kPartitionIgnored)) request.spec.resources.edit().partitions.clear();
  request.token = ++last_token_;
  request.spec.name = fmt::format("work-{}", request.token);
  request.spec.work_dir = "/";
  request.spec.comment = kAwkwardText;
  request.payload.script = script_of(request.spec);
  if (controllers_.seats().size() == 1 || world_.dice.one_in(3)) request.key = request.spec.name;
  run({.uid = world_.dice.one_in(2) ? kAlice : kBob, .body = std::move(request), .is_bad = is_bad});
}

void Users::resume_hosts() { run({.body = SetHostService{.hosts = "ALL", .service = Service::kUp}}); }

void Users::run(Request request) { send(commands_.emplace(commands_.end(), process_, std::move(request))); }

void Users::send(Position command) {
  Controllers::Seat& seat = controllers_.any_seat();
  const auto on_answer = [this, &seat, request = command->request](std::string_view bytes, bool is_first) {
    if (!is_first) return false;
    const wire::ReplyBody answer = wire::decode_reply(bytes).value().body;
    check_answer(request, answer);
    // One whose lease has lapsed early shows an older state for the rest of its term.
    if (const auto* page = std::get_if<JobPage>(&answer); page != nullptr && &seat == &controllers_.last_leader())
      check_listing(*page);
    return false;
  };
  const std::optional<Accepted>& subject = command->request.subject;
  const Uid uid = world_.has(Bug::kOwnerUnchecked) && subject ? subject->owner : command->request.uid;
  Result<wire::FrameStream> stream =
      controllers_.call(seat, uid, {.process = process_}, {.process = seat.process, .on_send = on_answer});
  if (!stream) {
    retry(command, false);
    return;
  }
  command->channel.emplace(
      process_, *std::move(stream),
      wire::Channel::Handlers{.on_message = [this, command](std::string_view bytes) { receive(command, bytes); },
                              .on_close = [this, command](const Error&) { retry(command, true); }});
  command->channel->send(wire::encode(wire::Request{.serial = 1, .body = command->request.body}));
  command->timer.start(kAnswerWait, [this, command] { retry(command, true); });
}

void Users::retry(Position command, bool may_have_arrived) {
  command->channel.reset();
  if (may_have_arrived) world_.count(Event::kRetry);
  if (auto* request = std::get_if<Submit>(&command->request.body); request != nullptr && may_have_arrived) {
    request->again = true;
    if (world_.has(Bug::kRetryWithNoKey)) {
      request->key.clear();
      request->token = 0;
    }
  }
  command->timer.start(world_.dice.up_to(Seconds{8}), [this, command] { send(command); });
}

void Users::receive(Position command, std::string_view bytes) {
  const wire::ReplyBody answer = wire::decode_reply(bytes).value().body;
  const Request& request = command->request;
  const auto* error = std::get_if<Error>(&answer);
  if (error != nullptr && is_passing(*error)) {
    retry(command, true);
    return;
  }
  if (const auto* submitted = std::get_if<Submitted>(&answer)) {
    const auto& sent = std::get<Submit>(request.body);
    world_.trace("hears that {} is job {}", sent.spec.name, submitted->job);
    if (submitted->repeated) world_.count(Event::kRepeatAnswered);
    accepted_.push_back({.id = submitted->job, .owner = request.uid, .script = sent.payload.script});
  } else if (error != nullptr && std::holds_alternative<Submit>(request.body) && !request.is_bad) {
    world_.breach(Promise::kResumes, "a good submission is refused: " + describe(*error));
  }
  commands_.erase(command);
}

void Users::check_answer(const Request& request, const wire::ReplyBody& answer) {
  if (const auto* error = std::get_if<Error>(&answer)) check_refusal(*error);
  if (const auto* outcome = std::get_if<JobsChanged>(&answer)) {
    for (const JobFailure& failure : outcome->failures) check_refusal(failure.error);
  }
  if (request.is_bad) world_.count(Event::kBadRequest);
  if (const auto* submitted = std::get_if<Submitted>(&answer)) {
    if (request.is_bad) world_.breach(Promise::kRefusals, fmt::format("a bad request is job {}", submitted->job));
    check_submission(std::get<Submit>(request.body), submitted->job);
  }
  if (request.is_forbidden) {
    world_.count(Event::kImposture);
    if (!is_refusal(answer))
      world_.breach(Promise::kRights, fmt::format("user {} may drain a host or be its agent", request.uid));
  }
  if (request.subject) check_answer_about_job(request, answer);
}

void Users::check_answer_about_job(const Request& request, const wire::ReplyBody& answer) {
  const Accepted& job = *request.subject;
  if (request.uid != job.owner) {
    world_.count(Event::kIntrusion);
    if (!is_refusal(answer))
      world_.breach(Promise::kPrivate, fmt::format("user {} may act on or read job {}", request.uid, job.id));
    return;
  }
  if (const auto* change = std::get_if<ChangeJobs>(&request.body); change != nullptr && !is_refusal(answer)) {
    const bool cancels = std::holds_alternative<CancelJob>(change->action);
    world_.trace("answers that job {} is {}", job.id, cancels ? "cancelled" : "requeued");
    if (cancels && !requeued_.contains(job.id)) check_cancellation(job.id);
  }
  if (!std::holds_alternative<GetPayload>(request.body)) return;
  const auto* payload = std::get_if<Payload>(&answer);
  if (payload != nullptr ? payload->script != job.script : !is_passing(std::get<Error>(answer)))
    world_.breach(Promise::kStored, fmt::format("the owner of job {} does not get its script back", job.id));
}

void Users::check_submission(const Submit& request, JobId id) {
  const std::vector<Job> records = database_.contents().submission_of(id).value_or(std::vector<Job>{});
  std::uint32_t tasks = 0;
  for (const Job& record : records) tasks += record.spec->name == request.spec.name ? record.task_count() : 0;
  if (tasks == (request.array.empty() ? 1 : kTasksPerArray)) return;
  world_.breach(Promise::kStored, fmt::format("{} is acknowledged as job {}, of which the store has {} tasks",
                                              request.spec.name, id, tasks));
}

void Users::check_listing(const JobPage& page) {
  world_.count(Event::kListing);
  for (const JobView& view : page.jobs) {
    const Job& shown = view.job;
    if (shown.spec->kind == JobKind::kBatch && shown.spec->comment.str() != kAwkwardText)
      world_.breach(Promise::kText, fmt::format("job {} is listed with another comment than it was given", shown.id));
    const auto stored = referee_.jobs().find(shown.id);
    if (stored != referee_.jobs().end() && stored->second.key() == shown.key() && stored->second.state == shown.state)
      continue;
    world_.breach(Promise::kStored,
                  fmt::format("{} is listed as {}, and not stored so", label(shown.key()), name_of(shown.state)));
  }
}

// The passing ones are worded by the simulated store.
void Users::check_refusal(const Error& error) {
  if (!is_passing(error) && (error.cause.empty() || error.remedy.empty()))
    world_.breach(Promise::kRefusals, "an error lacks its cause or remedy: " + describe(error));
}

void Users::check_cancellation(JobId id) {
  for (const auto& [each, job] : referee_.jobs()) {
    if (job.submission() != id || (has_ended(job.settled_state()) && job.settled_state() != JobState::kRequeued))
      continue;
    world_.breach(Promise::kStored, fmt::format("job {} is said to be cancelled, and {} is stored as {}", id,
                                                label(job.key()), name_of(job.state)));
  }
}

}  // namespace muster::faults
