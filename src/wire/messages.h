#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "model/administration.h"
#include "model/commands.h"
#include "model/credential.h"
#include "model/device_requests.h"
#include "model/news.h"
#include "model/notice.h"
#include "model/orders.h"
#include "model/policy_requests.h"
#include "model/queries.h"
#include "model/visit.h"

// The controller's protocol. A connection carries Requests and Replies. After an AgentHello has been answered
// with Done, it carries Reports and Orders instead.
namespace muster::wire {

using RequestBody =
    std::variant<std::monostate, Ping, Submit, FinishJob, ChangeJobs, CreateStep, SetHostService, SetPartitionState,
                 ListJobs, ListHistory, GetPayload, AwaitJob, AwaitStep, DescribeCluster, AgentHello, ListSteps, Invite,
                 RemoveHosts, ListHosts, RecheckHosts, GetConfiguration, Reload, ListAudit, NoteAction, GetLive,
                 GetUsage, SetDeviceService, ExplainJob, DescribePolicy, ChangeReservation, FilePetition,
                 DecidePetition, ListPetitions, GetStanding, ListNotices, TestNotices, RetryNotices, AwaitNews,
                 SearchJobs, AddCredential, ListCredentials, RemoveCredential, AwaitRevocation, EnterJob, ChooseJob,
                 ListPilots>;

using ReplyBody =
    std::variant<std::monostate, Error, Done, ControllerStatus, Submitted, JobsChanged, StepCreated, JobPage, Payload,
                 JobView, Step, ClusterView, StepPage, Invited, HostPage, ConfigurationText, Reloaded, AuditPage,
                 LivePage, JobUsage, Diagnosis, PolicyView, ReservationChanged, Petition, PetitionPage, Standing,
                 NoticePage, News, Credential, CredentialPage, Entrance, PilotPage>;

// A connection has one request open at a time: a new one withdraws an earlier one that still waits.
struct Request {
  std::uint64_t serial{};
  RequestBody body;
  MUSTER_FIELDS(serial, body)
};

template <class Answer>
[[nodiscard]] ReplyBody reply_with(Result<Answer> result) {
  return result ? ReplyBody(*std::move(result)) : ReplyBody(std::move(result).error());
}

struct Reply {
  std::uint64_t serial{};
  ReplyBody body;
  MUSTER_FIELDS(serial, body)
};

[[nodiscard]] std::string encode(const Request& request);
[[nodiscard]] std::string encode(const Reply& reply);
[[nodiscard]] std::string encode(const Order& order);
[[nodiscard]] std::string encode(const Report& report);

[[nodiscard]] Result<Request> decode_request(std::string_view bytes);
[[nodiscard]] Result<Reply> decode_reply(std::string_view bytes);
[[nodiscard]] Result<Order> decode_order(std::string_view bytes);
[[nodiscard]] Result<Report> decode_report(std::string_view bytes);

// JobPage::more_after of an encoded Reply, for asking for the next page before this one is decoded.
[[nodiscard]] std::optional<JobId> peek_more_after(std::string_view reply);

}  // namespace muster::wire
