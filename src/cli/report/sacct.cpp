#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/common/connection.h"
#include "cli/report/job_values.h"
#include "cli/report/sacct_options.h"

namespace muster::cli {
namespace {

// The defaults of the period follow "DEFAULT TIME WINDOW" in Slurm's manual.
Result<ListHistory> make_query(const HistorySettings& settings, TimePoint now) {
  JobFilter filter = settings.filter;
  filter.names_in_any_case = true;
  ListHistory query{.filter = std::move(filter),
                    .with_steps = !settings.only_jobs,
                    .with_earlier_attempts = settings.duplicates,
                    .from = settings.from,
                    .until = settings.until};
  const bool by_job = !query.filter.jobs.empty();
  const bool by_state = !query.filter.states.empty();
  if (by_state && !query.until) query.until = settings.from.value_or(now);
  if (!query.from && !by_job) {
    MUSTER_ASSIGN(const TimePoint midnight, parse_date_time("midnight", now, Tense::kPast));
    query.from = by_state ? std::min(now, *query.until) : midnight;
  }
  if (query.from && query.until && *query.from > *query.until) {
    return fail(Errc::kBadValue,
                fmt::format("Start time ({}) requested is after end time ({})", format_time(*query.from),
                            format_time(*query.until)),
                "give an earlier --starttime");
  }
  if (settings.all_users) {
    query.filter.users.clear();
  } else if (query.filter.users.empty() && !by_job && ::getuid() != 0) {
    query.filter.users.push_back(::getuid());
  }
  return query;
}

bool lists(std::span<const std::string> choices, std::string_view value) {
  return choices.empty() ||
         std::ranges::any_of(choices, [&](const std::string& choice) { return equals_ignoring_case(choice, value); });
}

bool within(const std::optional<CountRange>& range, std::int64_t count) {
  return !range || (count >= range->least && count <= range->most);
}

bool has_wanted_limit(const Job& job, const HistorySettings& settings) {
  if (!settings.least_time_limit) return true;
  return job.time_limit >= *settings.least_time_limit &&
         job.time_limit <= settings.most_time_limit.value_or(*settings.least_time_limit);
}

// A job that was never free to start shows only when it is named, or for the state that it ended in.
bool is_hidden(const Job& job, const JobFilter& filter) {
  if (job.eligible_time || job.start_time) return false;
  return filter.states.empty() ? filter.jobs.empty() : job.state == JobState::kPending;
}

bool is_wanted(const JobView& view, const HistorySettings& settings) {
  const Job& job = view.job;
  const auto is_asked_of_hosts = [&](const std::string& name) {
    return job.spec->resources->constraint.contains(name);
  };
  return !is_hidden(job, settings.filter) && has_wanted_limit(job, settings) &&
         (settings.groups.empty() || std::ranges::count(settings.groups, job.gid) > 0) &&
         std::ranges::all_of(settings.constraints, is_asked_of_hosts) && lists(settings.flags, scheduling_flag(job)) &&
         lists(settings.qos, qos_of(*job.spec)) && lists(settings.reasons, blocking_reason(view)) &&
         within(settings.cpus, count_of(job_totals(job).cpus)) && within(settings.nodes, job_totals(job).nodes);
}

void print_rows(const JobView& view, const HistoryLayout& layout, const HistoryContext& context) {
  const auto names_whole_job = [&](const JobRef& ref) { return !ref.step && refers_to(ref, view.job); };
  if (context.asked_for.empty() || std::ranges::any_of(context.asked_for, names_whole_job)) {
    print(layout.line({.context = &context, .view = &view}));
  }
  for (const Step& step : view.steps) {
    if (!step_is_asked_for(view.job, step, context.asked_for)) continue;
    print(layout.line({.context = &context, .view = &view, .step = &step}));
  }
}

// A script and an environment are printed as they are: only their owner and admins may ask for them.
Result<> print_payload(wire::Client& client, const Job& job, bool script) {
  std::string text;
  if (job.spec->kind == JobKind::kBatch) {
    MUSTER_ASSIGN(const Payload payload, client.call(GetPayload{.job = job.id}));
    text = script ? payload.script : join(payload.inheritance.environment.unpack(), "\n");
  }
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const std::string title = script ? fmt::format("Batch Script for {}", display_id(job))
                                   : fmt::format("Environment used for {} (must be batch to display)", display_id(job));
  print(fmt::format("{}\n{:-<80}\n{}\n", title, "", or_else(text, "NONE\n")));
  return {};
}

// An array's own record has its lowest job id but its last tasks. If the array runs on into the next page, that
// record is taken out of this one, to be printed with the next.
std::vector<JobView> hold_back_array_record(JobPage& page) {
  if (!page.more_after || page.jobs.empty() || !page.jobs.back().job.array) return {};
  const JobId array = page.jobs.back().job.submission();
  const auto held = std::ranges::stable_partition(page.jobs, [&](const JobView& view) { return view.job.id != array; });
  std::vector<JobView> records(std::make_move_iterator(held.begin()), std::make_move_iterator(held.end()));
  page.jobs.erase(held.begin(), held.end());
  return records;
}

Result<> print_page(wire::Client& client, JobPage& page, const HistoryLayout& layout, const HistoryContext& context,
                    const HistorySettings& settings) {
  std::erase_if(page.jobs, [&](const JobView& view) { return !is_wanted(view, settings); });
  std::vector<const JobView*> views;
  views.reserve(page.jobs.size());
  for (const JobView& view : page.jobs) views.push_back(&view);
  std::ranges::stable_sort(views, {}, [](const JobView* view) { return job_rank(view->job, std::nullopt); });
  for (const JobView* view : views) {
    if (settings.scripts || settings.environments) {
      MUSTER_TRY(print_payload(client, view->job, settings.scripts));
    } else {
      print_rows(*view, layout, context);
    }
  }
  return {};
}

Result<> show_sacct(const HistorySettings& settings) {
  if (settings.list_fields) {
    print(list_history_fields());
    return {};
  }
  HistoryLayout layout{.parsable = settings.parsable, .delimiter = settings.delimiter};
  MUSTER_ASSIGN(layout.columns, parse_history_format(settings.format));
  HistoryContext context{.now = current_time(), .sizes = settings.sizes, .asked_for = settings.filter.jobs};
  MUSTER_ASSIGN(ListHistory query, make_query(settings, context.now));
  query.with_submit_line = layout.shows("SubmitLine") || layout.shows("Modules");
  if (settings.truncate) {
    context.cut_before = query.from;
    context.cut_after = query.until.value_or(context.now);
  }
  if (settings.verbose) {
    note(fmt::format("jobs from {} to {}", format_timestamp(query.from, "the first"),
                     format_timestamp(query.until, "now")));
  }

  MUSTER_ASSIGN(wire::Client client, wire::Client::connect());
  if (settings.clusters) MUSTER_TRY(check_clusters(client, *settings.clusters));
  if (!settings.no_header && !settings.scripts && !settings.environments) print(layout.header());
  for (std::vector<JobView> held;;) {
    MUSTER_ASSIGN(JobPage page, client.call(query));
    MUSTER_TRY(complete_steps(client, page, false));
    page.jobs.insert(page.jobs.begin(), held.begin(), held.end());
    held = hold_back_array_record(page);
    context.cluster = page.cluster;
    MUSTER_TRY(print_page(client, page, layout, context, settings));
    if (!page.more_after || !flush_output()) return {};
    query.after = *page.more_after;
  }
}

}  // namespace

int sacct(Arguments arguments) { return run_report(read_history_settings(arguments), print_history_help, show_sacct); }

}  // namespace muster::cli
