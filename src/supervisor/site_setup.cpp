#include "supervisor/site_setup.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "supervisor/site_script.h"

namespace muster::supervisor {
namespace {

constexpr std::string_view kPrologKey = "prolog_time_limit";
constexpr std::string_view kEpilogKey = "epilog_time_limit";

}  // namespace

void SiteSetup::prepare(const Chore::OnEnd& on_end) {
  const JobSetup& setup = context_.assignment.launch.setup;
  if (!setup.scratch.empty()) {
    const auto make = [this] { return context_.scratch().make(context_.job().uid, context_.job().gid); };
    waiting_.emplace_back("making the scratch folder", setup.prolog_time_limit, kPrologKey, make);
  }
  if (!setup.prolog.empty()) {
    const auto run = [this, &setup] { return execute_site_script(setup.prolog, prolog_environment(context_)); };
    waiting_.emplace_back("the prolog " + in_quotes(setup.prolog), setup.prolog_time_limit, kPrologKey, run);
  }
  run_next(AfterFault::kStop, "", on_end);
}

void SiteSetup::clean_up(const AttemptEnded& end, std::optional<ExitStatus> script_exit, const Chore::OnEnd& on_end) {
  const JobSetup& setup = context_.assignment.launch.setup;
  if (!setup.epilog.empty()) {
    const auto run = [&setup, environment = epilog_environment(context_, end, script_exit)] {
      return execute_site_script(setup.epilog, environment);
    };
    waiting_.emplace_back("the epilog " + in_quotes(setup.epilog), setup.epilog_time_limit, kEpilogKey, run);
  }
  if (!setup.scratch.empty()) {
    const auto release = [this] { return context_.scratch().release(); };
    waiting_.emplace_back("removing the scratch folder", setup.epilog_time_limit, kEpilogKey, release);
  }
  run_next(AfterFault::kGoOn, "", on_end);
}

void SiteSetup::run_next(AfterFault after_fault, std::string faults, const Chore::OnEnd& on_end) {
  if (!faults.empty() && after_fault == AfterFault::kStop) waiting_.clear();
  if (waiting_.empty()) {
    on_end(std::move(faults));
    return;
  }
  Chore::Spec spec = std::move(waiting_.front());
  waiting_.pop_front();
  started_.emplace_back(context_, std::move(spec), [=, this](const std::string& fault) {
    run_next(after_fault, faults.empty() || fault.empty() ? faults + fault : faults + "; " + fault, on_end);
  });
}

bool SiteSetup::take_exit(const ChildExit& child) {
  return std::ranges::any_of(started_, [&](Chore& chore) { return chore.take_exit(child); });
}

}  // namespace muster::supervisor
