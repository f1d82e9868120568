#include "web/terminal/terminal.h"

#include <array>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "model/job_filter.h"
#include "web/http/json.h"
#include "web/http/websocket.h"
#include "web/worker/child.h"

namespace muster::web {
namespace {

constexpr std::uint64_t kLargestSide = 1000;
constexpr Milliseconds kExitCheckInterval{1000};

// Debian's /etc/profile sets PATH afresh, which loses the commands of a Muster that no package has installed.
constexpr std::string_view kRestoreCommands =
    "PROMPT_COMMAND=if [[ -v MUSTER_COMMANDS ]]; then "
    "PATH=$MUSTER_COMMANDS:$PATH; unset MUSTER_COMMANDS; export -n PROMPT_COMMAND; fi";

struct TerminalWish {
  std::optional<std::string> job;
  std::uint16_t rows{};
  std::uint16_t columns{};
  std::uint64_t window{};  // How much output may be on its way to the screen.
};

Result<std::uint64_t> query_count(const Request& request, std::string_view name, std::uint64_t usual,
                                  std::uint64_t most) {
  const std::optional<std::string> text = request.query(name);
  const std::optional<std::uint64_t> count = text ? parse_unsigned(*text, most) : usual;
  if (count.value_or(0) > 0) return *count;
  return fail(Errc::kBadValue, fmt::format("{} must be a number from 1 to {}", name, most));
}

Result<TerminalWish> read_wish(const Request& request) {
  constexpr std::uint64_t kAny = std::numeric_limits<std::uint64_t>::max();
  MUSTER_TRY(expect_query(request, {"job", "rows", "columns", "window"}));
  MUSTER_ASSIGN(const std::uint64_t rows, query_count(request, "rows", 24, kLargestSide));
  MUSTER_ASSIGN(const std::uint64_t columns, query_count(request, "columns", 80, kLargestSide));
  MUSTER_ASSIGN(const std::uint64_t window, query_count(request, "window", kAny, kAny));
  TerminalWish wish{.job = request.query("job"),
                    .rows = static_cast<std::uint16_t>(rows),
                    .columns = static_cast<std::uint16_t>(columns),
                    .window = window};
  if (wish.job) MUSTER_TRY(parse_job_ref(*wish.job));
  return wish;
}

Result<Command> shell_for(const TerminalWish& wish, const Account& account) {
  Command command{.variables = {"TERM=xterm-256color", "COLORTERM=truecolor"}};
  if (wish.job) {
    command.words = {"muster", "ssh", *wish.job};
    return command;
  }
  command.words = {account.shell.empty() ? "/bin/sh" : account.shell, "-l"};
  if (base_name(account.shell) == "bash") {
    MUSTER_ASSIGN(const std::string commands, program_folder());
    command.variables.push_back("MUSTER_COMMANDS=" + commands);
    command.variables.emplace_back(kRestoreCommands);
  }
  return command;
}

// Copies between the socket and the terminal. A browser takes whatever a WebSocket sends, however far its screen is
// behind, so the client may hold output back by saying how much it has shown.
class TerminalSession {
 public:
  TerminalSession(WebSocket& socket, Child& shell, std::uint64_t window)
      : socket_(socket), shell_(shell), terminal_(shell.take_channel()), window_(window) {}

  // Until the shell ends, or else an error.
  Result<> run() {
    while (true) {
      MUSTER_TRY(take_messages());
      if (!typed_.empty()) typed_.erase(0, terminal_.write_some(typed_).value_or(typed_.size()));
      MUSTER_ASSIGN(const bool goes_on, wait_and_show());
      if (!goes_on) return {};
      MUSTER_TRY(keep_alive());
    }
  }

 private:
  bool may_type() const { return typed_.size() < WebSocket::kMostMessageBytes; }
  bool may_show() const { return unshown_ < window_; }

