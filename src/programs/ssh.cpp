// muster-ssh: what sshd and its PAM module run, and what a supervisor runs for a visit that is no shell.

#include <unistd.h>

#include <vector>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/loopback.h"
#include "ssh/connection.h"
#include "ssh/gate.h"
#include "ssh/server.h"

namespace muster::ssh {
namespace {

// In the records that programs/pam.cpp reads.
Result<> answer_pam(const Result<Welcome>& welcome) {
  std::string records;
  const auto add = [&](char kind, std::string_view text) { records.append(1, kind).append(text).append(1, '\0'); };
  if (!welcome) {
    add('!', printable("Access denied: " + describe(welcome.error())));
  } else {
    for (const std::string& variable : welcome->variables) add('=', variable);
    if (!welcome->remark.empty()) add('i', welcome->remark);
    add('+', "");
  }
  return write_all(STDOUT_FILENO, records);
}

Result<int> run_helper(const std::vector<std::string>& words) {
  const auto is = [&](std::string_view verb, std::size_t operands) {
    return words.size() == operands + 1 && words[0] == verb;
  };
  if (is("serve", 0)) return serve_connection();
  if (is("connect", 1)) {
    MUSTER_TRY(carry_connection(words[1]));
  } else if (const auto port = is("check-port", 2) ? parse_unsigned(words[2], UINT16_MAX) : std::nullopt) {
    MUSTER_TRY(launch::check_port_is_not_anothers(words[1], static_cast<std::uint16_t>(*port)));
  } else if (is("keys", 2)) {
    MUSTER_ASSIGN(const std::string keys, registered_keys({words[1]}, words[2]));
    MUSTER_TRY(write_all(STDOUT_FILENO, keys));
  } else if (is("check", 2)) {
    MUSTER_TRY(answer_pam(admit_login({words[1]}, {.user = words[2]})));
  } else if (is("adopt", 3)) {
    Login login{.user = words[2], .process = ::getppid()};
    if (const auto job = parse_unsigned(words[3])) login.job = JobId{*job};
    MUSTER_TRY(answer_pam(admit_login({words[1]}, login)));
  } else {
    return fail(Errc::kBadValue, "muster-ssh is a part of muster", "see `muster ssh --help`");
  }
  return 0;
}

}  // namespace
}  // namespace muster::ssh

int main(int count, char** words) {
  using namespace muster;
  const Result<int> status = ssh::run_helper({words + 1, words + count});
  if (!status) (void)write_all(STDERR_FILENO, fmt::format("muster: error: {}\n", printable(describe(status.error()))));
  ::_exit(status.value_or(255));
}
