#include "supervisor/mpi_server.h"

#include <sys/socket.h>

#include <array>

namespace muster::supervisor {
namespace {

constexpr Seconds kServerPatience{30};

// The job's own library path could lead to another libpmix, so only its settings for PMIx are passed on.
Environment server_environment(const Environment& of_tasks) {
  std::vector<std::string> entries = of_tasks.entries();
  std::erase_if(entries, [](const std::string& entry) { return !entry.starts_with("PMIX_MCA_"); });
  // With data kept in memory there are no files to leave behind, or to be missed from inside a container.
  Environment environment(std::vector<std::string>{"PMIX_MCA_gds=hash", "HWLOC_PLUGINS_PATH=/dev/null"});
  environment.merge(entries);
  return environment;
}

}  // namespace

MpiServer::MpiServer(const JobContext& context, launch::ProcessSet& processes, const Environment& of_tasks,
                     const wire::MpiWorld& world, Handlers handlers)
    : handlers_(std::move(handlers)), patience_(context.loop) {
  Result<Fd> socket = start(context, processes, of_tasks);
  if (!socket) {
    patience_.start({}, [this, problem = describe(socket.error())] { answer({.problem = problem}); });
    return;
  }
  const auto on_close = [this](const Error&) { answer({.problem = "muster-pmix has ended, or could not be run"}); };
  channel_.emplace(
      context.loop, wire::FrameStream(*std::move(socket)),
      wire::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); }, .on_close = on_close});
  channel_->send(wire::encode(world));
  patience_.start(kServerPatience, [this] { answer({.problem = "muster-pmix does not answer"}); });
}

Result<Fd> MpiServer::start(const JobContext& context, launch::ProcessSet& processes, const Environment& of_tasks) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  launch::ProcessSpec spec{.command = {context.assignment.tools_folder + "/muster-pmix"},
                           .environment = server_environment(of_tasks),
                           .umask = 077,
                           .limits = {{.resource = RLIMIT_NOFILE, .soft = RLIM_INFINITY}},
                           .work_dir = "/"};
  spec.streams[STDIN_FILENO].fd = theirs.get();
  MUSTER_ASSIGN(process_, launch::Process::start(std::move(spec), context.identity, processes));
  return ours;
}

void MpiServer::send(const wire::MpiMessage& message) {
  if (channel_) channel_->send(wire::encode_bare(message));
}

void MpiServer::receive(std::string_view bytes) {
  if (!answered_) {
    answer(wire::decode_mpi_ready(bytes).value_or(wire::MpiReady{.problem = "muster-pmix makes no sense"}));
  } else if (Result<wire::MpiMessage> message = wire::decode_mpi_message(bytes)) {
    handlers_.on_message(*std::move(message));
  }
}

void MpiServer::answer(wire::MpiReady ready) {
  patience_.cancel();
  if (!std::exchange(answered_, true)) handlers_.on_ready(std::move(ready));
}

}  // namespace muster::supervisor
