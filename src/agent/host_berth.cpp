#include "agent/host_berth.h"

#include "launch/identity.h"
#include "wire/socket.h"

namespace muster::agent {
namespace {

class HostBerth final : public Berth {
 public:
  HostBerth(const HostFolder& folder, SupervisorPool& supervisors, IdentityCache& identities, Allotments& allotments,
            AttemptKey key)
      : folder_(folder),
        supervisors_(supervisors),
        identities_(identities),
        allotments_(allotments),
        key_(key),
        tracking_(folder.tracking(key)) {}

  [[nodiscard]] Result<> check_owner(Uid owner) const override { return launch::check_may_become(owner); }

  Result<bool> allot(const Launch& order) override {
    if (!allotments_.devices()) return false;
    MUSTER_ASSIGN(Allotments::Grant grant, allotments_.grant(order, folder_.host()));
    allotment_ = std::move(grant.allotment);
    tracking_ = folder_.tracking(key_, grant.controllers);
    return true;
  }

  void set_suspended(bool suspended) override { allotments_.set_suspended(key_, suspended); }
  void release() override { allotments_.release(key_); }

  Result<> launch(const Launch& order) override {
    return folder_.launch(order, std::exchange(allotment_, {}), tracking_,
                          identities_.find(order.job.uid, order.job.gid, IdentityCache::Clock::now()), supervisors_);
  }

  std::optional<launch::Assignment> restore() override {
    const Result<launch::Record> record = launch::Record::open(folder_.record(key_));
    if (!record || record->progress() == launch::Progress::kEnded) return std::nullopt;
    Result<launch::Assignment> assignment = record->assignment();
    if (!assignment) return std::nullopt;
    tracking_ = assignment->tracking;
    allotments_.restore(key_, assignment->allotment);
    return *std::move(assignment);
  }

  [[nodiscard]] Result<RecordView> read_record() const override {
    using enum launch::Progress;
    MUSTER_ASSIGN(const launch::Record record, launch::Record::open(folder_.record(key_)));
    RecordView view{.locked = record.locked_by_another(), .progress = record.progress()};
    if (view.progress == kEnded || view.progress == kCleaning) {
      if (Result<AttemptEnded> end = record.end()) view.end = *std::move(end);
    }
    if (view.progress == kStarted || view.progress == kCleaning) {
      const Result<launch::Assignment> assignment = record.assignment();
      view.owes_cleaning = assignment && launch::needs_cleaning(assignment->launch.setup);
    }
    return view;
  }

  void remove_record() override { folder_.remove(key_); }

  Result<wire::FrameStream> call_supervisor() override {
    MUSTER_ASSIGN(Fd socket, wire::connect_to(folder_.socket(key_)));
    return wire::FrameStream(std::move(socket));
  }

  Result<> send_heir() override { return folder_.send_heir(key_, supervisors_); }

  bool sweep() override {
    const bool job_gone = launch::sweep_orphans(tracking_);
    return launch::sweep_orphans(launch::chore_tracking(tracking_)) && job_gone;
  }

  void remember(launch::Identity identity) override {
    identities_.add(std::move(identity), IdentityCache::Clock::now());
  }

  [[nodiscard]] const launch::Tracking& tracking() const override { return tracking_; }

 private:
  const HostFolder& folder_;
  SupervisorPool& supervisors_;
  IdentityCache& identities_;
  Allotments& allotments_;
  AttemptKey key_;
  launch::Tracking tracking_;
  launch::Allotment allotment_;  // From allot() until launch().
};

}  // namespace

std::unique_ptr<Berth> make_berth(const HostFolder& folder, SupervisorPool& supervisors, IdentityCache& identities,
                                  Allotments& allotments, AttemptKey key) {
  return std::make_unique<HostBerth>(folder, supervisors, identities, allotments, key);
}

}  // namespace muster::agent