  Result<> take_messages() {
    while (may_type()) {
      MUSTER_ASSIGN(const std::optional<WebSocket::Message> message, socket_.receive());
      if (!message) break;
      if (message->kind == WebSocket::Kind::kText) {
        MUSTER_TRY(obey(message->bytes));
      } else {
        typed_ += message->bytes;
      }
    }
    return {};
  }

  // "size ROWS COLUMNS" or "shown BYTES"
  Result<> obey(std::string_view order) {
    const std::vector<std::string_view> words = split(order, ' ');
    if (words.size() == 2 && words[0] == "shown" && parse_unsigned(words[1])) {
      unshown_ -= std::min(unshown_, *parse_unsigned(words[1]));
      return {};
    }
    if (words.size() == 3 && words[0] == "size") {
      const auto rows = static_cast<std::uint16_t>(parse_unsigned(words[1], kLargestSide).value_or(0));
      const auto columns = static_cast<std::uint16_t>(parse_unsigned(words[2], kLargestSide).value_or(0));
      if (rows > 0 && columns > 0) {
        launch::resize_terminal(terminal_.input_fd(), rows, columns);
        return {};
      }
    }
    return fail(Errc::kBadValue, "a text message is 'size ROWS COLUMNS' or 'shown BYTES'; keys go in binary ones");
  }

  // Whether the shell goes on.
  Result<bool> wait_and_show() {
    const auto wanted = static_cast<short>((may_show() ? POLLIN : 0) | (typed_.empty() ? 0 : POLLOUT));
    std::array watched{pollfd{.fd = socket_.fd(), .events = may_type() ? short{POLLIN} : short{POLLRDHUP}},
                       pollfd{.fd = wanted != 0 ? terminal_.input_fd() : -1, .events = wanted}};
    // What the shell has left in the background may keep the terminal open.
    if (!wait_for_any(watched, kExitCheckInterval)) return !may_show() || !shell_.wait(Milliseconds{0});
    if (!may_type() && watched[0].revents != 0) return fail(Errc::kEnded, "");
    if (!may_show()) return true;
    if (!terminal_.take_in().value_or(false)) return false;
    const std::string_view output = terminal_.unread();
    if (!output.empty()) MUSTER_TRY(socket_.send(WebSocket::Kind::kBinary, output));
    unshown_ += output.size();
    terminal_.consume(output.size());
    return true;
  }

  Result<> keep_alive() {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_ping_ < kKeepAliveInterval) return {};
    last_ping_ = now;
    return socket_.send(WebSocket::Kind::kPing, "");
  }

  WebSocket& socket_;
  Child& shell_;
  Stream terminal_;
  std::uint64_t window_;
  std::uint64_t unshown_ = 0;
  std::string typed_;  // What the terminal has had no room for.
  std::chrono::steady_clock::time_point last_ping_ = std::chrono::steady_clock::now();
};

Result<> run_shell(WebSocket& socket, const TerminalWish& wish, const Account& account) {
  MUSTER_ASSIGN(const Command command, shell_for(wish, account));
  MUSTER_ASSIGN(Child shell, Child::start_on_terminal(command, wish.rows, wish.columns));
  TerminalSession session(socket, shell, wish.window);
  MUSTER_TRY(session.run());
  const std::optional<int> status = shell.wait(kExitCheckInterval);
  return status ? socket.send(WebSocket::Kind::kText, fmt::format("exit {}", *status)) : Result<>();
}

Result<> open_terminal(Exchange& exchange, const Worker& worker) {
  MUSTER_ASSIGN(const TerminalWish wish, read_wish(exchange.request()));
  MUSTER_ASSIGN(WebSocket socket, WebSocket::accept(exchange));
  socket.close(
      run_shell(socket, wish, worker.account));  // A page can read the reason for a close, and not a refusal's.
  return {};
}

}  // namespace

void add_terminal_routes(Routes& routes, const Worker& worker) {
  routes.add("GET", "/api/v1/terminal", open_terminal, std::cref(worker));
}

}  // namespace muster::web
