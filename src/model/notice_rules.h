#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/config.h"
#include "model/config_entry.h"

// [notices] of muster.toml: how mail is sent, and which webhooks hear of what.
namespace muster {

enum class WebhookEvent : std::uint8_t { kBegin, kEnd, kFail, kRequeue, kPreemption, kQuota, kAccess };

struct Webhook {
  std::string name;
  std::string url_file;  // The address is a secret, which only muster-courier reads.
  std::vector<WebhookEvent> events;
  std::vector<std::string> users;  // This and the next two narrow it down, unless they are empty.
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
};

struct NoticeRules {
  static constexpr std::string_view kUsualSendmail = "/usr/sbin/sendmail";

  bool mail = true;
  std::string sendmail{kUsualSendmail};
  std::string mail_from;
  std::string mail_domain;              // For addresses that have none.
  std::vector<std::string> admin_mail;  // In place of the admins' own names.
  std::vector<Webhook> webhooks;
  std::uint32_t per_hour = 120;  // About each user's jobs, by mail and to each webhook.
  Seconds time_limit{30};        // Of one try.
  Seconds retry_after{15};       // The first time. It doubles from there.
  Seconds give_up_after = std::chrono::hours{24};

  [[nodiscard]] const Webhook* find_webhook(std::string_view name) const;

  // With mail_domain, if it is only a name.
  [[nodiscard]] std::string full_address(std::string_view address) const;
};

// `table` is [notices], or null if the file has none. `config` has the partitions and accounts that it may name.
[[nodiscard]] Result<NoticeRules> read_notice_rules(const ConfigEntry* table, const Config& config);

// "ana" or "ana@lab.example". Never what a mail program would take for an option, a file, a command or a header.
[[nodiscard]] bool is_mail_address(std::string_view text);

}  // namespace muster
