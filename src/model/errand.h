#pragma once

#include <string>
#include <string_view>

#include "model/notice.h"

// What passes between the controller and a muster-courier. Each Errand gets one Receipt.
namespace muster {

struct Errand {
  Notice notice;
  std::string sendmail;  // This and the next are for mail.
  std::string from;
  std::string url_file;  // For a webhook.
  Seconds time_limit{};
  MUSTER_FIELDS(notice, sendmail, from, url_file, time_limit)
};

struct Receipt {
  std::string problem;  // Empty if it was delivered. It never holds a webhook's address.
  bool hopeless{};      // Another try would fare no better.
  Seconds pause{};      // That the other end has asked for.
  MUSTER_FIELDS(problem, hopeless, pause)
};

[[nodiscard]] std::string encode(const Errand& errand);
[[nodiscard]] std::string encode(const Receipt& receipt);
[[nodiscard]] Result<Errand> decode_errand(std::string_view bytes);
[[nodiscard]] Result<Receipt> decode_receipt(std::string_view bytes);

}  // namespace muster
