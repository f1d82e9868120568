#include "controller/rights.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "network/refusals.h"

namespace muster::controller {
namespace {

std::vector<Error*> errors_in(wire::ReplyBody& reply) {
  if (auto* error = std::get_if<Error>(&reply)) return {error};
  std::vector<Error*> errors;
  if (auto* outcome = std::get_if<JobsChanged>(&reply)) {
    for (JobFailure& failure : outcome->failures) errors.push_back(&failure.error);
  }
  return errors;
}

std::string machine_of(const Visitor& visitor) {
  if (!visitor.host.empty()) return visitor.host;
  return visitor.controller.empty() ? this_host_name() : visitor.controller;
}

}  // namespace

std::set<Uid> admins_of(const Settings& settings, std::vector<std::string>& warnings) {
  std::set<Uid> admins{0, ::geteuid()};
  for (const std::string& name : settings.admins) {
    if (const Result<Uid> uid = parse_user(name)) {
      admins.insert(*uid);
    } else {
      warnings.push_back(fmt::format("the admin {} is not a user of this host, and is left out", in_quotes(name)));
    }
  }
  return admins;
}

void mind_denials(const Visitor& visitor, bool lost_admin_rights, wire::ReplyBody& reply) {
  if (visitor.host.empty()) return;
  for (Error* error : errors_in(reply)) {
    if (error->code != Errc::kDenied) continue;
    if (lost_admin_rights) {
      error->remedy = fmt::format(
          "{} does not carry an admin's rights: use the controller's host, or a login host invited with --admin",
          visitor.host);
    }
    network::log_refusal(fmt::format("{} on {}", user_name(visitor.uid), visitor.host), describe(*error));
  }
}

void record_action(cluster::Core& core, const Visitor& visitor, std::string action, wire::ReplyBody& reply) {
  const auto* outcome = std::get_if<JobsChanged>(&reply);
  const std::vector<Error*> errors = errors_in(reply);
  // Of several jobs, some may have been changed and others denied.
  auto refusal = std::ranges::find(errors, Errc::kDenied, &Error::code);
  if (refusal == errors.end() && (outcome == nullptr || outcome->changed.empty())) refusal = errors.begin();
  core.add_to_audit({.time = core.now(),
                     .uid = visitor.uid,
                     .host = machine_of(visitor),
                     .action = std::move(action),
                     .refusal = refusal != errors.end() ? (*refusal)->cause : ""});
}

}  // namespace muster::controller
