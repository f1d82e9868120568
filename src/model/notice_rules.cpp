#include "model/notice_rules.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"

namespace muster {
namespace {

using Entry = ConfigEntry;

constexpr std::size_t kLongestAddress = 254;
constexpr std::size_t kMostWebhooks = 32;

constexpr auto kNoticeKeys =
    std::to_array<std::string_view>({"mail", "sendmail", "mail_from", "mail_domain", "admin_mail", "webhooks",
                                     "per_hour", "time_limit", "retry_after", "give_up_after"});
constexpr auto kWebhookKeys =
    std::to_array<std::string_view>({"name", "url_file", "events", "users", "accounts", "partitions"});

// In the order of WebhookEvent.
constexpr auto kEventNames =
    std::to_array<std::string_view>({"begin", "end", "fail", "requeue", "preemption", "quota", "access"});

Result<std::string> mail_address_in(const Entry& entry) {
  if (entry.type == Entry::Type::kText && is_mail_address(entry.text)) return entry.text;
  return entry.mistake(in_quotes(entry.text) + " is not a mail address",
                       R"(write it bare and in quotes, as "ana@lab.example" or "ana")");
}

Result<WebhookEvent> event_in(const Entry& entry) {
  const auto* const found = std::ranges::find(kEventNames, to_lower(entry.text));
  if (found != kEventNames.end()) return static_cast<WebhookEvent>(found - kEventNames.begin());
  const auto near = nearest(entry.text, kEventNames);
  return entry.mistake(
      in_quotes(entry.text) + " is not an event",
      near ? fmt::format("did you mean {}?", *near)
           : "the events are " + join(std::vector<std::string>(kEventNames.begin(), kEventNames.end()), ", "));
}

// No message repeats what may be the address itself.
Result<> refuse_open_url(const Entry& table) {
  const Entry* file = table.find("url_file");
  const Entry* url = file != nullptr && file->text.contains("://") ? file : table.find("url");
  if (url == nullptr) return {};
  return url->mistake("a webhook's address is a secret, and every user can read this file",
                      R"(put it in a file of mode 600, and name that: url_file = "/etc/muster/chat.url")");
}

Result<Webhook> read_webhook(const Entry& table) {
  MUSTER_TRY(refuse_open_url(table));
  MUSTER_TRY(table.expect_keys(kWebhookKeys));
  MUSTER_TRY(table.require("name", R"("chat")"));
  MUSTER_TRY(table.require("url_file", R"("/etc/muster/chat.url")"));
  MUSTER_TRY(table.require("events", R"(["fail", "preemption", "quota", "access"])"));
  Webhook webhook;
  MUSTER_TRY(table.read("name", &Entry::as_name, webhook.name));
  MUSTER_TRY(table.read("url_file", &Entry::as_path, webhook.url_file));
  MUSTER_TRY(table.read("users", &Entry::as_logins, webhook.users));
  MUSTER_TRY(table.read("accounts", &Entry::as_names, webhook.accounts));
  MUSTER_TRY(table.read("partitions", &Entry::as_names, webhook.partitions));
  for (const Entry& event : table.elements_of("events")) {
    MUSTER_ASSIGN(webhook.events.emplace_back(), event_in(event));
  }
  if (webhook.events.empty()) {
    return table.place_of("events").mistake(fmt::format("the webhook {} has no events", webhook.name),
                                            "name some, or remove the webhook");
  }
  return webhook;
}

// A misspelt name would leave the webhook silent. A cluster that declares no accounts takes any.
Result<> check_scope(const Entry& webhook, const Config& config) {
  const auto undeclared = [](const Entry& name, std::string_view kind) {
    return name.mistake(fmt::format("there is no {} {}", kind, in_quotes(name.text)),
                        "declare it, or leave it out here");
  };
  for (const Entry& name : webhook.elements_of("partitions")) {
    if (std::ranges::count(config.partitions, name.text, &PartitionConfig::name) == 0)
      return undeclared(name, "partition");
  }
  for (const Entry& name : webhook.elements_of("accounts")) {
    if (!config.policy.accounts.empty() && config.policy.find_account(name.text) == nullptr)
      return undeclared(name, "account");
  }
  return {};
}

Result<> read_mail(const Entry& table, NoticeRules& rules) {
  MUSTER_TRY(table.read("mail", &Entry::as_boolean, rules.mail));
  MUSTER_TRY(table.read("sendmail", &Entry::as_path, rules.sendmail));
  if (const Entry* from = table.find("mail_from")) {
    MUSTER_ASSIGN(rules.mail_from, mail_address_in(*from));
  }
  if (const Entry* domain = table.find("mail_domain")) {
    if (!is_mail_address("someone@" + domain->text))
      return domain->mistake(in_quotes(domain->text) + " is not a domain",
                             R"(write it without the @, as "lab.example")");
    rules.mail_domain = domain->text;
  }
  for (const Entry& address : table.elements_of("admin_mail")) {
    MUSTER_ASSIGN(rules.admin_mail.emplace_back(), mail_address_in(address));
  }
  return {};
}

Result<> read_delivery(const Entry& table, NoticeRules& rules) {
  MUSTER_TRY(table.read("per_hour", &Entry::as_count, rules.per_hour));
  for (const auto& [key, span] :
       {std::pair("time_limit", &rules.time_limit), std::pair("retry_after", &rules.retry_after),
        std::pair("give_up_after", &rules.give_up_after)}) {
    MUSTER_TRY(table.read(key, &Entry::as_wait, *span));
    if (*span == kUnlimited)
      return table.place_of(key).mistake(fmt::format("{} cannot be unlimited", key), R"(write a span such as "5m")");
  }
  return {};
}

}  // namespace

const Webhook* NoticeRules::find_webhook(std::string_view name) const {
  const auto found = std::ranges::find(webhooks, name, &Webhook::name);
  return found == webhooks.end() ? nullptr : &*found;
}

std::string NoticeRules::full_address(std::string_view address) const {
  if (mail_domain.empty() || address.contains('@')) return std::string(address);
  return fmt::format("{}@{}", address, mail_domain);
}

Result<NoticeRules> read_notice_rules(const ConfigEntry* table, const Config& config) {
  NoticeRules rules;
  if (table == nullptr) return rules;
  MUSTER_TRY(table->expect_keys(kNoticeKeys));
  MUSTER_TRY(read_mail(*table, rules));
  MUSTER_TRY(read_delivery(*table, rules));
  for (const Entry& entry : table->elements_of("webhooks")) {
    MUSTER_ASSIGN(Webhook webhook, read_webhook(entry));
    MUSTER_TRY(check_scope(entry, config));
    if (rules.find_webhook(webhook.name) != nullptr) {
      return entry.place_of("name").mistake(fmt::format("there are two webhooks named {}", webhook.name),
                                            "give each a name of its own");
    }
    if (rules.webhooks.size() == kMostWebhooks)
      return entry.mistake(fmt::format("there may be {} webhooks", kMostWebhooks), "remove some");
    rules.webhooks.push_back(std::move(webhook));
  }
  return rules;
}

bool is_mail_address(std::string_view text) {
  const auto is_word = [](std::string_view word, std::string_view marks) {
    const auto fits = [&](char c) {
      return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || marks.contains(c);
    };
    return !word.empty() && !word.starts_with('-') && std::ranges::all_of(word, fits);
  };
  const auto [name, domain] = cut(text, '@');
  return text.size() <= kLongestAddress && is_word(name, "._+-='") && (!domain || is_word(*domain, "._-"));
}

}  // namespace muster
