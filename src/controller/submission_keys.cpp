#include "controller/submission_keys.h"

#include <fmt/core.h>

#include "base/text.h"

namespace muster::controller {
namespace {

std::string key_of_token(const Submit& request) { return fmt::format("token {:x}", request.token); }
bool has_key_of_token(const Submit& request) { return request.token != 0 && request.key == key_of_token(request); }

}  // namespace

Result<> SubmissionTokens::give_key(Submit& request) {
  constexpr std::size_t kMostRepeated = 65'536;
  if (!request.key.empty() || request.token == 0) return {};
  if (!are_stored_) {
    if (!request.again) return {};
    return fail(Errc::kUnreachable, "Unable to contact slurm controller: the connection was closed",
                "check with squeue whether the request took effect");
  }
  request.key = key_of_token(request);
  if (repeated_.size() >= kMostRepeated) repeated_.clear();
  if (request.again) repeated_.insert(request.token);
  request.again = repeated_.contains(request.token);
  return {};
}

bool may_be_repeat(const Submit& request) {
  return !request.key.empty() && (request.again || !has_key_of_token(request));
}

Result<std::optional<Submitted>> answer_repeat(Ledger& ledger, Uid uid, const Submit& request) {
  if (!may_be_repeat(request)) return std::nullopt;
  if (std::max(request.key.size(), request.fingerprint.size()) > SubmissionKey::kMostBytes) {
    return fail(Errc::kTooLarge, fmt::format("a submission's key may have {} bytes", SubmissionKey::kMostBytes),
                "use a shorter one, such as a UUID");
  }
  MUSTER_ASSIGN(const std::optional<SubmissionKey> used, ledger.history().find_submission(uid, request.key));
  if (!used || used->time + SubmissionKey::kLifetime < ledger.core().now()) return std::nullopt;
  if (used->fingerprint != request.fingerprint) {
    return fail(Errc::kWrongState,
                fmt::format("the key {} was used for another request, job {}", in_quotes(request.key), used->job),
                "give each submission a key of its own");
  }
  return Submitted{.job = used->job, .cluster = ledger.core().settings().name, .repeated = !has_key_of_token(request)};
}

}  // namespace muster::controller
