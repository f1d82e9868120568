// muster-courier: delivers notices for the controller, which so never waits for a mail program or a server.

#include <unistd.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/version.h"
#include "courier/mail.h"
#include "courier/webhook.h"
#include "launch/descriptors.h"
#include "wire/frame_stream.h"
#include "wire/socket.h"

namespace muster::courier {
namespace {

// Until the controller hangs up.
Result<> serve(Fd socket) {
  wire::FrameStream controller(std::move(socket));
  while (true) {
    MUSTER_ASSIGN(const std::string_view bytes, controller.receive(std::nullopt));
    MUSTER_ASSIGN(const Errand errand, decode_errand(bytes));
    const bool is_mail = errand.notice.channel == NoticeChannel::kMail;
    controller.queue(encode(is_mail ? deliver_mail(errand) : deliver_post(errand)));
    MUSTER_TRY(controller.flush(std::nullopt));
  }
}

}  // namespace
}  // namespace muster::courier

// The controller starts one for the mail and one for each webhook. The argument, which says which, is only for `ps`.
int main() {
  using namespace muster;
  if (::getsid(0) != ::getpid() || !wire::peer_of(STDOUT_FILENO)) {
    (void)write_all(STDERR_FILENO, fmt::format("muster-courier {}: musterd starts this program; to try the mail and "
                                               "webhooks, run `muster notices test`\n",
                                               version()));
    return 2;
  }
  Fd socket = launch::duplicate(STDOUT_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return courier::serve(std::move(socket)).error().code == Errc::kUnreachable ? 0 : 1;
}
