#include <sys/wait.h>

#include <array>
#include <limits>

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/report/job_values.h"
#include "cli/report/squeue_fields.h"
#include "model/file_pattern.h"

namespace muster::cli {
namespace {

using Row = const JobRow&;
using Number = std::int64_t;

template <Number (*Value)(Row)>
consteval Field<JobRow> number(FieldName name) {
  return number_field<JobRow, Value>(name);
}

template <std::optional<TimePoint> (*Value)(Row)>
consteval Field<JobRow> timestamp(FieldName name) {
  return {name, [](Row r) { return format_timestamp(Value(r), "N/A"); }, [](Row r) { return time_rank(Value(r)); }};
}

template <Seconds (*Value)(Row)>
consteval Field<JobRow> duration(FieldName name) {
  return {name, [](Row r) { return format_duration(Value(r)); }, [](Row r) { return Value(r).count(); }};
}

template <Mebibytes (*Value)(Row)>
consteval Field<JobRow> size(FieldName name) {
  return {name, [](Row r) { return format_size(Value(r), r.context->sizes); }, [](Row r) { return Value(r).value; }};
}

template <Literal Option, Literal IfAbsent>
std::string recorded(Row r) {
  return recorded_or(r.spec(), Option.letters.data(), IfAbsent.letters.data());
}

template <DeviceScope Scope>
std::string devices(Row r) {
  return or_else(format_device_requests(r.asked().devices, Scope), "N/A");
}

template <std::string StreamPaths::* Stream>
std::string stream(Row r) {
  if (r.spec().kind != JobKind::kBatch) return "N/A";
  return batch_stream_paths(r.job(), user_name(r.job().uid)).*Stream;
}

Number id_rank(Row r) { return job_rank(r.job(), r.task); }
Number job_id(Row r) { return static_cast<Number>(r.job().id); }
Number array_id(Row r) { return static_cast<Number>(r.job().submission()); }
Number task_rank(Row r) { return r.job().array ? r.task.value_or(r.job().array->tasks.front()) : Number{-1}; }
Number uid(Row r) { return r.job().uid; }
Number gid(Row r) { return r.job().gid; }
Number priority(Row r) { return r.job().priority(); }
// In Slurm no two jobs have the same priority unless they are held. Here the earlier submission goes first.
Number priority_rank(Row r) { return priority(r) == 0 ? 0 : (priority(r) << 30) - array_id(r); }
Number nice(Row r) { return r.spec().nice; }
Number restarts(Row r) { return r.job().attempt; }
Number is_batch(Row r) { return r.spec().kind == JobKind::kBatch ? 1 : 0; }
Number requeues(Row r) { return r.spec().requeue ? 1 : 0; }
Number exit_code(Row r) { return W_EXITCODE(r.job().exit.code, r.job().exit.signal); }
Number derived_exit_code(Row r) { return W_EXITCODE(r.job().worst_step_exit.code, r.job().worst_step_exit.signal); }
Number min_cpus(Row r) { return min_cpus_per_node(r.asked()); }
Number task_cpus(Row r) { return cpus_per_task(r.asked()); }
Number tasks(Row r) { return job_totals(r.job()).tasks; }
Number tasks_per_node(Row r) { return r.asked().tasks_per_node; }

Totals in_use(Row r) {
  return r.job().state == JobState::kCompleting ? totals_of(occupied_hosts(r.job())) : job_totals(r.job());
}

Number cpus(Row r) { return count_of(in_use(r).cpus); }

Number nodes(Row r) {
  return r.job().state == JobState::kPending ? estimated_nodes(r.job(), r.context->most_host_cpus) : in_use(r).nodes;
}

Number max_nodes(Row r) {
  return r.job().start_time ? nodes(r) : std::max(r.asked().max_nodes, r.job().requested.nodes);
}

std::optional<TimePoint> submit_time(Row r) { return r.job().submit_time; }
std::optional<TimePoint> eligible_time(Row r) { return expected_eligible_time(r.job()); }
std::optional<TimePoint> start_time(Row r) { return expected_start(*r.view, r.context->now); }
std::optional<TimePoint> end_time(Row r) { return expected_end(*r.view, r.context->now); }
std::optional<TimePoint> preempted(Row r) { return preempt_time(r.job()); }
std::optional<TimePoint> deadline(Row r) { return r.spec().deadline; }

Seconds time_limit(Row r) { return r.job().time_limit; }
Seconds time_min(Row r) { return r.spec().time_min.value_or(Seconds{0}); }
Seconds time_used(Row r) { return r.job().elapsed(r.context->now); }

Seconds time_left(Row r) {
  return time_limit(r) == kUnlimited ? kUnlimited : std::max(time_limit(r) - time_used(r), Seconds{0});
}

Number pending_seconds(Row r) {
  const TimePoint until = r.job().start_time.value_or(r.job().end_time.value_or(r.context->now));
  return std::chrono::floor<Seconds>(until - r.job().submit_time).count();
}

Mebibytes memory(Row r) { return memory_request(r.job()).amount; }
Mebibytes disk(Row r) { return min_disk(r.spec()); }

std::string node_list(Row r) { return hostlist_of(occupied_hosts(r.job())); }

std::string nodes_or_reason(Row r) {
  using enum JobState;
  const JobState state = r.job().state;
  const bool explained =
      state == kPending || state == kFailed || state == kTimeout || state == kOutOfMemory || state == kDeadline;
  return explained ? "(" + reason_text(*r.view) + ")" : node_list(r);
}

std::string executing_host(Row r) {
  if (r.spec().kind != JobKind::kBatch) return r.spec().submit_host;
  return r.job().allocation.empty() ? "n/a" : r.job().allocation.front().host;
}

std::string priority_fraction(Row r) {
  return fmt::format("{:.14f}", static_cast<double>(priority(r)) / std::numeric_limits<std::uint32_t>::max());
}

constexpr auto kSockets = recorded<"sockets-per-node", "*">;
constexpr auto kCores = recorded<"cores-per-socket", "*">;
constexpr auto kThreads = recorded<"threads-per-core", "*">;

// --switches=COUNT[@TIME]
std::string switch_count(Row r) { return or_else(cut(r.spec().recorded_value("switches"), '@').first, "0"); }

std::string switch_wait(Row r) {
  const std::string_view wait = cut(r.spec().recorded_value("switches"), '@').second.value_or("0");
  return std::to_string(parse_duration(wait).value_or(Seconds{0}).count());
}

constexpr auto kFields = std::to_array<Field<JobRow>>({
    {{"Account", 'a', "ACCOUNT"}, [](Row r) { return or_null(r.spec().account); }},
    timestamp<eligible_time>({"AccrueTime", 0, "ACCRUE_TIME"}),
    {{"admin_comment", 0, "ADMIN_COMMENT"}, recorded<"admin-comment", "(null)">},
    {{"AllocNodes", 0, "ALLOC_NODES"}, [](Row r) { return r.spec().submit_host; }},
    {{"AllocSID", 0, "ALLOC_SID"}, always<"0">},
    number<array_id>({"ArrayJobID", 'F', "ARRAY_JOB_ID"}),
    {{"ArrayTaskID", 'K', "ARRAY_TASK_ID"}, [](Row r) { return task_id_text(r.job(), r.task); }, task_rank},
    {{"AssocID", 0, "ASSOC_ID"}, always<"0">},
    number<is_batch>({"BatchFlag", 0, "BATCH_FLAG"}),
    {{"BatchHost", 'B', "EXEC_HOST"}, executing_host},
    {{"BoardsPerNode", 0, "BOARDS_PER_NODE"}, always<"0">},
    {{"BurstBuffer", 0, "BURST_BUFFER"}, recorded<"bb", "(null)">},
    {{"BurstBufferState", 0, "BURST_BUFFER_STATE"}, always<"(null)">},
    {{"Cluster", 0, "CLUSTER"}, [](Row r) { return r.context->cluster; }},
    {{"ClusterFeature", 0, "CLUSTER_FEATURES"}, recorded<"cluster-constraint", "(null)">},
    {{"Command", 'o', "COMMAND"}, [](Row r) { return or_null(r.spec().command); }},
    {{"Comment", 'k', "COMMENT"}, [](Row r) { return or_null(r.spec().comment); }},
    {{"Container", 0, "CONTAINER"}, recorded<"container", "(null)">},
    {{"Contiguous", 'O', "CONTIGUOUS"}, [](Row r) { return recorded_flag(r.spec(), "contiguous"); }},
    {{"Cores", 'I', "CORES_PER_SOCKET"}, kCores},
    {{"CoreSpec", 'X', "CORE_SPEC"}, recorded<"core-spec", "N/A">},
    number<task_cpus>({"cpus-per-task", 0, "CPUS_PER_TASK"}),
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"}, [](Row r) { return or_else(cpus_per_tres(r.asked()), "N/A"); }},
    timestamp<deadline>({"Deadline", 0, "DEADLINE"}),
    {{"DelayBoot", 0, "DELAY_BOOT"}, [](Row r) { return format_duration(boot_delay(r.spec())); }},
    {{"Dependency", 'E', "DEPENDENCY"}, [](Row r) { return or_null(format_dependencies(r.job().dependencies)); }},
    number<derived_exit_code>({"DerivedEC", 0, "DERIVED_EC"}),
    timestamp<eligible_time>({"EligibleTime", 0, "ELIGIBLE_TIME"}),
    timestamp<end_time>({"EndTime", 'e', "END_TIME"}),
    {{"ExcNodes", 'x', "EXC_NODES"}, [](Row r) { return r.asked().excluded_hosts; }},
    number<exit_code>({"exit_code", 0, "EXIT_CODE"}),
    {{"Feature", 'f', "FEATURES"}, [](Row r) { return or_null(r.asked().constraint); }},
    {{"Gres", 0, "TRES_PER_NODE"}, devices<DeviceScope::kPerNode>},
    number<gid>({"GroupID", 'G', "GROUP"}),
    {{"GroupName", 'g', "GROUP"}, [](Row r) { return group_name(r.job().gid); }},
    {{"HetJobID", 0, "HET_JOB_ID"}, always<"N/A">},
    {{"HetJobIDSet", 0, "HET_JOB_ID_SET"}, always<"N/A">},
    {{"HetJobOffset", 0, "HET_JOB_OFFSET"}, always<"N/A">},
    {{"JobArrayID", 'i', "JOBID"}, [](Row r) { return job_id_text(r.job(), r.task); }, id_rank},
    number<job_id>({"JobID", 'A', "JOBID"}),
    {{"LastSchedEval", 0, "LAST_SCHED_EVAL"}, always<"N/A">},
    {{"Licenses", 'W', "LICENSES"}, recorded<"licenses", "(null)">},
    number<cpus>({"MaxCPUs", 0, "MAX_CPUS"}),
    number<max_nodes>({"MaxNodes", 0, "MAX_NODES"}),
    {{"MCSLabel", 0, "MCSLABEL"}, recorded<"mcs-label", "(null)">},
    {{"mem-per-tres", 0, "MEM_PER_TRES"}, [](Row r) { return or_else(memory_per_tres(r.asked()), "N/A"); }},
    number<min_cpus>({"MinCpus", 'c', "MIN_CPUS"}),
    size<memory>({"MinMemory", 'm', "MIN_MEMORY"}),
    duration<time_min>({"MinTime", 0, "TIME_MIN"}),
    size<disk>({"MinTmpDisk", 'd', "MIN_TMP_DISK"}),
    {{"Name", 'j', "NAME"}, [](Row r) { return r.spec().name; }},
    {{"Network", 0, "NETWORK"}, recorded<"network", "(null)">},
    number<nice>({"Nice", 'y', "NICE"}),
    {{"NodeList", 'N', "NODELIST", Cut::kUnlessRight}, node_list},
    {{"Nodes", 0, "NODELIST"}, node_list},
    {{"NTPerBoard", 0, "NTASKS_PER_BOARD"}, always<"0">},
    {{"NTPerCore", 0, "NTASKS_PER_CORE"}, recorded<"ntasks-per-core", "N/A">},
    number<tasks_per_node>({"NTPerNode", 0, "NTASKS_PER_NODE"}),
    {{"NTPerSocket", 0, "NTASKS_PER_SOCKET"}, recorded<"ntasks-per-socket", "N/A">},
    number<cpus>({"NumCPUs", 'C', "CPUS"}),
    number<nodes>({"NumNodes", 'D', "NODES"}),
    number<tasks>({"NumTasks", 0, "TASKS"}),
    {{"Origin", 0, "ORIGIN"}, always<"NA">},
    {{"OriginRaw", 0, "ORIGIN_RAW"}, always<"NA">},
    {{"OverSubscribe", 'h', "OVER_SUBSCRIBE"}, [](Row r) { return std::string(oversubscribe_text(r.spec())); }},
    {{"Partition", 'P', "PARTITION"},
     [](Row r) { return r.partition.empty() ? partition_text(r.job()) : std::string(r.partition); }},
    number<pending_seconds>({"PendingTime", 0, "PENDING_TIME"}),
    timestamp<preempted>({"PreemptTime", 0, "PREEMPT_TIME"}),
    {{"Prefer", 0, "PREFER"}, recorded<"prefer", "(null)">},
    {{"Priority", 'p', "PRIORITY"}, priority_fraction, priority_rank},
    {{"PriorityLong", 'Q', "PRIORITY"}, [](Row r) { return std::to_string(priority(r)); }, priority_rank},
    {{"Profile", 0, "PROFILE"}, recorded<"profile", "NotSet">},
    {{"QOS", 'q', "QOS"}, [](Row r) { return std::string(qos_of(r.spec())); }},
    {{"Reason", 'r', "REASON"}, [](Row r) { return reason_text(*r.view); }},
    {{"ReasonList", 'R', "NODELIST(REASON)"}, nodes_or_reason},
    {{"Reboot", 0, "REBOOT"}, [](Row r) { return recorded_flag(r.spec(), "reboot"); }},
    {{"ReqNodes", 'n', "REQ_NODES", Cut::kUnlessRight}, [](Row r) { return r.asked().required_hosts; }},
    {{"ReqSwitch", 0, "REQ_SWITCH"}, switch_count},
    number<requeues>({"Requeue", 0, "REQUEUE"}),
    {{"Reservation", 'v', "RESERVATION"}, recorded<"reservation", "(null)">},
    {{"ResizeTime", 0, "RESIZE_TIME"}, always<"N/A">},
    number<restarts>({"RestartCnt", 0, "RESTART_COUNT"}),
    {{"SchedNodes", 'Y', "SCHEDNODES"}, [](Row r) { return or_null(expected_hosts(*r.view)); }},
    {{"SCT", 'z', "S:C:T"}, [](Row r) { return fmt::format("{}:{}:{}", kSockets(r), kCores(r), kThreads(r)); }},
    {{"SelectJobInfo", 's', ""}, always<"">},
    {{"SiblingsActive", 0, "ACTIVE_SIBLINGS"}, always<"NA">},
    {{"SiblingsActiveRaw", 0, "ACTIVE_SIBLINGS_RAW"}, always<"NA">},
    {{"SiblingsViable", 0, "VIABLE_SIBLINGS"}, always<"NA">},
    {{"SiblingsViableRaw", 0, "VIABLE_SIBLINGS_RAW"}, always<"NA">},
    {{"Sockets", 'H', "SOCKETS_PER_NODE"}, kSockets},
    {{"SPerBoard", 0, "SOCKETS_PER_BOARD"}, always<"0">},
    timestamp<start_time>({"StartTime", 'S', "START_TIME"}),
    {{"State", 'T', "STATE"}, [](Row r) { return std::string(name_of(r.job().state)); }},
    {{"StateCompact", 't', "ST"}, [](Row r) { return std::string(code_of(r.job().state)); }},
    {{"StdErr", 0, "STDERR"}, stream<&StreamPaths::error>},
    {{"StdIn", 0, "STDIN"}, stream<&StreamPaths::input>},
    {{"StdOut", 0, "STDOUT"}, stream<&StreamPaths::output>},
    timestamp<submit_time>({"SubmitTime", 'V', "SUBMIT_TIME"}),
    {{"system_comment", 0, "SYSTEM_COMMENT"}, [](Row r) { return or_null(r.job().problem); }},
    {{"Threads", 'J', "THREADS_PER_CORE"}, kThreads},
    duration<time_left>({"TimeLeft", 'L', "TIME_LEFT", Cut::kUnlessRight}),
    duration<time_limit>({"TimeLimit", 'l', "TIME_LIMIT", Cut::kUnlessRight}),
    duration<time_used>({"TimeUsed", 'M', "TIME", Cut::kUnlessRight}),
    {{"tres", 0, "TRES_ALLOC"}, [](Row r) { return job_tres(r.job()); }},
    {{"tres-alloc", 0, "TRES_ALLOC"}, [](Row r) { return job_tres(r.job()); }},
    {{"tres-bind", 0, "TRES_BIND"}, [](Row r) { return or_else(gpu_setting(r.spec(), "gpu-bind"), "N/A"); }},
    {{"tres-freq", 0, "TRES_FREQ"}, [](Row r) { return or_else(gpu_setting(r.spec(), "gpu-freq"), "N/A"); }},
    {{"tres-per-job", 0, "TRES_PER_JOB"}, devices<DeviceScope::kPerJob>},
    {{"tres-per-node", 'b', "TRES_PER_NODE"}, devices<DeviceScope::kPerNode>},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"}, [](Row r) { return or_else(tres_per_socket(r.spec()), "N/A"); }},
    {{"tres-per-task", 0, "TRES_PER_TASK"}, devices<DeviceScope::kPerTask>},
    number<uid>({"UserID", 'U', "UID"}),
    {{"UserName", 'u', "USER"}, [](Row r) { return user_name(r.job().uid); }},
    {{"Wait4Switch", 0, "WAIT4SWITCH"}, switch_wait},
    {{"WCKey", 'w', "WCKEY"}, recorded<"wckey", "(null)">},
    {{"WorkDir", 'Z', "WORK_DIR"}, [](Row r) { return r.spec().work_dir; }},
});

}  // namespace

// Slurm lists the jobs that have not started first, and the newest of them at the top.
std::array<std::int64_t, 2> JobRow::natural_order() const {
  return {job().start_time ? array_id(*this) : -array_id(*this), task_rank(*this)};
}

Fields<JobRow> job_fields() { return kFields; }

bool needs_estimates(const FieldName& field) {
  return field.letter == 'S' || field.letter == 'e' || field.letter == 'Y';
}

}  // namespace muster::cli
