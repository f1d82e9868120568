#include "web/files/file_call.h"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/descriptors.h"
#include "web/worker/shell_words.h"

namespace muster::web {
namespace {

constexpr Seconds kGreetingPatience{60};
constexpr Seconds kTidyingPatience{10};
constexpr std::size_t kMostShellChatter = std::size_t{64} * 1024;

// The user's shell may be of any kind, so this is spelled as all of them read alike. The job's libraries must not
// stand in for Muster's, which on that host may be installed in another place.
Result<Command> command_inside(const std::string& job) {
  if (job.empty() || !is_digit(job.front()) ||
      !std::ranges::all_of(job, [](char c) { return is_digit(c) || c == '_'; }))
    return fail(Errc::kBadValue, in_quotes(job) + " is not a job's id", "write one such as 12 or 12_3");
  MUSTER_ASSIGN(const std::string folder, program_folder());
  constexpr std::string_view kScript = R"(unset LD_LIBRARY_PATH LD_PRELOAD; PATH="$0:/usr/lib/muster/bin:$PATH")"
                                       "; exec muster-files";
  return Command{
      .words = {"muster", "ssh", job, "--", fmt::format("exec /bin/sh -c '{}' {}", kScript, quoted_for_shell(folder))}};
}

template <class... Actions>
bool is_one_of(const files::Action& action) {
  return (std::holds_alternative<Actions>(action) || ...);
}

}  // namespace

// It is told by the close, and has a moment to remove a draft before it is killed.
FileCall::~FileCall() {
  frames_.reset();
  if (child_) (void)child_->wait(kTidyingPatience);
}

Result<files::Reply> FileCall::converse(const files::Request& request, const std::optional<std::string>& job) {
  MUSTER_ASSIGN(const Command command, job ? command_inside(*job) : Command{.words = {"muster-files"}});
  MUSTER_ASSIGN(Child child, Child::start(command));
  frames_.emplace(child_.emplace(std::move(child)).take_channel());
  launch::make_non_blocking(frames_->fd());

  MUSTER_TRY(await_greeting());
  if (!send(files::encode(request))) return broken_off();
  if (is_one_of<files::Save, files::Append>(request.action)) MUSTER_TRY(send_body());

  // These take long, and are better finished than given up when the browser leaves.
  const bool outlasts_client = is_one_of<files::Unpack, files::Remove>(request.action);
  const Result<std::string_view> reply = outlasts_client ? frames_->receive(std::nullopt) : receive();
  if (!reply) return broken_off();
  return files::decode_reply(*reply);
}

// Nothing follows the greeting until the request has gone, so this cannot read too far.
Result<> FileCall::await_greeting() {
  std::string said;
  std::string block(4096, '\0');
  while (!said.ends_with(files::kGreeting)) {
    MUSTER_ASSIGN(const bool ready, exchange_.wait(frames_->fd(), kGreetingPatience));
    if (!ready || said.size() > kMostShellChatter) {
      return fail(Errc::kUnreachable, "muster-files did not start",
                  "see whether your shell's start-up files wait for input or start another program");
    }
    const ssize_t count = ::read(frames_->fd(), block.data(), block.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) return broken_off();
    said.append(block, 0, count);
  }
  return {};
}

Result<> FileCall::send(std::string_view frame) {
  MUSTER_TRY(frames_->send(frame));
  return frames_->flush(kStallPatience);
}

Result<> FileCall::send_body() {
  std::string piece(files::kPieceBytes, '\0');
  while (true) {
    MUSTER_ASSIGN(const std::size_t count, exchange_.read(piece));
    const Result<> sent = send(std::string_view(piece).substr(0, count));
    if (!sent && sent.error().code == Errc::kBusy)
      return fail(Errc::kUnreachable, "the file system does not answer", "try again later");
    if (!sent || count == 0) return {};  // If it has stopped listening, its reply says why.
  }
}

Result<std::string_view> FileCall::receive() {
  while (true) {
    MUSTER_ASSIGN(const std::optional<std::string_view> frame, frames_->next());
    if (frame) return *frame;
    MUSTER_TRY(exchange_.wait(frames_->fd(), kStallPatience));
    MUSTER_TRY(frames_->read_some());
  }
}

Result<> FileCall::pass_on_content() {
  while (true) {
    MUSTER_ASSIGN(const std::string_view piece, receive());
    if (piece.empty()) return {};
    MUSTER_TRY(exchange_.write(piece));
  }
}

std::unexpected<Error> FileCall::broken_off() const {
  (void)child_->wait(Seconds{1});
  const std::string complaint = child_->complaint();
  const std::string_view first_line = cut(trim(complaint), '\n').first;
  // `muster ssh` has one status for every refusal, and these phrases are its word for the two that are final.
  if (first_line.contains("Access/permission denied"))
    return fail(Errc::kDenied, "the job is another user's", "choose one of your own");
  if (first_line.contains("Invalid job id"))
    return fail(Errc::kNotFound, "Invalid job id specified", "choose a job that runs");
  return fail(
      Errc::kUnreachable,
      fmt::format("the files cannot be reached: {}", first_line.empty() ? "muster-files ended" : printable(first_line)),
      "try again; if it is through a job, see that the job still runs");
}

}  // namespace muster::web
