#include "controller/postroom.h"

#include <unistd.h>

#include <algorithm>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "cluster/access.h"
#include "model/mail_request.h"

namespace muster::controller {
namespace {

constexpr Milliseconds kStoreDelay{200};  // So that a burst of deliveries costs one wait for the disk.
constexpr Seconds kStoreRetryDelay{5};
constexpr Seconds kLongestSleep{60};  // The timer does not follow steps of the wall clock.
constexpr Seconds kBetweenOverflowLogs{600};
constexpr std::size_t kPageNotices = 500;

std::string recipient_of(const Notice& notice) {
  return fmt::format("{} {}", notice.channel == NoticeChannel::kMail ? "mail to" : "the webhook", notice.to);
}

bool can_run(const std::string& program) { return ::access(program.c_str(), X_OK) == 0; }

}  // namespace

Postroom::Postroom(wire::EventLoop& loop, Ledger& ledger)
    : loop_(loop), ledger_(ledger), next_try_(loop), next_store_(loop) {
  ledger_.screen_notices = [this](std::vector<Notice>& notices) { screen(notices); };
}

Postroom::~Postroom() {
  store();
  ledger_.screen_notices = nullptr;
}

const NoticeRules& Postroom::rules() const {
  static const NoticeRules usual;
  const std::shared_ptr<const NoticeRules>& configured = ledger_.core().config().notices;
  return configured ? *configured : usual;
}

Result<> Postroom::begin() {
  MUSTER_ASSIGN(std::vector<Notice> stored, ledger_.store().notices());
  for (Notice& notice : stored) queue_.add(std::move(notice));
  (void)look_again();
  return {};
}

std::vector<std::string> Postroom::look_again() {
  queue_.hurry(current_time());
  dispatch();
  // It may lie on a mount that hangs, so it is not looked for again with each job.
  own_sendmail_missing_ = rules().mail && rules().sendmail != NoticeRules::kUsualSendmail && !can_run(rules().sendmail);
  if (!own_sendmail_missing_) return {};
  std::string warning = fmt::format("mail waits, since the sendmail of [notices], {}, cannot be run", rules().sendmail);
  log_line(warning);
  return {std::move(warning)};
}

// Where nobody has set mail up, none is kept for later either.
bool Postroom::has_no_mail() const {
  return !rules().mail || (rules().sendmail == NoticeRules::kUsualSendmail && !can_run(rules().sendmail));
}

std::vector<std::string> Postroom::warnings_for(const JobSpec& spec) const {
  const MailUsers users = mail_users_of(spec);
  if (!mail_types_of(spec).any()) {
    if (!users.named || !spec.recorded_value("mail-type").empty()) return {};
    return {"--mail-user has no effect without --mail-type"};
  }
  if (!rules().mail) return {"--mail-type has no effect, since mail is turned off on this cluster"};
  if (has_no_mail()) {
    return {fmt::format("--mail-type has no effect, since the controller's host has no {}; an admin can install one",
                        rules().sendmail)};
  }
  std::vector<std::string> warnings;
  if (own_sendmail_missing_)
    warnings.emplace_back(
        "the mail of --mail-type will wait, since the cluster's sendmail cannot be run; tell an admin");
  if (!users.passed_over.empty()) {
    warnings.push_back(fmt::format("no mail goes to {}: --mail-user takes up to {} bare addresses, with commas between",
                                   in_quotes(join(users.passed_over, ",")), MailUsers::kMost));
  }
  return warnings;
}

void Postroom::screen(std::vector<Notice>& notices) {
  if (has_no_mail()) {
    std::erase_if(notices, [](const Notice& notice) {
      return notice.channel == NoticeChannel::kMail && notice.topic != NoticeTopic::kTrial;
    });
  }
  const TimePoint now = ledger_.core().now();
  if (queue_.screen(notices, rules(), now) == 0 || now < last_overflow_ + kBetweenOverflowLogs) return;
  last_overflow_ = now;
  log("notices are being dropped, since {} already wait for the mail or a webhook; `muster notices` says why",
      NoticeQueue::kMostInLane);
}

void Postroom::follow(std::vector<Notice> notices) {
  if (notices.empty()) return;
  for (Notice& notice : notices) queue_.add(std::move(notice));
  next_try_.start(Milliseconds{0}, [this] { dispatch(); });  // After the turn, since a fork takes a while.
}

void Postroom::dispatch() {
  const TimePoint now = current_time();
  std::optional<TimePoint> wake;
  for (const std::string& lane : queue_.lanes()) {
    CourierLink& courier = couriers_.try_emplace(lane, loop_, lane.empty() ? "mail" : lane).first->second;
    if (courier.is_busy()) continue;
    const Notice& notice = *queue_.next_in(lane);
    if (*notice.next_try > now) {
      wake = earliest(wake, notice.next_try);
    } else if (const Result<Errand> errand = errand_for(notice)) {
      courier.send(*errand, [this, serial = notice.serial](const Receipt& receipt) {
        settle(serial, receipt);
        dispatch();
      });
    } else {
      settle(notice.serial, {.problem = errand.error().cause, .hopeless = true});
      wake = now;
    }
  }
  if (wake) next_try_.start(std::min<Milliseconds>(*wake - now, kLongestSleep), [this] { dispatch(); });
}

Result<Errand> Postroom::errand_for(const Notice& notice) const {
  Errand errand{.notice = notice, .time_limit = rules().time_limit};
  if (notice.channel == NoticeChannel::kMail) {
    if (!rules().mail) return fail(Errc::kWrongState, "mail is turned off in [notices]");
    errand.sendmail = rules().sendmail;
    errand.from = rules().mail_from;
  } else {
    const Webhook* webhook = rules().find_webhook(notice.to);
    if (webhook == nullptr) return fail(Errc::kNotFound, "the webhook has left the configuration");
    errand.url_file = webhook->url_file;
  }
  return errand;
}

void Postroom::settle(std::uint64_t serial, const Receipt& receipt) {
  const bool is_mail = queue_.all().at(serial).channel == NoticeChannel::kMail;
  const Notice* left = queue_.settle(serial, receipt, rules(), current_time());
  if (left == nullptr && is_mail) own_sendmail_missing_ = false;
  if (left != nullptr && (left->tries == 1 || !left->next_try)) {
    log("notice {}, for {}, {}: {}", serial, recipient_of(*left),
        left->next_try ? "will be tried again" : "is given up", left->problem);
  }
  queue_.prune(current_time());
  store_soon();
}

void Postroom::store_soon() {
  if (!next_store_.running()) next_store_.start(kStoreDelay, [this] { store(); });
}

void Postroom::store() {
  const NoticeQueue::Revision revision = queue_.revision();
  if (revision.changed.empty() && revision.erased.empty()) return;
  if (ledger_.store().revise_notices(revision.changed, revision.erased)) {
    queue_.note_stored();
  } else {
    next_store_.start(kStoreRetryDelay, [this] { store(); });  // The ledger logs a full disk.
  }
}

std::optional<wire::ReplyBody> Postroom::serve(const cluster::Caller& caller, const wire::RequestBody& request) {
  if (const auto* query = std::get_if<ListNotices>(&request)) return list(caller, query->after);
  if (const auto* trial = std::get_if<TestNotices>(&request)) return wire::reply_with(test(caller, *trial));
  if (std::holds_alternative<RetryNotices>(request)) return wire::reply_with(retry(caller));
  return std::nullopt;
}

NoticePage Postroom::list(const cluster::Caller& caller, std::uint64_t after) {
  queue_.prune(current_time());
  store_soon();
  NoticePage page;
  for (auto entry = queue_.all().upper_bound(after); entry != queue_.all().end(); ++entry) {
    const Notice& notice = entry->second;
    const bool is_own =
        notice.uid == caller.uid && notice.channel == NoticeChannel::kMail && notice.topic == NoticeTopic::kJob;
    if (!caller.admin && !is_own) continue;
    page.more = page.notices.size() == kPageNotices;
    if (page.more) break;
    page.notices.emplace_back(notice).body.clear();
  }
  return page;
}

Result<NoticePage> Postroom::test(const cluster::Caller& caller, const TestNotices& request) {
  MUSTER_TRY(check_admin(caller, "send a trial notice"));
  if (!request.mail_to.empty() && !is_mail_address(request.mail_to))
    return fail(Errc::kBadValue, in_quotes(request.mail_to) + " is not a mail address", "write it as ana@lab.example");
  if (!request.webhook.empty() && rules().find_webhook(request.webhook) == nullptr) {
    return fail(Errc::kNotFound, "there is no webhook " + in_quotes(request.webhook),
                "declare it under [[notices.webhooks]], and run `muster reload`");
  }
  cluster::Core& core = ledger_.core();
  NoticePage page;
  const auto add = [&](NoticeChannel channel, std::string to) {
    core.add_notice(page.notices.emplace_back(Notice{
        .channel = channel,
        .to = std::move(to),
        .subject = fmt::format("Muster: {} is trying the notices of {}", user_name(caller.uid), core.settings().name),
        .body = "This was sent by `muster notices test`, and needs no answer.\n",
        .time = core.now(),
        .topic = NoticeTopic::kTrial,
        .uid = caller.uid,
        .serial = queue_.new_serial()}));
  };
  const bool everywhere = request.mail_to.empty() && request.webhook.empty();
  if (!request.mail_to.empty() || (everywhere && rules().mail))
    add(NoticeChannel::kMail, rules().full_address(everywhere ? user_name(caller.uid) : request.mail_to));
  for (const Webhook& webhook : rules().webhooks) {
    if (everywhere || webhook.name == request.webhook) add(NoticeChannel::kWebhook, webhook.name);
  }
  if (page.notices.empty()) {
    return fail(Errc::kWrongState, "there is nothing to try: mail is turned off, and there is no webhook",
                "change [notices] in muster.toml, and run `muster reload`");
  }
  return page;
}

Result<NoticePage> Postroom::retry(const cluster::Caller& caller) {
  MUSTER_TRY(check_admin(caller, "have notices tried again"));
  queue_.revive(current_time());
  NoticePage page = list(caller, 0);
  queue_.hurry(current_time());
  dispatch();
  return page;
}

}  // namespace muster::controller
