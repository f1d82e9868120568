// The formats, sort orders and state filters of the reports. The input is also a job's name, which must come out
// with no control characters.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "cli/report/host_values.h"
#include "cli/report/sacct_layout.h"
#include "cli/report/squeue_fields.h"

namespace muster::cli {
namespace {

constexpr std::size_t kLongestInput = 512;

void require_no_controls(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; })) std::abort();
}

void check_queue(std::string_view text, const JobView& view) {
  const QueueContext context;
  const std::vector<FieldName> names = names_of(job_fields());
  for (Layout layout : {parse_letter_format(text, names, "job"), parse_named_format(text, names, "job")}) {
    // Text between the fields is the caller's own, and stays as it is.
    layout.prefix.clear();
    for (Column& column : layout.columns) column.suffix.clear();
    Table table(job_fields(), layout, parse_sort(text, names).keys);
    table.add(JobRow{.context = &context, .view = &view});
    require_no_controls(table.lines().at(0));
  }
}

void check_history(std::string_view text, const JobView& view) {
  const auto columns = parse_history_format(text);
  if (!columns) return;
  const HistoryContext context;
  std::string line = HistoryLayout{.columns = *columns}.line({.context = &context, .view = &view});
  line.pop_back();
  require_no_controls(line);
}

void check(const std::string& text) {
  if (text.size() > kLongestInput) return;
  const JobView view{
      .job = {.id = JobId{1}, .spec = std::make_shared<JobSpec>(JobSpec{.name = text, .comment = text})}};
  check_queue(text, view);
  check_history(text, view);
  if (const auto filter = StateFilter::parse(text)) (void)filter->admits({});
}

}  // namespace
}  // namespace muster::cli

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  muster::cli::check(std::string(data, data + size));
  return 0;
}
