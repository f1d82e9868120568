#include "controller/turn_slices.h"

#include <algorithm>

namespace muster::controller {
namespace {

constexpr std::chrono::milliseconds kLongestListening{8};
constexpr TurnSlices::Span kReportSlice{3000};
constexpr TurnSlices::Span kChangeSlice{4000};
constexpr TurnSlices::Span kQuerySlice{5000};
constexpr TurnSlices::Span kSliceToCatchUp{16'000};

}  // namespace

std::chrono::milliseconds TurnSlices::listening() const {
  return std::max(kLongestListening, std::chrono::floor<std::chrono::milliseconds>(least_));
}

TurnSlices::Span TurnSlices::changes() const {
  return std::max(hosts_are_arriving_ ? kSliceToCatchUp : kChangeSlice, 2 * least_);
}

TurnSlices::Span TurnSlices::queries() const { return std::max(kQuerySlice, least_); }
TurnSlices::Span TurnSlices::reports() const { return std::max(kReportSlice + more_for_reports_, least_); }

// Where even a small commit is slow, short slices would only let the work pile up.
void TurnSlices::note_commit(Span length) { least_ = length / 6; }

// Ends of jobs that wait to be read leave their hosts idle. But hosts that are coming back go first.
void TurnSlices::note_reports(bool are_behind) {
  const Span grown = std::min((kReportSlice + more_for_reports_) * 3 / 2, kSliceToCatchUp);
  more_for_reports_ = are_behind && !hosts_are_arriving_ ? grown - kReportSlice : Span{};
}

}  // namespace muster::controller
