#pragma once

#include <list>

#include "faults/controllers.h"
#include "wire/channel.h"
#include "wire/messages.h"

namespace muster::faults {

// People on a login host, whose commands send a request again until it is answered. Each answer is held against the
// store as it leaves the controller.
class Users {
 public:
  Users(World& world, Referee& referee, Controllers& controllers, Database& database);

  // Submits a job, or does something to an earlier one, which may be another user's.
  void act();

  void submit(Submit request, bool is_bad = false);
  void resume_hosts();

  [[nodiscard]] bool are_waiting() const { return !commands_.empty(); }
  void leave() { commands_.clear(); }

 private:
  struct Accepted {
    JobId id{};
    Uid owner{};
    std::string script;
  };
  struct Request {
    Uid uid{};
    wire::RequestBody body;
    std::optional<Accepted> subject;
    bool is_bad{};
    bool is_forbidden{};
  };
  struct Command {
    Command(wire::EventLoop& loop, Request sent) : request(std::move(sent)), timer(loop) {}

    Request request;
    wire::Timer timer;
    std::optional<wire::Channel> channel;
  };
  using Position = std::list<Command>::iterator;

  [[nodiscard]] const Accepted& random_subject();
  [[nodiscard]] wire::RequestBody random_request_about(JobId job);
  void run(Request request);
  void send(Position command);
  void retry(Position command, bool may_have_arrived);
  void receive(Position command, std::string_view bytes);
  void check_answer(const Request& request, const wire::ReplyBody& answer);
  void check_answer_about_job(const Request& request, const wire::ReplyBody& answer);
  void check_submission(const Submit& request, JobId id);
  void check_cancellation(JobId id);
  void check_listing(const JobPage& page);
  void check_refusal(const Error& error);

  World& world_;
  Referee& referee_;
  Controllers& controllers_;
  Database& database_;
  Process process_;
  std::uint64_t last_token_ = 0;
  std::vector<Accepted> accepted_;
  std::set<JobId> requeued_;
  std::list<Command> commands_;
};

}  // namespace muster::faults
