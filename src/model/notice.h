#pragma once

#include <string>

#include "base/fields.h"
#include "base/ids.h"
#include "base/time.h"

namespace muster {

enum class NoticeChannel : std::uint8_t { kMail, kWebhook };

// A message that has yet to be delivered. It is stored with the change that it tells of.
struct Notice {
  NoticeChannel channel{};
  std::string to;  // An address, a user's name or a webhook's name.
  std::string subject;
  std::string body;
  TimePoint time;
  MUSTER_FIELDS(channel, to, subject, body, time)
};

}  // namespace muster
