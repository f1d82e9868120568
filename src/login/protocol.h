#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "base/ids.h"
#include "base/time.h"
#include "wire/home.h"

// What muster-web asks of its host's musterd: one Question and one Answer on each connection.
//
// An Error's code is Errc::kDenied only if the credential is no good, Errc::kBusy for a limit on rate or number, and
// Errc::kUnreachable if a daemon or the identity provider does not answer.
namespace muster::login {

[[nodiscard]] inline std::string socket_path(const wire::Home& home) { return home.path + "/login.sock"; }

// A worker starts with its end of the socket here, and with nothing on its command line. It runs as the user, in their
// home folder, with a login's bare environment and MUSTER_HOME. What it writes to standard error goes to musterd's log.
// When it exits, or its credential ends, it is killed with every process that it has started.
inline constexpr const char* kWorkerProgram = "muster-worker";
inline constexpr int kWorkerSocket = 3;

inline constexpr std::size_t kLongestQuestion = std::size_t{16} * 1024;

struct Methods {
  std::string cluster;
  bool password{};
  std::string oidc_label;  // Empty if there is no provider.
  MUSTER_FIELDS(cluster, password, oidc_label)
};

struct LoggedIn {
  std::string secret;  // For the cookie.
  std::string user;
  TimePoint expiry;
  MUSTER_FIELDS(secret, user, expiry)
};

struct OidcBegun {
  std::string url;     // Where to send the browser.
  std::string ticket;  // For the browser to keep until it returns.
  MUSTER_FIELDS(url, ticket)
};

// Comes with the other end of the worker's socket.
struct WorkerStarted {
  Uid uid{};
  std::string user;
  TimePoint expiry;
  bool by_token{};  // And not by a login.
  MUSTER_FIELDS(uid, user, expiry, by_token)
};

struct LoggedOut {};

struct ListMethods {};  // Gives Methods.

// These three give LoggedIn.
struct PasswordLogin {
  std::string user;
  std::string password;
  MUSTER_FIELDS(user, password)
};

struct LinkLogin {
  std::string secret;
  MUSTER_FIELDS(secret)
};

struct FinishOidc {
  std::string redirect_uri;
  std::string ticket;
  std::string state;
  std::string code;
  MUSTER_FIELDS(redirect_uri, ticket, state, code)
};

// Gives OidcBegun.
struct BeginOidc {
  std::string redirect_uri;
  MUSTER_FIELDS(redirect_uri)
};

// Gives WorkerStarted, with a new worker each time. The secret is a login's or a token's.
struct StartWorker {
  std::string secret;
  MUSTER_FIELDS(secret)
};

// Gives LoggedOut, even if the login had ended.
struct LogOut {
  std::string secret;
  MUSTER_FIELDS(secret)
};

using QuestionBody =
    std::variant<std::monostate, ListMethods, PasswordLogin, LinkLogin, BeginOidc, FinishOidc, StartWorker, LogOut>;

struct Question {
  std::string address;  // The client's IP address, for rate limits and the log.
  QuestionBody body;
  MUSTER_FIELDS(address, body)
};

using Answer = std::variant<std::monostate, Error, Methods, LoggedIn, OidcBegun, WorkerStarted, LoggedOut>;

[[nodiscard]] std::string encode(const Question& question);
[[nodiscard]] std::string encode(const Answer& answer);
[[nodiscard]] Result<Question> decode_question(std::string_view bytes);
[[nodiscard]] Result<Answer> decode_answer(std::string_view bytes);

}  // namespace muster::login
