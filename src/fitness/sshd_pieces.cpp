#include "fitness/sshd_pieces.h"

#include <sys/stat.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "fitness/program.h"
#include "launch/user_programs.h"

namespace muster::fitness {
namespace {

constexpr std::string_view kGateMark = " # muster sshd";

// Root skips the module, and so gets in even if that has been deleted.
std::string gate_lines(std::string_view stage, const SshdPieces& pieces) {
  return fmt::format(
      "{0} [success=1 default=ignore] pam_succeed_if.so quiet uid eq 0{4}\n"
      "{0} requisite {1} {2} {3}{4}\n",
      stage, pieces.module(), pieces.helper(), pieces.home, kGateMark);
}

Result<> check_only_root_writes(const std::string& file) {
  for (std::string path = file; true; path = parent_of(path)) {
    struct stat about{};
    if (::stat(path.c_str(), &about) != 0) return fail_errno("cannot find " + in_quotes(path), "install Muster again");
    if (about.st_uid != 0 || (about.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      return fail(Errc::kDenied,
                  fmt::format("others than root can change {}, so sshd must not run what is there", in_quotes(path)),
                  "install Muster in a folder that only root can write to, such as /usr/local");
    }
    if (path == "/") return {};
  }
}

}  // namespace

std::string SshdPieces::keys_command() const { return fmt::format("{} keys {} %U", helper(), home); }

std::string SshdPieces::settings() const {
  return fmt::format(
      "# The keys of `muster keys`. `muster sshd disable` removes this file.\n"
      "AuthorizedKeysCommand {}\nAuthorizedKeysCommandUser nobody\n",
      keys_command());
}

// At the top, no earlier `sufficient` can skip it. The session is adopted again at the end, since pam_systemd will have
// moved it to a cgroup of its own.
std::string SshdPieces::with_gate(std::string_view pam_text) const {
  const std::string own = without_gate(pam_text);
  const std::size_t heading = own.starts_with("#%PAM") && own.contains('\n') ? own.find('\n') + 1 : 0;
  return own.substr(0, heading) + gate_lines("account", *this) + gate_lines("session", *this) + own.substr(heading) +
         (own.ends_with('\n') || own.empty() ? "" : "\n") + gate_lines("session", *this);
}

Result<> SshdPieces::check_files() const {
  for (const std::string& path : {programs, home}) {
    if (path.find_first_of(" \t\n\"'\\#%[]") == std::string::npos) continue;
    return fail(Errc::kBadValue, fmt::format("the files of sshd and PAM cannot name {}", in_quotes(path)),
                "use a path without blanks, quotes, brackets, \\, # or %");
  }
  MUSTER_TRY(check_only_root_writes(helper()));
  return check_only_root_writes(module());
}

std::string without_gate(std::string_view pam_text) {
  std::vector<std::string> kept;
  for (const std::string_view line : split(pam_text, '\n')) {
    if (!trim(line).ends_with(kGateMark)) kept.emplace_back(line);
  }
  return join(kept, "\n");
}

Result<SshdView> ask_sshd() {
  const std::optional<std::string> server = launch::find_program("sshd");
  if (!server) return fail(Errc::kNotFound, "OpenSSH's server is not installed", "install openssh-server");
  // Only its settings of interest, since run_program keeps only the end of a long output.
  MUSTER_ASSIGN(
      const ProgramEnd end,
      run_program({"/bin/sh", "-c",
                   R"sh(all=$("$0" -T) && echo "$all" | grep -E '^(usepam|authorizedkeyscommand|pidfile) ')sh",
                   *server}));
  if (!end.failure.empty())
    return fail(Errc::kBadValue, "sshd does not accept its configuration: " + end.complaint(),
                "`sshd -t` shows the fault");
  SshdView view;
  for (const std::string_view line : split(end.output, '\n')) {
    const auto [key, value] = cut(line, ' ');
    if (key == "usepam") view.uses_pam = value == "yes";
    if (key == "authorizedkeyscommand" && value != "none") view.keys_command = value.value_or("");
    if (key == "pidfile") view.pid_file = value.value_or("");
  }
  return view;
}

}  // namespace muster::fitness
