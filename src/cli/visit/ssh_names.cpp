#include "cli/visit/ssh_names.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/text.h"

namespace muster::cli {
namespace {

// The cipher is the one that processors have instructions for. It is used twice over, on the way to the login host and
// to the job.
constexpr const char* kLaptopBlock = R"(
# Muster: `ssh {cluster}` reaches the login host, and `ssh dev.{cluster}` your job named dev.
# If your key is not ssh's default one, give both parts an IdentityFile.
Host {cluster}
  HostName {host}
  Port {port}
  User {user}
Host *.{cluster} !{host}
  User {user}
  ProxyCommand ssh -T -a -x -o ClearAllForwardings=yes -o Ciphers={ciphers} {cluster} {command} ssh --proxy %h
  Ciphers {ciphers}
  HostKeyAlias muster-jobs.{user}.{cluster}.{host}
  StrictHostKeyChecking accept-new
  ServerAliveInterval 60
  ServerAliveCountMax 10
)";
constexpr std::string_view kLaptopCiphers =
    "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr";

Result<> check_plain_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/._-+@").contains(c);
  };
  if (std::ranges::all_of(word, is_plain) && !word.starts_with('-')) return {};
  return fail(Errc::kBadValue,
              fmt::format("{} cannot be written so that every laptop's ssh reads it alike", in_quotes(word)),
              "names and paths may have letters, digits and / . _ - + @");
}

}  // namespace

std::string ssh_name_of(std::string_view job, std::string_view cluster) {
  return to_lower(fmt::format("{}.{}", job, cluster));
}

std::string job_in_ssh_name(std::string_view name, std::string_view cluster) {
  const std::string ending = ssh_name_of("", cluster);
  if (name.size() > ending.size() && to_lower(name).ends_with(ending)) name.remove_suffix(ending.size());
  return std::string(name);
}

Result<std::string> format_ssh_config(const LaptopSettings& settings) {
  for (const std::string& word : {settings.user, settings.program, settings.home}) MUSTER_TRY(check_plain_word(word));
  const std::string command =
      settings.home.empty() ? settings.program : fmt::format("env MUSTER_HOME={} {}", settings.home, settings.program);
  return fmt::format(kLaptopBlock, fmt::arg("cluster", to_lower(settings.cluster)),
                     fmt::arg("host", settings.login.host), fmt::arg("port", settings.login.port),
                     fmt::arg("user", settings.user), fmt::arg("command", command),
                     fmt::arg("ciphers", kLaptopCiphers));
}

}  // namespace muster::cli
