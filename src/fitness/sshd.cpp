#include "fitness/sshd.h"

#include <unistd.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "fitness/findings.h"

namespace muster::fitness {
namespace {

constexpr const char* kEnableAgain = "run `muster sshd enable` again";

// Only root can have sshd read its configuration, so others judge by the files.
Check check_sshd_keys(const SshdPieces& pieces, const std::optional<Result<SshdView>>& view) {
  constexpr std::string_view kName = "sshd keys";
  if (read_file(kSshdSettingsFile, limits::kConfigBytes).value_or("") != pieces.settings())
    return warning(kName, fmt::format("{} is not as this installation writes it", kSshdSettingsFile), kEnableAgain);
  if (const Result<> files = pieces.check_files(); !files)
    return warning(kName, files.error().cause, files.error().remedy);
  if (view && !*view) return warning(kName, view->error().cause, view->error().remedy);
  if (view && (*view)->keys_command != pieces.keys_command())
    return warning(kName, fmt::format("sshd does not take its keys from {}", kSshdSettingsFile), kEnableAgain);
  return pass(kName, "registered keys are accepted");
}

Check check_sshd_gate(const SshdPieces& pieces, const std::string& pam_text,
                      const std::optional<Result<SshdView>>& view) {
  constexpr std::string_view kName = "sshd gate";
  if (pam_text != pieces.with_gate(pam_text)) {
    return warning(kName,
                   fmt::format("Muster's lines are not first and last in {}, or not as this installation writes them",
                               kSshdPamFile),
                   kEnableAgain);
  }
  if (const Result<> files = pieces.check_files(); !files)
    return warning(kName, files.error().cause, files.error().remedy);
  if (view && !*view) return warning(kName, view->error().cause, view->error().remedy);
  if (view && !(*view)->uses_pam)
    return warning(kName, "sshd does not use PAM, so users get in without a job", "set `UsePAM yes` in sshd_config");
  return pass(kName, "users get in only to their jobs");
}

}  // namespace

bool is_sshd_enabled(const SshdPieces& pieces) {
  const auto names_home = [&](const char* path) {
    return read_file(path, limits::kConfigBytes).value_or("").contains(fmt::format(" {} ", pieces.home));
  };
  return !pieces.home.empty() && (names_home(kSshdSettingsFile) || names_home(kSshdPamFile));
}

Checkup check_sshd(const SshdPieces& pieces) {
  const std::string pam_text = read_file(kSshdPamFile, limits::kConfigBytes).value_or("");
  const bool has_gate = without_gate(pam_text) != pam_text;
  const bool has_keys = path_exists(kSshdSettingsFile);
  Checkup checkup;
  const auto view = ::geteuid() == 0 ? std::optional(ask_sshd()) : std::nullopt;
  if (has_keys) checkup.checks.push_back(check_sshd_keys(pieces, view));
  if (has_gate) checkup.checks.push_back(check_sshd_gate(pieces, pam_text, view));
  return checkup;
}

}  // namespace muster::fitness
