#include "controller/job_search.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "cluster/views.h"

namespace muster::controller {
namespace {

// The words are in lower case.
bool has_words(const Job& job, std::span<const std::string> words) {
  if (words.empty()) return true;
  const std::string text =
      to_lower(fmt::format("{} {} {} {}", job.id, display_id(job), job.spec->name, job.spec->comment.str()));
  return std::ranges::all_of(words, [&](const std::string& word) { return text.contains(word); });
}

Result<> scan_memory_back(const cluster::Core& core, const JobFilter& filter, JobId before,
                          const store::HistoryReader& reader) {
  if (const std::optional<std::set<JobId>> few = cluster::few_candidates(core, filter)) {
    for (auto id = std::make_reverse_iterator(few->lower_bound(before)); id != few->rend() && reader.wants(*id); ++id)
      MUSTER_TRY(reader.take(core.job(*id)));
    return {};
  }
  const std::map<JobId, Job>& jobs = core.state().jobs();
  for (auto entry = std::make_reverse_iterator(jobs.lower_bound(before));
       entry != jobs.rend() && reader.wants(entry->first); ++entry) {
    MUSTER_TRY(reader.take(entry->second));
  }
  return {};
}

}  // namespace

bool reads_history(const SearchJobs& query) {
  const JobFilter& filter = query.filter;
  return !filter.jobs.empty() || filter.states.empty() || std::ranges::any_of(filter.states, has_ended);
}

Result<JobPage> search_jobs(const cluster::Core& core, store::Store& store, SearchJobs query) {
  MUSTER_TRY(query.filter.consolidate());
  if (query.text.size() > limits::kLabelBytes)
    return fail(Errc::kTooLarge, fmt::format("a search may have {} bytes", limits::kLabelBytes), "use fewer words");
  std::vector<std::string> words;
  for (const std::string_view word : split(query.text, ' ')) {
    if (!word.empty()) words.push_back(to_lower(word));
  }

  cluster::PageBuilder page(core, query.filter);
  std::uint32_t found = 0;
  std::optional<JobId> last;
  bool is_full = false;
  const auto wants = [&](JobId id) {
    is_full = found >= std::max(query.most, 1U);
    if (is_full || !page.has_room_for(id)) return false;
    last = id;
    return true;
  };
  const auto take = [&](const Job& job) -> Result<> {
    if (query.filter.admits(job) && has_words(job, words) && page.add_stored(job) != nullptr) ++found;
    return {};
  };
  const JobId before = std::min(query.before.value_or(core.next_job_id()), core.next_job_id());
  const store::HistoryReader reader{.wants = wants, .take = take};
  MUSTER_TRY(reads_history(query) ? store.scan_back(query.filter, before, reader)
                                  : scan_memory_back(core, query.filter, before, reader));
  JobPage finished = page.finish();
  if (is_full) finished.more_after = last;
  return finished;
}

}  // namespace muster::controller
