#pragma once

#include <string>
#include <vector>

#include "model/job_spec.h"

// What a job's --mail-type and --mail-user ask for.
namespace muster {

struct MailTypes {
  bool begin{};
  bool end{};
  bool fail{};
  bool requeue{};
  bool invalid_dependency{};
  bool time_limit{};
  std::vector<std::uint32_t> percents;  // Of the time limit, rising.
  bool array_tasks{};                   // For each task, in place of the array as a whole.

  [[nodiscard]] bool any() const {
    return begin || end || fail || requeue || invalid_dependency || time_limit || !percents.empty();
  }
};

// As they are recorded: "end,Fail,END" gives "END,FAIL". With NONE among them, or nothing, it is empty.
[[nodiscard]] Result<std::string> parse_mail_types(std::string_view text);

[[nodiscard]] MailTypes mail_types_of(const JobSpec& spec);

struct MailUsers {
  static constexpr std::size_t kMost = 10;

  bool named{};  // If not, the mail goes to the job's owner.
  std::vector<std::string> addresses;
  std::vector<std::string> passed_over;  // What is no address, or one too many.
};

[[nodiscard]] MailUsers mail_users_of(const JobSpec& spec);

}  // namespace muster
