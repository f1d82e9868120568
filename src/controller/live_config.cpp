#include "controller/live_config.h"

#include "base/files.h"
#include "base/log.h"
#include "cluster/fitness.h"
#include "cluster/members.h"
#include "cluster/reservations.h"
#include "cluster/review.h"
#include "controller/own_files.h"
#include "controller/rights.h"
#include "model/policy_rules.h"
#include "model/seat_file.h"

namespace muster::controller {

LiveConfig::LiveConfig(wire::EventLoop& loop, wire::Home home, Ledger& ledger, Agents& agents,
                       Gateway::Handlers gateway_handlers, Controller::ConfigHandler on_reload)
    : loop_(loop),
      home_(std::move(home)),
      ledger_(ledger),
      agents_(agents),
      gateway_handlers_(std::move(gateway_handlers)),
      on_reload_(std::move(on_reload)) {}

Result<> LiveConfig::begin() {
  MUSTER_TRY(open_gateway(ledger_.core().config()));
  for (const std::string& warning : adopt_settings()) log_line(warning);
  return {};
}

Result<Reloaded> LiveConfig::reload() {
  Result<Config> config = read_and_prepare();
  if (!config) {
    log("the old configuration is kept: {}", describe(config.error()));
    return fail_within("the old configuration is kept", std::move(config).error());
  }
  cluster::Core& core = ledger_.core();
  const bool moved = core.config().network && config->network && core.config().network->port != config->network->port;
  core.reconfigure(*std::move(config));
  judge_hosts(core);
  Reloaded reloaded{.warnings = adopt_settings()};
  if (moved)
    reloaded.warnings.emplace_back("hosts still call the old port: on each, run a new line from `muster invite`");
  if (const Term* term = gateway_handlers_.term) {
    std::ranges::move(configuration_warnings(term->council.known(), checksum_of(core.config())),
                      std::back_inserter(reloaded.warnings));
  }
  if (const Result<> followed = on_reload_(core.config()); !followed)
    reloaded.warnings.push_back(describe(followed.error()));
  for (const std::string& host : agents_.hosts()) {
    const bool belongs = core.is_connected(host) || core.find_member(host) != nullptr;
    belongs ? agents_.send(host, Recheck{}) : agents_.drop(host, "it has left the configuration");
  }
  log("the configuration is reloaded");
  for (const std::string& warning : reloaded.warnings) log_line(warning);
  return reloaded;
}

Result<Config> LiveConfig::read_and_prepare() {
  MUSTER_ASSIGN(Config config, load_own_config(home_));
  if (Result<> safe = check_new_config(ledger_.core(), config); !safe)
    return fail_within(home_.config(), std::move(safe).error());
  MUSTER_TRY(check_for_standbys(config));
  MUSTER_TRY(open_gateway(config));
  return config;
}

Result<> LiveConfig::check_for_standbys(const Config& config) const {
  const Term* term = gateway_handlers_.term;
  if (term == nullptr || term->switchboard == nullptr || path_exists(home_.seat())) return {};
  const Seat& own = term->council.own().seat;
  if (!config.network || config.network->addresses != own.addresses || config.network->port != own.port) {
    return fail(Errc::kWrongState, "on PostgreSQL, a change of this controller's address or port takes a restart",
                "run `muster down` and `muster up` on its machine");
  }
  return term->council.has_others() ? check_shareable(config) : Result<>();
}

Result<> LiveConfig::open_gateway(const Config& config) {
  if (!config.network) {
    gateway_.reset();
    return {};
  }
  if (gateway_) return gateway_->reconfigure(*config.network);
  auto opened = Gateway::open(loop_, home_, *config.network, gateway_handlers_);
  if (!opened && opened.error().code == Errc::kNotFound) return {};
  MUSTER_ASSIGN(gateway_, std::move(opened));
  return {};
}

std::vector<std::string> LiveConfig::adopt_settings() {
  cluster::Core& core = ledger_.core();
  std::vector<std::string> warnings = config_warnings(core);
  std::ranges::move(policy_warnings(core.config(), core.now()), std::back_inserter(warnings));
  if (std::optional<std::string> barred = review_waiting_jobs(core)) warnings.push_back(*std::move(barred));
  std::ranges::move(reservation_warnings(core), std::back_inserter(warnings));
  if (core.config().network && !gateway_) warnings.emplace_back("no host can join until `muster init` has been run");
  admins_ = admins_of(core.settings(), warnings);
  return warnings;
}

}  // namespace muster::controller
