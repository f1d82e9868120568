#include <array>

#include "base/system.h"
#include "cli/report/job_values.h"
#include "cli/report/squeue_fields.h"

namespace muster::cli {
namespace {

using Row = const StepRow&;
using Number = std::int64_t;

template <Number (*Value)(Row)>
consteval Field<StepRow> number(FieldName name) {
  return number_field<StepRow, Value>(name);
}

template <DeviceScope Scope>
std::string devices(Row r) {
  return or_null(format_device_requests(r.asked().devices, Scope));
}

Number job_id(Row r) { return static_cast<Number>(r.job->id); }
Number array_id(Row r) { return r.job->array ? static_cast<Number>(r.job->submission()) : 0; }
Number uid(Row r) { return r.job->uid; }
Number cpus(Row r) { return count_of(totals_of(r.step->allocation).cpus); }
Number tasks(Row r) { return totals_of(r.step->allocation).tasks; }
Number time_limit(Row r) { return r.step->spec.time_limit.value_or(kUnlimited).count(); }
Number time_used(Row r) { return step_elapsed(*r.step, r.context->now).count(); }

// The natural order settles the steps of one job.
Number id_rank(Row r) { return job_rank(*r.job, std::nullopt); }

std::string name(Row r) { return r.step->spec.name; }
std::string node_list(Row r) { return hostlist_of(r.step->allocation); }

constexpr auto kFields = std::to_array<Field<StepRow>>({
    number<array_id>({"ArrayJobID", 0, "ARRAY_JOB_ID"}),
    {{"ArrayTaskID", 0, "ARRAY_TASK_ID"}, [](Row r) { return task_id_text(*r.job, sole_task(*r.job, {})); }},
    {{"Cluster", 0, "CLUSTER"}, [](Row r) { return r.context->cluster; }},
    {{"Container", 0, "CONTAINER"}, always<"(null)">},
    {{"CPUFreq", 0, "CPU_FREQ"}, always<"Unknown-Unknown:Unknown">},
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"}, [](Row r) { return or_null(cpus_per_tres(r.asked())); }},
    number<job_id>({"JobID", 0, "JOB_ID"}),
    {{"mem-per-tres", 0, "MEM_PER_TRES"}, [](Row r) { return or_null(memory_per_tres(r.asked())); }},
    {{"Name", 0, "NAME"}, name},
    {{"Network", 0, "NETWORK"}, always<"(null)">},
    {{"NodeList", 0, "NODELIST"}, node_list},
    {{"Nodes", 'N', "NODELIST", Cut::kUnlessRight}, node_list},
    number<cpus>({"NumCPUs", 0, "NUM_CPUS"}),
    number<tasks>({"NumTasks", 'A', "TASKS"}),
    {{"Partition", 'P', "PARTITION"}, [](Row r) { return r.job->partition; }},
    {{"ResvPort", 0, "RESERVED_PORTS"}, always<"(null)">},
    {{"StartTime", 'S', "START_TIME"},
     [](Row r) { return format_timestamp(r.step->start_time, ""); },
     [](Row r) { return time_rank(r.step->start_time); }},
    {{"StepID", 'i', "STEPID"}, [](Row r) { return step_id_text(*r.job, *r.step); }, id_rank},
    {{"StepName", 'j', "NAME"}, name},
    {{"StepState", 0, "STATE"}, [](Row r) { return std::string(name_of(step_state(*r.job, *r.step))); }},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, [](Row r) { return format_duration(Seconds{time_limit(r)}); }, time_limit},
    {{"TimeUsed", 'M', "TIME", Cut::kUnlessRight},
     [](Row r) { return format_duration(Seconds{time_used(r)}); },
     time_used},
    {{"tres-bind", 0, "TRES_BIND"}, always<"(null)">},
    {{"tres-freq", 0, "TRES_FREQ"}, always<"(null)">},
    {{"tres-per-job", 0, "TRES_PER_STEP"}, devices<DeviceScope::kPerJob>},
    {{"tres-per-node", 'b', "TRES_PER_NODE"}, devices<DeviceScope::kPerNode>},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"}, always<"(null)">},
    {{"tres-per-step", 0, "TRES_PER_STEP"}, devices<DeviceScope::kPerJob>},
    {{"tres-per-task", 0, "TRES_PER_TASK"}, devices<DeviceScope::kPerTask>},
    number<uid>({"UserID", 'U', "UID"}),
    {{"UserName", 'u', "USER"}, [](Row r) { return user_name(r.job->uid); }},
});

}  // namespace

std::array<std::int64_t, 2> StepRow::natural_order() const { return {id_rank(*this), std::to_underlying(step->id)}; }

Fields<StepRow> step_fields() { return kFields; }

}  // namespace muster::cli
