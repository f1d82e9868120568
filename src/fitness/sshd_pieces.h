#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// What `muster sshd enable` puts into the host's OpenSSH and PAM.
namespace muster::fitness {

inline constexpr const char* kSshdSettingsFile = "/etc/ssh/sshd_config.d/muster.conf";
inline constexpr const char* kSshdPamFile = "/etc/pam.d/sshd";

struct SshdPieces {
  std::string programs;  // Muster's folder.
  std::string home;      // The cluster's.

  [[nodiscard]] std::string helper() const { return programs + "/muster-ssh"; }
  [[nodiscard]] std::string module() const { return programs + "/muster-pam.so"; }
  [[nodiscard]] std::string keys_command() const;

  // The text of kSshdSettingsFile.
  [[nodiscard]] std::string settings() const;

  // The text of kSshdPamFile, with the lines that admit users only into their jobs.
  [[nodiscard]] std::string with_gate(std::string_view pam_text) const;

  // sshd runs nothing that another user than root could replace, and nor must PAM.
  [[nodiscard]] Result<> check_files() const;
};

[[nodiscard]] std::string without_gate(std::string_view pam_text);

// How sshd reads its configuration.
struct SshdView {
  bool uses_pam{};
  std::string keys_command;  // Empty if there is none.
  std::string pid_file;
};

// Needs root.
[[nodiscard]] Result<SshdView> ask_sshd();

}  // namespace muster::fitness
