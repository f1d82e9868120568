#include "cluster/announcements.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/enrolment.h"
#include "cluster/notice_text.h"
#include "model/mail_request.h"
#include "model/notice_rules.h"

namespace muster::cluster {
namespace {

// Null in a rehearsal.
const NoticeRules* rules_of(const Core& core) { return core.config().notices.get(); }

MailTypes mail_wanted(const NoticeRules& rules, const Job& job) {
  return rules.mail ? mail_types_of(*job.spec) : MailTypes{};
}

void send_mail(Core& core, std::span<const std::string> recipients, Notice letter) {
  letter.channel = NoticeChannel::kMail;
  letter.time = core.now();
  std::set<std::string> addresses;
  for (const std::string& recipient : recipients) {
    if (is_mail_address(recipient)) addresses.insert(rules_of(core)->full_address(recipient));
  }
  for (const std::string& address : addresses) {
    letter.to = address;
    core.add_notice(letter);
  }
}

void post(Core& core, const Webhook& webhook, NoticeTopic topic, Uid uid, std::string_view headline) {
  core.add_notice({.channel = NoticeChannel::kWebhook,
                   .to = webhook.name,
                   .subject = fmt::format("[{}] {}", core.settings().name, headline),
                   .time = core.now(),
                   .topic = topic,
                   .uid = uid});
}

bool hears(const Webhook& webhook, WebhookEvent event) { return std::ranges::count(webhook.events, event) > 0; }

bool minds_user(const Core& core, const Webhook& webhook, Uid uid, std::string_view account) {
  const auto covers = [&](const std::string& name) {
    return name == account || core.policy().is_within(account, name);
  };
  if (!webhook.accounts.empty() && std::ranges::none_of(webhook.accounts, covers)) return false;
  return webhook.users.empty() || std::ranges::count(webhook.users, core.look_up(uid).name) > 0;
}

bool minds_job(const Core& core, const Webhook& webhook, const Job& job) {
  const auto has = [&](const std::string& name) {
    return job.partition.empty() ? std::ranges::count(job.spec->resources->partitions, name) > 0
                                 : job.partition == name;
  };
  return (webhook.partitions.empty() || std::ranges::any_of(webhook.partitions, has)) &&
         minds_user(core, webhook, job.uid, job.spec->account);
}

// A quota is its holder's in all of their accounts.
bool minds_petition(const Core& core, const Webhook& webhook, const Petition& petition) {
  const auto minds = [&](std::string_view account) { return minds_user(core, webhook, petition.uid, account); };
  return minds(petition.account) ||
         (petition.kind == PetitionKind::kQuota &&
          std::ranges::any_of(enrolments_of(core, core.look_up(petition.uid)), minds, &Enrolment::account));
}

// Whether no task of its array has met with the event before.
bool is_first_with(const Core& core, JobEvent event, const Job& task) {
  const auto has_met_it = [&](const Job& each) {
    const bool is_other = each.id != task.id;
    switch (event) {
      case JobEvent::kBegan: return each.attempt > 0 || (is_other && each.start_time);
      case JobEvent::kRequeued: return each.attempt > 0;
      case JobEvent::kTimeLimit: return each.timeouts > 0 || (is_other && each.state == JobState::kTimeout);
      default: return each.timeouts > 0 || (is_other && each.percent_noticed >= task.percent_noticed);
    }
  };
  return std::ranges::none_of(core.state().find_array(task.submission())->single_tasks,
                              [&](const auto& entry) { return has_met_it(core.job(entry.second)); });
}

JobNews end_of_array(const Core& core, const Job& last) {
  JobNews news{.job = last, .event = JobEvent::kEnded, .of_whole_array = true};
  ArrayOutcome& outcome = news.outcome;
  outcome.lowest_code = last.exit.code;
  for (const Job* record : core.state().records_of(last.submission())) {
    if (is_failure(record->state)) news.event = JobEvent::kFailed;
    outcome.tasks[record->state] += record->task_count();
    outcome.lowest_code = std::min(outcome.lowest_code, record->exit.code);
    outcome.highest_code = std::max(outcome.highest_code, record->exit.code);
    outcome.highest_signal = std::max(outcome.highest_signal, record->exit.signal);
  }
  return news;
}

JobEvent event_of(Occasion occasion, const Job& job) {
  switch (occasion) {
    case Occasion::kStarted: return JobEvent::kBegan;
    case Occasion::kPreempted: return JobEvent::kPreempted;
    case Occasion::kDependencyFailed: return JobEvent::kInvalidDependency;
    case Occasion::kEnded: break;
  }
  if (job.state == JobState::kRequeued) return JobEvent::kRequeued;
  return is_failure(job.state) ? JobEvent::kFailed : JobEvent::kEnded;
}

// For someone who hears of an array as a whole: it ends with its last task, and anything else is told only the first
// time.
std::optional<JobNews> news_in_brief(const Core& core, JobEvent event, const Job& job) {
  if (!job.array || event == JobEvent::kPreempted) return JobNews{.job = job, .event = event};
  if (event == JobEvent::kEnded || event == JobEvent::kFailed) {
    if (!core.state().find_array(job.submission())->has_ended()) return std::nullopt;
    return end_of_array(core, job);
  }
  if (event == JobEvent::kInvalidDependency ? job.id != job.submission() : !is_first_with(core, event, job))
    return std::nullopt;
  return JobNews{.job = job, .event = event, .of_whole_array = event == JobEvent::kBegan};
}

bool is_asked_for(const MailTypes& types, JobEvent event) {
  switch (event) {
    case JobEvent::kBegan: return types.begin;
    case JobEvent::kEnded: return types.end;
    case JobEvent::kFailed: return types.fail;
    case JobEvent::kRequeued: return types.requeue;
    case JobEvent::kInvalidDependency: return types.invalid_dependency;
    case JobEvent::kTimeLimit: return types.time_limit;
    case JobEvent::kTimeUsed: return true;
    case JobEvent::kPreempted: break;  // The mail of its requeue or failure says so.
  }
  return false;
}

void mail_owner(Core& core, const MailTypes& types, JobEvent event, const Job& job) {
  std::optional<JobNews> news =
      types.array_tasks ? JobNews{.job = job, .event = event} : news_in_brief(core, event, job);
  if (!news) return;
  if (news->event == JobEvent::kFailed && !types.fail) news->event = JobEvent::kEnded;
  if (!is_asked_for(types, news->event)) return;
  MailUsers users = mail_users_of(*job.spec);
  if (!users.named) users.addresses = {core.look_up(job.uid).name};
  send_mail(core, users.addresses,
            {.subject = subject_of(*news, core.now()), .body = letter_of(core, *news), .uid = job.uid});
}

bool hears(const Webhook& webhook, JobEvent event) {
  switch (event) {
    case JobEvent::kBegan: return hears(webhook, WebhookEvent::kBegin);
    case JobEvent::kEnded: return hears(webhook, WebhookEvent::kEnd);
    case JobEvent::kFailed: return hears(webhook, WebhookEvent::kFail) || hears(webhook, WebhookEvent::kEnd);
    case JobEvent::kRequeued: return hears(webhook, WebhookEvent::kRequeue);
    case JobEvent::kPreempted: return hears(webhook, WebhookEvent::kPreemption);
    default: return false;
  }
}

void post_to_webhooks(Core& core, std::span<const Webhook> webhooks, JobEvent event, const Job& job) {
  const std::optional<JobNews> news = news_in_brief(core, event, job);
  if (!news) return;
  for (const Webhook& webhook : webhooks) {
    if (hears(webhook, news->event) && minds_job(core, webhook, job))
      post(core, webhook, NoticeTopic::kJob, job.uid, headline_of(core, *news));
  }
}

// The sponsors of the account, or of the nearest above it that has any; or else the admins.
std::vector<std::string> deciders_of(const Core& core, const Petition& petition) {
  if (petition.kind == PetitionKind::kAccess) {
    for (const AccountConfig* account : core.policy().lineage(petition.account)) {
      if (!account->sponsors.empty()) return account->sponsors;
    }
  }
  if (!rules_of(core)->admin_mail.empty()) return rules_of(core)->admin_mail;
  return core.settings().admins.empty() ? std::vector<std::string>{"root"} : core.settings().admins;
}

}  // namespace

void announce(Core& core, Occasion occasion, const Job& job) {
  const NoticeRules* rules = rules_of(core);
  if (rules == nullptr) return;
  const JobEvent event = event_of(occasion, job);
  if (const MailTypes types = mail_wanted(*rules, job); types.any()) {
    if (occasion == Occasion::kEnded && job.end_reason == Reason::kTimeLimit)
      mail_owner(core, types, JobEvent::kTimeLimit, job);
    mail_owner(core, types, event, job);
  }
  if (!rules->webhooks.empty()) post_to_webhooks(core, rules->webhooks, event, job);
}

void announce(Core& core, const Petition& petition) {
  const NoticeRules* rules = rules_of(core);
  if (rules == nullptr) return;
  const std::string headline = headline_of(core, petition);
  for (const Webhook& webhook : rules->webhooks) {
    if (hears(webhook, petition.kind == PetitionKind::kQuota ? WebhookEvent::kQuota : WebhookEvent::kAccess) &&
        minds_petition(core, webhook, petition))
      post(core, webhook, NoticeTopic::kPetition, petition.uid, headline);
  }
  if (!rules->mail) return;
  std::vector<std::string> recipients = deciders_of(core, petition);
  const bool by_asker = petition.state == PetitionState::kOpen || petition.state == PetitionState::kWithdrawn;
  if (!by_asker) recipients.push_back(core.look_up(petition.uid).name);
  send_mail(core, recipients,
            {.subject = subject_of(core, petition),
             .body = fmt::format("{}\n\nCluster    {}\n", headline, core.settings().name),
             .topic = NoticeTopic::kPetition,
             .uid = petition.uid});
}

std::optional<TimePoint> announce_time_used(Core& core, const Job& job) {
  const NoticeRules* rules = rules_of(core);
  if (rules == nullptr) return std::nullopt;
  const MailTypes types = mail_wanted(*rules, job);
  std::uint32_t reached = 0;
  std::optional<TimePoint> next;
  for (const std::uint32_t percent : types.percents) {
    if (percent <= job.percent_noticed) continue;
    const TimePoint due = *job.limit_time() - Milliseconds{job.time_limit} * (100 - percent) / 100;
    if (due <= core.now()) reached = percent;
    if (due > core.now()) next = earliest(next, due);
  }
  if (reached != 0) {
    core.change_job(job.id, [&](Job& changed) { changed.percent_noticed = reached; });
    mail_owner(core, types, JobEvent::kTimeUsed, job);
  }
  return next;
}

}  // namespace muster::cluster
