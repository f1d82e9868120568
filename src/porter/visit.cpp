#include "porter/visit.h"

#include <poll.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "login/web_process.h"
#include "porter/keeper.h"
#include "porter/logins.h"
#include "porter/permits.h"

namespace muster::porter {
namespace {

constexpr unsigned kVisitSeconds = 60;  // For PAM, a directory or a provider that hangs.
constexpr std::size_t kLongestAddress = 64;

class Reception {
 public:
  Reception(const wire::Home& home, wire::FrameStream& porter) : visit_{.home = home, .porter = porter} {}

  [[nodiscard]] Result<login::Answer> hear(Uid caller, wire::FrameStream& connection) {
    MUSTER_ASSIGN(wire::Client client, wire::Client::connect(visit_.home, wire::kConnectPatience));
    MUSTER_ASSIGN(visit_.settings, login::fetch_settings(client));
    MUSTER_TRY(login::check_web_account(caller, ::geteuid(), visit_.settings));
    MUSTER_ASSIGN(const login::Question question, read_question(connection));
    visit_.address = printable(question.address).substr(0, kLongestAddress);

    using Outcome = Result<login::Answer>;
    return std::visit(
        Overloaded{[](std::monostate) -> Outcome {
                     return fail(Errc::kSystem, "musterd does not know that question", "restart it after an upgrade");
                   },
                   [&](const login::ListMethods&) -> Outcome { return list_methods(client); },
                   [&](const login::BeginOidc& request) -> Outcome { return begin_login(visit_, request); },
                   [&](const login::StartWorker& request) -> Outcome { return start(request); },
                   [&](const login::LogOut& request) -> Outcome { return log_out(visit_, request); },
                   [&](const auto& credential) -> Outcome { return log_in(visit_, credential); }},
        question.body);
  }

  [[nodiscard]] Fd take_worker_socket() { return worker_ ? std::move(worker_->socket) : Fd(); }

  void keep_any_worker() {
    if (worker_) keep_worker(visit_.home, credential_, *std::move(worker_));
  }

 private:
  [[nodiscard]] static Result<login::Question> read_question(wire::FrameStream& connection) {
    constexpr Milliseconds kPatience{5000};
    pollfd wanted{.fd = connection.fd(), .events = POLLIN};
    while (connection.unread_bytes() <= 2 * login::kLongestQuestion) {
      MUSTER_ASSIGN(const auto message, connection.next());
      if (message) return login::decode_question(*message);
      if (::poll(&wanted, 1, static_cast<int>(kPatience.count())) == 0) break;
      MUSTER_TRY(connection.read_some());
    }
    return fail(Errc::kBadValue, "the question is too long, or did not come in time");
  }

  [[nodiscard]] Result<login::Methods> list_methods(wire::Client& client) const {
    MUSTER_ASSIGN(const ControllerStatus status, client.call(Ping{}));
    return login::Methods{.cluster = status.cluster,
                          .password = visit_.takes_passwords(),
                          .oidc_label = visit_.settings.oidc ? visit_.settings.oidc->label : ""};
  }

  [[nodiscard]] Result<login::WorkerStarted> start(const login::StartWorker& request) {
    MUSTER_ASSIGN(const Proof proof,
                  check_secret(visit_.home, request.secret, {CredentialKind::kLogin, CredentialKind::kToken}));
    credential_ = proof.credential;
    const Uid uid = credential_.name.uid;
    MUSTER_TRY(ask_permit(visit_.porter, WorkerPlace{uid}));
    MUSTER_ASSIGN(session_, admit(visit_, uid));
    std::vector<std::string> variables;
    launch::apply_limits({});  // The usual limit on files in place of the daemon's, before PAM has its say.
    if (session_) {
      MUSTER_ASSIGN(variables, session_->open_session());
    }
    const Gid gid = find_account(uid).value_or(Account{.gid = ::getegid()}).gid;
    MUSTER_ASSIGN(worker_, start_worker(visit_.home, launch::Identity::look_up(uid, gid), variables));
    return login::WorkerStarted{.uid = uid,
                                .user = user_name(uid),
                                .expiry = credential_.expiry.value_or(TimePoint()),
                                .by_token = credential_.name.kind == CredentialKind::kToken};
  }

  Visit visit_;
  Credential credential_;
  std::optional<Pam> session_;
  std::optional<WorkerProcess> worker_;
};

void send_answer(wire::FrameStream connection, const Result<login::Answer>& answer, Fd attached) {
  connection.queue(login::encode(answer ? *answer : login::Answer(answer.error())), std::move(attached));
  (void)connection.flush(wire::kConnectPatience);
}

}  // namespace

void serve_visit(const wire::Home& home, Uid caller, wire::FrameStream connection, wire::FrameStream porter) {
  ::alarm(kVisitSeconds);
  Reception reception(home, porter);
  const Result<login::Answer> answer = reception.hear(caller, connection);
  ::alarm(0);
  send_answer(std::move(connection), answer, reception.take_worker_socket());
  reception.keep_any_worker();
}

}  // namespace muster::porter
