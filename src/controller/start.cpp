#include <sys/stat.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "controller/candidate.h"
#include "controller/own_files.h"
#include "controller/term.h"
#include "wire/socket.h"

namespace muster::controller {
namespace {

// The store holds every user's scripts and environment.
Result<> make_private_folder(const std::string& folder) {
  MUSTER_TRY(make_folders(folder, 0700));
  struct stat status{};
  if (::stat(folder.c_str(), &status) != 0) return fail_errno(fmt::format("cannot look at {}", in_quotes(folder)));
  if (status.st_uid != ::geteuid()) {
    return fail(Errc::kDenied, fmt::format("{} belongs to another user", in_quotes(folder)),
                "run the controller as that user, or choose another MUSTER_HOME");
  }
  if (::chmod(folder.c_str(), 0700) != 0) return fail_errno(fmt::format("cannot make {} private", in_quotes(folder)));
  return {};
}

Result<std::unique_ptr<Controller>> start_on_sqlite(wire::EventLoop& loop, const wire::Home& home, Config config,
                                                    Controller::ConfigHandler on_reload, const Provisions& provisions) {
  MUSTER_ASSIGN(auto store, provisions.open_store(config, home.state(), 0));
  MUSTER_ASSIGN(Ledger ledger, Ledger::open(std::move(store), home.state(), std::move(config)));
  ::unlink(home.leadership().c_str());  // From its days on PostgreSQL.
  MUSTER_ASSIGN(Fd listener, wire::listen_for_users(home.socket()));
  return Leader::start(loop, home, std::move(ledger), std::move(listener), std::move(on_reload), nullptr);
}

}  // namespace

Result<std::unique_ptr<Controller>> Controller::start(wire::EventLoop& loop, const wire::Home& home, Config config,
                                                      ConfigHandler on_reload, const Provisions& provisions) {
  MUSTER_TRY(home.create());
  Result<Fd> lock = lock_file(home.lock());
  if (!lock && lock.error().code == Errc::kBusy) {
    return fail(Errc::kBusy, "another controller is already running on this folder: " + lock.error().cause,
                "stop it with `muster down`, or choose another MUSTER_HOME");
  }
  MUSTER_ASSIGN(Fd held, std::move(lock));
  MUSTER_TRY(make_private_folder(home.state()));
  const bool has_socket = !can_have_standbys(home, config);
  Result<std::unique_ptr<Controller>> started =
      config.postgresql.empty() ? start_on_sqlite(loop, home, std::move(config), std::move(on_reload), provisions)
                                : start_candidate(loop, home, std::move(config), std::move(on_reload), provisions);
  if (started) {
    (*started)->lock_ = std::move(held);
  } else if (has_socket) {
    ::unlink(home.socket().c_str());  // Or commands would wait for a controller that is not coming.
  }
  return started;
}

}  // namespace muster::controller
