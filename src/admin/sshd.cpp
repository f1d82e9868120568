#include <sys/stat.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

#include "admin/commands.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/admin/invocation.h"
#include "fitness/program.h"
#include "fitness/sshd_pieces.h"
#include "model/access_list.h"
#include "model/membership.h"
#include "wire/home.h"

namespace muster::admin {
namespace {

using fitness::kSshdPamFile;
using fitness::kSshdSettingsFile;

struct SshdSettings {
  bool gate{};
  bool no_gate{};
  bool no_keys{};
  bool help{};
};

constexpr auto kSshdOptions = std::to_array<cli::Option<SshdSettings>>({
    {{"gate", 0, "", "let users in only to their jobs; the default on a compute host that has joined"},
     cli::turn_on<&SshdSettings::gate>},
    {{"no-gate", 0, "", "let users in as before; the default on other hosts"}, cli::turn_on<&SshdSettings::no_gate>},
    {{"no-keys", 0, "", "do not accept the keys of `muster keys`"}, cli::turn_on<&SshdSettings::no_keys>},
    {cli::kHelpFlag, cli::turn_on<&SshdSettings::help>},
});

// The two files, each absent if there is to be none.
struct SshdFiles {
  std::optional<std::string> settings;
  std::optional<std::string> pam;
  bool operator==(const SshdFiles&) const = default;
};

Result<std::optional<std::string>> read_if_there(const std::string& path) {
  if (!path_exists(path)) return std::nullopt;
  return read_file(path, limits::kConfigBytes);
}

Result<> make_file_hold(const std::string& path, const std::optional<std::string>& text) {
  MUSTER_ASSIGN(const std::optional<std::string> present, read_if_there(path));
  if (present == text) return {};
  if (!text) return ::unlink(path.c_str()) == 0 ? Result<>() : fail_errno("cannot remove " + in_quotes(path));
  MUSTER_TRY(make_folders(parent_of(path), 0755));
  return replace_file(path, *text, 0644);
}

Result<> write_sshd_files(const SshdFiles& files) {
  MUSTER_TRY(make_file_hold(kSshdSettingsFile, files.settings));
  return make_file_hold(kSshdPamFile, files.pam);
}

Result<> check_sshd_heeds(const fitness::SshdPieces& pieces, bool keys, bool gate) {
  MUSTER_ASSIGN(const fitness::SshdView view, fitness::ask_sshd());
  if (gate && !view.uses_pam)
    return fail(Errc::kWrongState, "sshd does not use PAM", "set `UsePAM yes` in /etc/ssh/sshd_config");
  if (!keys || view.keys_command == pieces.keys_command()) return {};
  return fail(Errc::kWrongState, fmt::format("sshd does not read {}", kSshdSettingsFile),
              "put `Include /etc/ssh/sshd_config.d/*.conf` at the top of /etc/ssh/sshd_config");
}

// sshd has room for one.
Result<> check_no_other_keys_command(const SshdFiles& before) {
  MUSTER_ASSIGN(const fitness::SshdView view, fitness::ask_sshd());
  if (view.keys_command.empty() || before.settings.value_or("").contains(view.keys_command)) return {};
  return fail(Errc::kWrongState, "sshd takes its keys from " + in_quotes(view.keys_command),
              "add --no-keys to leave it so, or take that AuthorizedKeysCommand out");
}

// On many hosts root cannot log in, and this account is the only way back.
Result<> check_caller_stays_welcome(const wire::Home& home) {
  const Result<Uid> caller = parse_user(environment_value("SUDO_UID").value_or("0"));
  if (caller.value_or(0) == 0 || AccessList::load(home.access_list()).value_or(AccessList{}).of(*caller).admin)
    return {};
  return fail(Errc::kWrongState,
              fmt::format("{} is not one of the cluster's admins, and could no longer log in here without a job",
                          user_name(*caller)),
              "add that user to `admins` in muster.toml and run `muster reload`, or insist with --gate");
}

Result<> enable_sshd(const SshdSettings& settings, const SshdFiles& before) {
  MUSTER_ASSIGN(const wire::Home home, wire::Home::own());
  MUSTER_ASSIGN(const std::string programs, program_folder());
  const fitness::SshdPieces pieces{.programs = programs, .home = home.path};
  const Result<Membership> membership = load_membership(home.membership());
  if (!membership && !path_exists(home.state()))
    return fail(Errc::kNotFound, "this host is in no cluster", "run `muster up`, `muster init` or `muster join` first");
  const std::string pam = fitness::without_gate(before.pam.value_or(""));
  const bool had_gate = pam != before.pam.value_or("");
  const bool gate =
      settings.gate || (!settings.no_gate && (had_gate || (membership && membership->role == Role::kCompute)));
  if (gate && !before.pam)
    return fail(Errc::kNotFound, fmt::format("there is no {}", kSshdPamFile), "install openssh-server");
  if (gate && !settings.gate && !had_gate) MUSTER_TRY(check_caller_stays_welcome(home));
  MUSTER_TRY(pieces.check_files());
  if (!settings.no_keys) MUSTER_TRY(check_no_other_keys_command(before));

  SshdFiles wanted;
  if (!settings.no_keys) wanted.settings = pieces.settings();
  if (before.pam) wanted.pam = gate ? pieces.with_gate(pam) : pam;
  Result<> outcome = write_sshd_files(wanted);
  if (outcome) outcome = check_sshd_heeds(pieces, !settings.no_keys, gate);
  if (!outcome) {
    MUSTER_TRY(write_sshd_files(before));
    return fail_within("nothing was changed", outcome.error());
  }
  if (!settings.no_keys) cli::print(fmt::format("sshd accepts the keys of `muster keys` ({}).\n", kSshdSettingsFile));
  if (gate)
    cli::print(fmt::format("Users get in only to their jobs; root and admins always get in ({}).\n", kSshdPamFile));
  cli::print("`muster sshd disable` undoes this.\n");
  return {};
}

Result<> disable_sshd(const SshdFiles& before) {
  const SshdFiles wanted{.pam = before.pam ? std::optional(fitness::without_gate(*before.pam)) : std::nullopt};
  MUSTER_TRY(write_sshd_files(wanted));
  cli::print(wanted == before ? "sshd had nothing of Muster's.\n" : "sshd no longer asks Muster about keys or jobs.\n");
  return {};
}

// Open connections stay. PAM's file is read at each login anyway.
void have_sshd_reload() {
  const std::string pid_file = fitness::ask_sshd().value_or(fitness::SshdView{}).pid_file;
  const auto pid = parse_unsigned(trim(read_file(pid_file, 32).value_or("")), INT32_MAX);
  const bool is_sshd = pid && read_file(fmt::format("/proc/{}/comm", *pid), 32).value_or("") == "sshd\n";
  if (!is_sshd || ::kill(static_cast<pid_t>(*pid), SIGHUP) != 0)
    cli::note("found no running sshd; if there is one, reload it");
}

Result<> change_sshd(const SshdSettings& settings, bool enable) {
  if (::geteuid() != 0) return fail(Errc::kDenied, "only root may change sshd", "run it again with sudo");
  ::umask(022);
  SshdFiles before;
  MUSTER_ASSIGN(before.settings, read_if_there(kSshdSettingsFile));
  MUSTER_ASSIGN(before.pam, read_if_there(kSshdPamFile));
  MUSTER_TRY(enable ? enable_sshd(settings, before) : disable_sshd(before));
  if (read_if_there(kSshdSettingsFile).value_or(std::nullopt) != before.settings) have_sshd_reload();
  return {};
}

}  // namespace

int sshd(cli::Arguments arguments) {
  constexpr std::string_view kSshdUsage = "muster sshd enable|disable [OPTION]...";
  SshdSettings settings;
  const auto words = apply_options(arguments, kSshdOptions, settings);
  if (!words) return cli::report(words.error(), 2);
  if (settings.help) {
    cli::print(format_help(
        kSshdUsage,
        "Has this host's own sshd accept the keys of `muster keys` and, on a compute host, let users in only\n"
        "to their jobs. `disable` undoes both, and `muster doctor` checks them.",
        cli::flags_of(kSshdOptions)));
    return 0;
  }
  const bool enables = *words == std::vector<std::string>{"enable"} && !(settings.gate && settings.no_gate);
  const bool disables = *words == std::vector<std::string>{"disable"} && arguments.size() == 1;
  if (!enables && !disables)
    return cli::report({.cause = "this is not a use that it knows", .remedy = fmt::format("write `{}`", kSshdUsage)},
                       2);
  const Result<> outcome = change_sshd(settings, enables);
  return outcome ? 0 : cli::report(outcome.error());
}

}  // namespace muster::admin
