#include "login/door.h"

#include "base/log.h"
#include "launch/helper_program.h"
#include "login/protocol.h"
#include "wire/socket.h"

namespace muster::login {
namespace {

// Each connection that waits for the porter is an empty message, of four bytes.
constexpr std::size_t kMostUnsentBytes = std::size_t{4} * 256;

}  // namespace

Result<std::unique_ptr<Door>> Door::open(wire::EventLoop& loop, const wire::Home& home) {
  MUSTER_ASSIGN(Fd listener, wire::listen_for_users(socket_path(home)));
  return std::make_unique<Door>(loop, home, std::move(listener));
}

Door::Door(wire::EventLoop& loop, wire::Home home, Fd listener)
    : loop_(loop),
      home_(std::move(home)),
      acceptor_(loop, std::move(listener), [this](Fd connection) { pass_on(std::move(connection)); }) {}

void Door::pass_on(Fd connection) {
  if (const Result<> started = porter_ ? Result<>() : start_porter(); !started) {
    log("portal: {}", describe(started.error()));
  } else if (porter_->stream().unsent_bytes() < kMostUnsentBytes) {
    porter_->send("", std::move(connection));
  }
}

Result<> Door::start_porter() {
  MUSTER_ASSIGN(launch::HelperProgram helper, launch::start_helper({"muster-porter", home_.path}, describe));
  porter_.emplace(loop_, wire::FrameStream(std::move(helper.socket)),
                  wire::Channel::Handlers{.on_message = [](std::string_view excuse) { log("portal: {}", excuse); },
                                          .on_close = [this](const Error&) { porter_.reset(); }});
  return {};
}

}  // namespace muster::login
