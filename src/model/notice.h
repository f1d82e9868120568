#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/ids.h"
#include "base/time.h"

namespace muster {

enum class NoticeChannel : std::uint8_t { kMail, kWebhook };
enum class NoticeTopic : std::uint8_t { kJob, kPetition, kTrial };

// A message that has yet to be delivered. It is stored with the change that it tells of.
struct Notice {
  NoticeChannel channel{};
  std::string to;  // An address, a user's name or a webhook's name.
  std::string subject;
  std::string body;
  TimePoint time;
  NoticeTopic topic{};
  Uid uid{};               // Whose job, petition or trial it tells of.
  std::uint64_t serial{};  // This and the rest are the controller's to fill in.
  std::uint32_t tries{};
  std::optional<TimePoint> next_try;  // Absent once it has been given up.
  std::string problem;                // Of the last try.
  MUSTER_FIELDS(channel, to, subject, body, time, topic, uid, serial, tries, next_try, problem)
};

// Without their bodies.
struct NoticePage {
  std::vector<Notice> notices;
  bool more{};
  MUSTER_FIELDS(notices, more)
};

// Those that wait or have been given up: all for an admin, and for anyone else the mail about their own jobs.
struct ListNotices {
  using Reply = NoticePage;
  std::uint64_t after{};
  MUSTER_FIELDS(after)
};

// Queues a trial for the mail and for each webhook, and answers with those. Each is tried once.
struct TestNotices {
  using Reply = NoticePage;
  std::string mail_to;  // This and the next: if either is given, only there.
  std::string webhook;
  MUSTER_FIELDS(mail_to, webhook)
};

// Tries at once those that wait, and again those that were given up. Answers with some of them.
struct RetryNotices {
  using Reply = NoticePage;
};

}  // namespace muster
