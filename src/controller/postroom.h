#pragma once

#include <map>
#include <optional>

#include "controller/courier_link.h"
#include "controller/ledger.h"
#include "controller/notice_queue.h"
#include "wire/messages.h"

namespace muster::controller {

// Has couriers deliver the notices that the store holds. One that is under way at a crash may be delivered twice.
class Postroom {
 public:
  Postroom(wire::EventLoop& loop, Ledger& ledger);
  Postroom(const Postroom&) = delete;
  Postroom& operator=(const Postroom&) = delete;
  ~Postroom();

  [[nodiscard]] Result<> begin();

  // Call it when the configuration may have changed. Returns warnings for the admin.
  std::vector<std::string> look_again();

  // Takes the notices that have just been committed.
  void follow(std::vector<Notice> notices);

  // For the submitter, if the job asks for mail that will not come.
  [[nodiscard]] std::vector<std::string> warnings_for(const JobSpec& spec) const;

  // Absent if the request is not about notices.
  [[nodiscard]] std::optional<wire::ReplyBody> serve(const cluster::Caller& caller, const wire::RequestBody& request);

 private:
  [[nodiscard]] const NoticeRules& rules() const;
  [[nodiscard]] bool has_no_mail() const;
  void screen(std::vector<Notice>& notices);
  void dispatch();
  [[nodiscard]] Result<Errand> errand_for(const Notice& notice) const;
  void settle(std::uint64_t serial, const Receipt& receipt);
  void store_soon();
  void store();
  [[nodiscard]] NoticePage list(const cluster::Caller& caller, std::uint64_t after);
  [[nodiscard]] Result<NoticePage> test(const cluster::Caller& caller, const TestNotices& request);
  [[nodiscard]] Result<NoticePage> retry(const cluster::Caller& caller);

  wire::EventLoop& loop_;
  Ledger& ledger_;
  NoticeQueue queue_;
  std::map<std::string, CourierLink> couriers_;  // By lane.
  bool own_sendmail_missing_ = false;            // That of [notices], when last looked for.
  TimePoint last_overflow_;
  wire::Timer next_try_;
  wire::Timer next_store_;
};

}  // namespace muster::controller
