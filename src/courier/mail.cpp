#include "courier/mail.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/user_programs.h"
#include "model/notice_rules.h"

namespace muster::courier {
namespace {

constexpr std::size_t kLongestComplaint = 300;

// RFC 2047. Plain text that looks like an encoded word is encoded too, or a reader would decode it.
std::string header_text(std::string_view given) {
  constexpr std::size_t kWordBytes = 40;  // With one more character of four bytes, a line stays within 76.
  std::string text = printable(given);
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  if (std::ranges::all_of(text, is_ascii) && !text.contains("=?")) return text;
  std::vector<std::string> words(1);
  for (std::string_view rest = text; !rest.empty();) {
    if (words.back().size() >= kWordBytes) words.emplace_back();
    const std::size_t length = std::max<std::size_t>(utf8_length(rest), 1);
    for (const char c : rest.substr(0, length)) {
      const bool plain = is_ascii(c) && !std::string_view(" =?_").contains(c);
      words.back() += plain ? std::string(1, c) : fmt::format("={:02X}", static_cast<unsigned char>(c));
    }
    rest.remove_prefix(length);
  }
  return fmt::format("=?UTF-8?Q?{}?=", join(words, "?=\n =?UTF-8?Q?"));
}

// In place of a pipe, on which either side could stall.
Result<Fd> file_in_memory(std::string_view contents) {
  Fd file(::memfd_create("mail", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot hold the mail in memory");
  MUSTER_TRY(write_all(file.get(), contents));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<int> run_sendmail(std::vector<std::string> words, int input, int output) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  pid_t pid = 0;
  const int failure =
      ::posix_spawn(&pid, words.front().c_str(), &files, nullptr, launch::pointers_to(words).data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  if (failure != 0) {
    errno = failure;
    return fail_errno("cannot run " + in_quotes(words.front()), "install a mail program, or set sendmail in [notices]");
  }
  int status = 0;
  if (::waitpid(pid, &status, 0) < 0) return fail_errno("cannot wait for sendmail");
  return status;
}

std::string first_line_of(int file) {
  std::string text(kLongestComplaint, '\0');
  text.resize(std::max<ssize_t>(::pread(file, text.data(), text.size(), 0), 0));
  return printable(trim(cut(trim(text), '\n').first));
}

Result<Receipt> hand_to_sendmail(const Errand& errand) {
  std::vector<std::string> words{errand.sendmail, "-i"};
  if (!errand.from.empty()) words.insert(words.end(), {"-f", errand.from});
  words.insert(words.end(), {"--", errand.notice.to});
  MUSTER_ASSIGN(const Fd input, file_in_memory(compose_mail(errand.notice, errand.from)));
  MUSTER_ASSIGN(const Fd output, file_in_memory(""));
  MUSTER_ASSIGN(const int status, run_sendmail(std::move(words), input.get(), output.get()));
  if (!WIFEXITED(status)) return Receipt{.problem = fmt::format("sendmail was killed by signal {}", WTERMSIG(status))};
  const int code = WEXITSTATUS(status);
  if (code == EX_OK) return Receipt{};
  const std::string said = first_line_of(output.get());
  return Receipt{.problem = fmt::format("sendmail exited with status {}{}{}", code, said.empty() ? "" : ": ", said),
                 .hopeless = code == EX_DATAERR || code == EX_NOUSER};
}

}  // namespace

std::string compose_mail(const Notice& notice, std::string_view from) {
  return fmt::format(
      "{}To: {}\nSubject: {}\nDate: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n{}",
      from.empty() ? "" : fmt::format("From: {}\n", from), notice.to, header_text(notice.subject),
      format_time(notice.time, "%a, %d %b %Y %H:%M:%S %z"), notice.body);
}

Receipt deliver_mail(const Errand& errand) {
  if (!is_mail_address(errand.notice.to)) return {.problem = "that is not a mail address", .hopeless = true};
  Result<Receipt> receipt = hand_to_sendmail(errand);
  return receipt ? *std::move(receipt) : Receipt{.problem = describe(receipt.error())};
}

}  // namespace muster::courier
