// muster-pam.so: lets a login through sshd in only if it can be moved into a job of its user's.
//
// It is loaded into sshd, so it does nothing but run muster-ssh and pass its answer on. Its arguments are that program
// and the cluster's folder.

#include <fcntl.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <span>
#include <string>
#include <vector>

#include "base/fd.h"

namespace muster {
namespace {

// Empty if it cannot be run.
std::string output_of(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const Fd reader(ends[0]);
  Fd writer(ends[1]);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, writer.get(), STDOUT_FILENO);
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, arguments.front(), &files, nullptr, arguments.data(), &arguments.back());
  ::posix_spawn_file_actions_destroy(&files);
  writer.reset();
  if (failure != 0) return "";

  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t count = 0;
       (count = ::read(reader.get(), block.data(), block.size())) > 0 || (count < 0 && errno == EINTR);) {
    if (count > 0) output.append(block.data(), count);
  }
  // sshd may reap it first, so the verdict is in the output and not in the status.
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return output;
}

// Each record is a letter and a text, and ends with a NUL. A '+' comes last, if the user is welcome.
bool obey(pam_handle_t* pam, const std::string& records) {
  for (std::size_t start = 0, end = 0; (end = records.find('\0', start)) != std::string::npos; start = end + 1) {
    const char* text = records.c_str() + start + 1;
    if (records[start] == '+') return true;
    if (records[start] == '=' && ::pam_putenv(pam, text) != PAM_SUCCESS) return false;
    if (records[start] == 'i') ::pam_prompt(pam, PAM_TEXT_INFO, nullptr, "%s", text);
    if (records[start] == '!') {
      ::pam_prompt(pam, PAM_ERROR_MSG, nullptr, "%s", text);
      return false;
    }
  }
  ::pam_prompt(pam, PAM_ERROR_MSG, nullptr, "%s", "Access denied: muster-ssh has failed on this host; tell an admin");
  return false;
}

bool is_welcome(pam_handle_t* pam, std::span<const char* const> arguments, bool adopt) noexcept {
  const char* user = nullptr;
  if (arguments.size() != 2 || ::pam_get_user(pam, &user, nullptr) != PAM_SUCCESS || user == nullptr) return false;
  std::vector<std::string> command{arguments[0], adopt ? "adopt" : "check", arguments[1], user};
  const char* job = ::pam_getenv(pam, "SLURM_JOB_ID");
  if (adopt) command.emplace_back(job != nullptr ? job : "");
  return obey(pam, output_of(std::move(command)));
}

}  // namespace
}  // namespace muster

extern "C" {

int pam_sm_acct_mgmt(pam_handle_t* pamh, int /*flags*/, int argc, const char** argv) {
  return muster::is_welcome(pamh, {argv, static_cast<std::size_t>(argc)}, false) ? PAM_SUCCESS : PAM_PERM_DENIED;
}

int pam_sm_open_session(pam_handle_t* pamh, int /*flags*/, int argc, const char** argv) {
  return muster::is_welcome(pamh, {argv, static_cast<std::size_t>(argc)}, true) ? PAM_SUCCESS : PAM_SESSION_ERR;
}

int pam_sm_close_session(pam_handle_t* /*pamh*/, int /*flags*/, int /*argc*/, const char** /*argv*/) {
  return PAM_SUCCESS;
}
}
