#include "supervisor/visit.h"

#include "supervisor/onlooker.h"
#include "supervisor/visit_program.h"

namespace muster::supervisor {
namespace {

constexpr Seconds kOrderPatience{5};
constexpr Seconds kVisitorPatience{60};
constexpr Seconds kLeavePatience{2};
constexpr std::size_t kMostEarlyMessages = 16;  // One piece of input, and changes of a window's size.

Error visit_not_allowed() {
  return {.code = Errc::kDenied, .cause = "Access/permission denied: the controller has not let this caller in"};
}

}  // namespace

Visit::Visit(JobContext& context, wire::Handler on_over)
    : context_(context), on_over_(std::move(on_over)), patience_(context.loop) {
  patience_.start(kOrderPatience, [this] { refuse(visit_not_allowed()); });
}

void Visit::expect(const ExpectVisit& order) {
  if (expected() || over_) return;
  pass_ = order.pass;
  return_patience_ = order.patience;
  patience_.start(kVisitorPatience, [this] { end(); });
  if (auto early = std::exchange(early_call_, std::nullopt)) attach(early->first, std::move(early->second));
}

void Visit::attach(const wire::AttachStep& call, Fd connection) {
  if (!expected() && !over_) {
    early_call_.emplace(call, std::move(connection));
  } else if (over_ || !is_same_secret(call.pass, pass_) || (link_ && !(link_->relayed() && call.relayed))) {
    wire::turn_away(std::move(connection), visit_not_allowed());
  } else if (call.gone) {
    end();
  } else {
    const auto resume = [this] {
      if (purpose_) purpose_->resume();
    };
    if (!link_) {
      link_.emplace(context_.loop, call.relayed, return_patience_,
                    SrunLink::Handlers{.on_message = [this](wire::FromSrun message) { receive(std::move(message)); },
                                       .on_room = resume,
                                       .on_lost = [this] { end(); },
                                       .meeting_port = [] { return std::uint16_t{}; }});
    }
    link_->connect(std::move(connection), call.relayed ? call.received : 0);
    if (!call.relayed) link_->greet();
    resume();
  }
}

void Visit::receive(wire::FromSrun message) {
  if (std::holds_alternative<wire::Farewell>(message)) {
    refuse(wire::step_has_ended());
  } else if (purpose_) {
    purpose_->receive(message);
  } else if (auto* request = std::get_if<wire::StartVisit>(&message); request != nullptr && !request_) {
    request_ = std::move(*request);
    if (!context_.killing) patience_.cancel();
    begin();
  } else if (early_messages_.size() < kMostEarlyMessages) {
    early_messages_.push_back(std::move(message));
  }
}

void Visit::open() {
  open_ = true;
  begin();
}

void Visit::begin() {
  if (!open_ || !request_ || purpose_ || over_) return;
  if (context_.stopping || context_.killing) {
    refuse({.code = Errc::kEnded, .cause = std::string(kJobHasEnded)});
    return;
  }
  VisitPurpose::Line line{.send = [this](const wire::ToSrun& message) { link_->send(message); },
                          .has_room = [this] { return link_->has_room(); }};
  if (request_->kind == VisitKind::kOnlooker) {
    purpose_ = std::make_unique<Onlooker>(context_, *request_, std::move(line));
  } else {
    purpose_ = std::make_unique<VisitProgram>(context_, *request_, std::move(line));
  }
  request_.reset();
  for (const wire::FromSrun& message : std::exchange(early_messages_, {})) purpose_->receive(message);
}

void Visit::dismiss() {
  const auto send_away = [this] { refuse({.code = Errc::kEnded, .cause = std::string(kJobHasEnded)}); };
  purpose_ ? patience_.start(kLeavePatience, send_away) : send_away();
}

void Visit::refuse(const Error& why) {
  if (link_) link_->send_last_word(why);
  if (auto early = std::exchange(early_call_, std::nullopt)) wire::turn_away(std::move(early->second), why);
  end();
}

void Visit::end() {
  purpose_.reset();
  link_.reset();
  patience_.cancel();
  if (!std::exchange(over_, true)) on_over_();
}

}  // namespace muster::supervisor
