#include "controller/submission_keys.h"

#include <fmt/core.h>

#include "base/text.h"

namespace muster::controller {

Result<std::optional<Submitted>> answer_repeat(Ledger& ledger, Uid uid, const Submit& request) {
  if (request.key.empty()) return std::nullopt;
  if (std::max(request.key.size(), request.fingerprint.size()) > SubmissionKey::kMostBytes) {
    return fail(Errc::kTooLarge, fmt::format("a submission's key may have {} bytes", SubmissionKey::kMostBytes),
                "use a shorter one, such as a UUID");
  }
  MUSTER_ASSIGN(const std::optional<SubmissionKey> used, ledger.store().find_submission(uid, request.key));
  if (!used || used->time + SubmissionKey::kLifetime < ledger.core().now()) return std::nullopt;
  if (used->fingerprint != request.fingerprint) {
    return fail(Errc::kWrongState,
                fmt::format("the key {} was used for another request, job {}", in_quotes(request.key), used->job),
                "give each submission a key of its own");
  }
  return Submitted{.job = used->job, .cluster = ledger.core().settings().name, .repeated = true};
}

}  // namespace muster::controller
