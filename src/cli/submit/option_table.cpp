#include "cli/submit/option_table.h"

#include <array>

#include "base/system.h"
#include "base/text.h"
#include "cli/submit/container_options.h"
#include "model/option_values.h"

namespace muster::cli {
namespace {

constexpr Takers kSrun = kSrunJob | kSrunStep;
constexpr Takers kJobs = kSbatch | kSalloc | kSrunJob;
constexpr Takers kAll = kJobs | kSrunStep;

constexpr JobOption recorded(Flag flag, Takers takers, std::string_view variables = {}, std::string_view harmless = {},
                             Setter set = record) {
  return {flag, takers, variables, set, Support::kRecorded, harmless};
}

constexpr JobOption refused(Flag flag, Takers takers, std::string_view remedy) {
  return {.flag = flag, .takers = takers, .support = Support::kRefused, .remedy = remedy};
}

constexpr std::string_view kUseSharedFolder = "keep the program in a folder that every node sees";
constexpr std::string_view kStageByScript = "copy the data in the job's script";

// clang-format off
constexpr auto kOptions = std::to_array<JobOption>({
    // The job
    {{"job-name", 'J', "NAME", "name of the job or step"},
     kAll, "SBATCH_JOB_NAME SLURM_JOB_NAME", set_text<&JobSpec::name>},
    {{"partition", 'p', "LIST", "partitions to run in; the first with room is used"},
     kJobs, "*_PARTITION", set_partitions},
    {{"account", 'A', "NAME", "account to charge; `muster quota` lists yours"},
     kJobs, "*_ACCOUNT", set_text<&JobSpec::account>},
    {{"qos", 'q', "NAME", "quality of service; `sacctmgr show qos` lists them"}, kJobs, "*_QOS", record},
    {{"reservation", 0, "NAME", "run in this reservation"}, kJobs, "*_RESERVATION", record},
    {{"mail-type", 0, "LIST", "when to send mail: BEGIN, END, FAIL, REQUEUE, TIME_LIMIT_90, ALL..."},
     kJobs, "", add_mail_types},
    {{"mail-user", 0, "ADDRESS", "where to send it, if not to you"}, kJobs, "", record},
    {{"comment", 0, "TEXT", "a remark to keep with the job"}, kJobs, "", set_text<&JobSpec::comment>},
    {{"wckey", 0, "NAME", "a key to record the job under"}, kJobs, "*_WCKEY", record},
    {{"extra", 0, "TEXT", "more text to keep with the job"}, kJobs, "", record},
    {{"array", 'a', "INDICES", "run once for each index: 0-9, 1,3,5, 0-99:2, or 0-99%4 for four at a time"},
     kSbatch, "SBATCH_ARRAY_INX", set_array},
    {{"wrap", 0, "COMMAND", "run this shell command in place of a script"}, kSbatch, "", set_text<&JobOptions::wrap>},
    {{"clusters", 'M', "LIST", "the cluster's name, or all"},
     kAll, "+SLURM_CLUSTERS SBATCH_CLUSTERS SALLOC_CLUSTERS", set_text<&JobOptions::clusters>},
    {{"uid", 0, "USER", "submit as this user (root only)"}, kJobs, "", set_parsed<&Submit::as_user, parse_user>},
    {{"gid", 0, "GROUP", "submit with this group (root only)"}, kJobs, "", set_parsed<&Submit::as_group, parse_group>},

    // Tasks, CPUs and memory
    {{"nodes", 'N', "MIN[-MAX]", "number of nodes"}, kAll, "SLURM_NNODES SLURM_JOB_NUM_NODES", set_nodes},
    {{"use-min-nodes", 0, "", "take the low end of a range of nodes"},
     kAll, "*_USE_MIN_NODES", set_flag<&JobOptions::use_min_nodes>},
    {{"ntasks", 'n', "COUNT", "number of tasks"}, kAll, "SLURM_NPROCS SLURM_NTASKS", set_count<&Resources::tasks>},
    {{"ntasks-per-node", 0, "COUNT", "tasks on each node"},
     kAll, "SLURM_NTASKS_PER_NODE", set_count<&Resources::tasks_per_node>},
    {{"ntasks-per-gpu", 0, "COUNT", "tasks for each GPU"},
     kAll, "SLURM_NTASKS_PER_GPU", set_count<&JobOptions::tasks_per_gpu>},
    {{"cpus-per-task", 'c', "COUNT", "CPUs for each task"}, kAll, "SRUN_CPUS_PER_TASK", set_cpus_per_task},
    {{"cpus-per-gpu", 0, "COUNT", "CPUs for each GPU"}, kAll, "*_CPUS_PER_GPU", set_cpus_per_gpu},
    {{"mincpus", 0, "COUNT", "least CPUs on each node"}, kJobs, "", set_count<&Resources::min_cpus_per_node>},
    {{"overcommit", 'O', "", "let tasks share CPUs"}, kAll, "*_OVERCOMMIT", set_flag<&Resources::overcommit>},
    {{"exclusive", 0, "[WHO]", "whole nodes for a job; its own CPUs for a step"}, kAll, "*_EXCLUSIVE", set_exclusive},
    {{"mem", 0, "SIZE", "memory on each node, such as 64G; 0 for all of it"},
     kAll, "*_MEM_PER_NODE", set_memory<MemoryScope::kPerNode>},
    {{"mem-per-cpu", 0, "SIZE", "memory for each CPU"}, kAll, "*_MEM_PER_CPU", set_memory<MemoryScope::kPerCpu>},
    {{"mem-per-gpu", 0, "SIZE", "memory for each GPU"}, kAll, "*_MEM_PER_GPU", set_memory<MemoryScope::kPerGpu>},
    {{"distribution", 'm', "LAYOUT", "how ranks are dealt to nodes, and to sockets: block[:cyclic], plane=SIZE..."},
     kAll, "SBATCH_DISTRIBUTION SLURM_DISTRIBUTION", set_distribution},

    // Containers
    {{"container-image", 0, "NAME", "run in this image: [USER@][REGISTRY#]IMAGE[:TAG], or a path"},
     kAll, "+PYXIS_CONTAINER_IMAGE", set_container_text},
    {{"container-mounts", 0, "TEXT", "mounts in the container: SOURCE[:TARGET[:FLAGS]],..."},
     kAll, "+PYXIS_CONTAINER_MOUNTS", add_to_container_list},
    {{"container-workdir", 0, "FOLDER", "working folder in the container"},
     kAll, "+PYXIS_CONTAINER_WORKDIR", set_container_text},
    {{"container-name", 0, "NAME", "keep the container on its host under this name, or use it again"},
     kAll, "+PYXIS_CONTAINER_NAME", set_container_text},
    {{"container-save", 0, "FILE", "save the container as a squashfs file at the end"},
     kAll, "+PYXIS_CONTAINER_SAVE", set_container_text},
    {{"container-env", 0, "VARIABLES", "variables whose values override the image's"},
     kAll, "+PYXIS_CONTAINER_ENV", add_to_container_list},
    {{"container-unshare", 0, "LIST", "namespaces of its own: net, ipc, uts"},
     kAll, "+PYXIS_CONTAINER_UNSHARE", add_to_container_list},
    {{"container-mount-home", 0, "", "mount your home folder"},
     kAll, "+PYXIS_CONTAINER_MOUNT_HOME", set_container_switch},
    {{"no-container-mount-home", 0, "", "do not mount it (the default)"},
     kAll, "", set_container_switch},
    {{"container-remap-root", 0, "", "appear as root in the container"},
     kAll, "+PYXIS_CONTAINER_REMAP_ROOT", set_container_switch},
    {{"no-container-remap-root", 0, "", "appear as yourself (the default)"},
     kAll, "", set_container_switch},
    {{"container-entrypoint", 0, "", "run the image's entrypoint first"},
     kAll, "+PYXIS_CONTAINER_ENTRYPOINT", set_container_switch},
    {{"no-container-entrypoint", 0, "", "do not run it (the default)"},
     kAll, "", set_container_switch},
    {{"container-entrypoint-log", 0, "", "show the entrypoint's output"},
     kAll, "+PYXIS_CONTAINER_ENTRYPOINT_LOG", set_container_switch},
    {{"container-readonly", 0, "", "make the container's own files read-only"},
     kAll, "+PYXIS_CONTAINER_READONLY", set_container_switch},
    {{"container-writable", 0, "", "let them be changed (the default)"},
     kAll, "+PYXIS_CONTAINER_WRITABLE", set_container_switch},

    // Devices
    {{"gres", 0, "LIST", "devices on each node: gpu:2, gpu:a100:2 or none"}, kAll, "*_GRES SLURM_STEP_GRES", set_gres},
    {{"gpus", 'G', "[TYPE:]COUNT", "GPUs in all"}, kAll, "*_GPUS", set_gpus<&JobOptions::gpus, DeviceScope::kPerJob>},
    {{"gpus-per-node", 0, "[TYPE:]COUNT", "GPUs on each node"},
     kAll, "*_GPUS_PER_NODE", set_gpus<&JobOptions::gpus_per_node, DeviceScope::kPerNode>},
    {{"gpus-per-socket", 0, "[TYPE:]COUNT", "GPUs on each node for each of --sockets-per-node"},
     kAll, "", set_gpus<&JobOptions::gpus_per_socket, DeviceScope::kPerNode>},
    {{"gpus-per-task", 0, "[TYPE:]COUNT", "GPUs for each task, which sees only its own"},
     kAll, "*_GPUS_PER_TASK", set_gpus<&JobOptions::gpus_per_task, DeviceScope::kPerTask>},
    {{"elastic-gpus", 0, "RANGE", "MIN-MAX[:STEP] GPUs, as many as are spare; a resize reruns the script"},
     kSbatch, "SBATCH_ELASTIC_GPUS", set_parsed<&JobOptions::elastic_gpus, parse_elastic_range>},
    {{"elastic-interval", 0, "SECONDS", "the least time between its growths, 300 unless given"},
     kSbatch, "SBATCH_ELASTIC_INTERVAL", set_parsed<&JobOptions::elastic_interval, parse_seconds>},
    {{"gpu-bind", 0, "TYPE", "each task's GPUs: none, closest, single:TASKS, per_task:GPUS, map_gpu: or mask_gpu:LIST"},
     kAll, "*_GPU_BIND", set_gpu_binding},
    {{"tres-per-task", 0, "LIST", "CPUs and GPUs for each task: cpu=4,gres/gpu=1"},
     kAll, "SBATCH_TRES_PER_TASK SALLOC_TRES_PER_TASK SRUN_TRES_PER_TASK", set_tres_per_task},
    {{"modules", 0, "RECIPE", "load this recipe in the job, and use only GPUs whose driver suits it"},
     kSbatch, "SBATCH_MODULES", set_text<&JobOptions::recipe>},

    // Which nodes
    {{"nodelist", 'w', "HOSTS", "nodes to include: n[1-2], or a path to a file of names"},
     kAll, "", set_text<&Resources::required_hosts>},
    {{"nodefile", 'F', "FILE", "a file of nodes to include"}, kAll, "", set_text<&JobOptions::node_file>},
    {{"exclude", 'x', "HOSTS", "nodes to avoid"}, kAll, "", set_text<&Resources::excluded_hosts>},
    {{"constraint", 'C', "FEATURES", "features that nodes must have: a&b, a|b"},
     kAll, "*_CONSTRAINT", set_text<&Resources::constraint>},

    // When, and for how long
    {{"time", 't', "TIME", "time limit: MINUTES, H:M:S or D-H:M:S"},
     kAll, "*_TIMELIMIT", set_parsed<&JobSpec::time_limit, parse_time_limit>},
    {{"time-min", 0, "TIME", "the shortest time limit that will do"},
     kJobs, "", set_parsed<&JobSpec::time_min, parse_time_limit>},
    {{"begin", 'b', "DATE", "start no sooner: 16:00, now+1hour, 2030-01-31T08:00"},
     kJobs, "", set_date<&JobSpec::begin>},
    {{"deadline", 0, "DATE", "give up if the job cannot end by then"}, kJobs, "", set_date<&JobSpec::deadline>},
    {{"dependency", 'd', "LIST", "wait for jobs: after, afterok, afternotok, afterany or aftercorr:ID; singleton"},
     kJobs, "SLURM_DEPENDENCY", set_text<&Submit::dependency>},
    {{"kill-on-invalid-dep", 0, "yes|no", "cancel the job if its dependency can never be met"},
     kSbatch, "", set_parsed<&JobSpec::kill_on_invalid_dependency, parse_switch>},
    {{"hold", 'H', "", "wait for `scontrol release`"}, kJobs, "", set_flag<&Submit::hold>},
    {{"nice", 0, "[AMOUNT]", "lower the job's priority, by 100 unless given"},
     kJobs, "", set_parsed<&JobSpec::nice, parse_nice>},
    {{"priority", 0, "NUMBER", "set the job's priority (admins only)"},
     kJobs, "", set_parsed<&JobSpec::priority, parse_priority>},
    {{"immediate", 'I', "[SECONDS]", "give up if resources are not free at once, or within this time"},
     kSalloc | kSrun, "*_IMMEDIATE", set_parsed<&JobOptions::immediate, parse_seconds>},
    {{"signal", 0, "[B:]SIGNAL[@SECONDS]", "signal the steps, or with B: the script, before the time limit"},
     kJobs, "*_SIGNAL", set_parsed<&JobSpec::warning, parse_warning>},
    {{"requeue", 0, "", "let the job be run again (the default)"},
     kSbatch, "SBATCH_REQUEUE", set_flag<&JobSpec::requeue>},
    {{"no-requeue", 0, "", "never run the job again"},
     kSbatch, "SBATCH_NO_REQUEUE", set_flag<&JobSpec::requeue, false>},
    {{"requeue-on-timeout", 0, "[COUNT]", "run the job again at its time limit, up to 10 times unless given", 8},
     kSbatch, "SBATCH_REQUEUE_ON_TIMEOUT", set_timeout_requeues},
    {{"no-kill", 'k', "[off]", "go on when one of the job's nodes is lost"},
     kAll, "*_NO_KILL", set_parsed<&JobSpec::survive_host_loss, parse_switch>},

    // Files and environment
    {{"chdir", 'D', "FOLDER", "the folder to run in"},
     kAll, "SLURM_REMOTE_CWD SLURM_WORKING_DIR", set_text<&JobSpec::work_dir>},
    {{"output", 'o', "FILE", "file for standard output, with %j %x %u %A %a %N %n %s %t filled in"},
     kSbatch | kSrun, "SBATCH_OUTPUT SLURM_STDOUTMODE", set_text<&Streams::output>},
    {{"error", 'e', "FILE", "file for standard error"},
     kSbatch | kSrun, "SBATCH_ERROR SLURM_STDERRMODE", set_text<&Streams::error>},
    {{"input", 'i', "FILE", "file for standard input"},
     kSbatch | kSrun, "SBATCH_INPUT SLURM_STDINMODE", set_text<&Streams::input>},
    {{"open-mode", 0, "MODE", "append to output files, or truncate them"},
     kSbatch | kSrun, "*_OPEN_MODE", set_parsed<&Streams::open_mode, parse_open_mode>},
    {{"export", 0, "VARIABLES", "variables to pass on: ALL, NONE, NIL or [ALL,]NAME[=VALUE],..."},
     kSbatch | kSrun, "SBATCH_EXPORT SLURM_EXPORT_ENV SRUN_EXPORT_ENV", set_text<&JobOptions::exported>},
    {{"export-file", 0, "FILE", "a file or descriptor of NUL-separated NAME=VALUE to pass on"},
     kSbatch, "", set_text<&JobOptions::export_file>},
    {{"get-user-env", 0, "[MODE]", "load the login environment beneath the passed one"},
     kSbatch | kSalloc, "SBATCH_GET_USER_ENV", set_flag<&JobOptions::login_environment>},
    {{"propagate", 0, "[LIMITS]", "ulimits to pass on: ALL (the default), NONE or NOFILE,STACK,..."},
     kSbatch | kSrun, "", set_parsed<&JobOptions::propagated_limits, parse_limit_names, kRefusedStatus>},

    // sbatch
    {{"parsable", 0, "", "print only the job's id"}, kSbatch, "", set_flag<&JobOptions::parsable>},
    {{"wait", 'W', "", "wait for the job's end, and exit as it did"},
     kSbatch, "SBATCH_WAIT", set_flag<&JobOptions::wait>},
    {{"ignore-pbs", 0, "", "do not warn of #PBS and #BSUB lines"},
     kSbatch, "SBATCH_IGNORE_PBS", set_flag<&JobOptions::ignore_foreign_directives>},

    // srun
    {{"jobid", 0, "JOB", "run as a step of this job"}, kSrun, "SLURM_JOBID SLURM_JOB_ID",
     set_parsed<&JobOptions::job, parse_job_ref>},
    {{"exact", 0, "", "take only the CPUs that the step's tasks need"},
     kSrun, "SLURM_EXACT", set_flag<&JobOptions::exact>},
    {{"whole"}, kSrun, "SLURM_WHOLE", set_flag<&JobOptions::exact, false>},
    {{"overlap", 0, "", "share resources with the job's other steps"},
     kSrun, "SLURM_OVERLAP", set_flag<&JobOptions::overlap>},
    {{"relative", 'r', "INDEX", "start from this node of the job, counting from 0"},
     kSrun, "", set_count<&JobOptions::relative, 0>},
    {{"mpi", 0, "TYPE", "pmix, which is the default for several tasks; none; or list"},
     kSrun, "SLURM_MPI_TYPE", set_mpi},
    {{"torch", 0, "", "start a task for each GPU, with RANK, LOCAL_RANK and WORLD_SIZE"},
     kSrun, "", set_flag<&StepOptions::torch>},
    {{"cpu-bind", 0, "TYPE", "each task's CPUs: none, threads, cores, sockets, ldoms, rank, map_cpu: or mask_cpu:LIST"},
     kSrun, "SLURM_CPU_BIND", set_parsed<&StepOptions::cpu_binding, parse_cpu_binding>},
    {{"label", 'l', "", "put the task's rank before each line"}, kSrun, "SLURM_LABELIO", set_flag<&StepOptions::label>},
    {{"unbuffered", 'u', "", "pass output on without waiting for whole lines"},
     kSrun, "SLURM_UNBUFFEREDIO", set_flag<&StepOptions::unbuffered>},
    {{"pty", 0, "", "give the first task a terminal"}, kSrun, "", set_flag<&StepOptions::pty>},
    {{"multi-prog", 0, "", "the command is a file of ranks and their programs"},
     kSrun, "", set_flag<&StepOptions::multi_prog>},
    {{"preserve-env", 'E', "", "keep the job's task and node counts in the environment"},
     kSrun, "", set_flag<&StepOptions::preserve_environment>},
    {{"kill-on-bad-exit", 'K', "[0|1]", "end the step when a task fails"},
     kSrun, "SLURM_KILL_BAD_EXIT", set_parsed<&StepOptions::kill_on_bad_exit, parse_switch>},
    {{"wait", 'W', "SECONDS", "end the step this long after its first task ends"},
     kSrun, "SLURM_WAIT", set_parsed<&StepOptions::wait, parse_seconds>},
    {{"quit-on-interrupt", 0, "", "end the step at the first Ctrl-C"},
     kSrun, "", set_flag<&StepOptions::quit_on_interrupt>},
    {{"disable-status", 'X', "", "pass Ctrl-C straight to the tasks"},
     kSrun, "SLURM_DISABLE_STATUS", set_flag<&StepOptions::disable_status>},
    {{"prolog", 0, "FILE", "run this here before the step"}, kSrun, "SLURM_PROLOG", set_text<&JobOptions::prolog>},
    {{"epilog", 0, "FILE", "run this here after the step"}, kSrun, "SLURM_EPILOG", set_text<&JobOptions::epilog>},
    {{"task-prolog", 0, "FILE", "run this before each task"},
     kSrun, "SLURM_TASK_PROLOG", set_text<&StepOptions::task_prolog>},
    {{"task-epilog", 0, "FILE", "run this after each task"},
     kSrun, "SLURM_TASK_EPILOG", set_text<&StepOptions::task_epilog>},

    // salloc
    {{"no-shell", 0, "", "run nothing, and keep the allocation until it is cancelled"},
     kSalloc, "", set_flag<&JobOptions::no_shell>},
    {{"kill-command", 'K', "[SIGNAL]", "signal the command if the allocation is revoked"},
     kSalloc, "SALLOC_KILL_CMD", set_kill_command},
    {{"bell", 0, "", "ring the terminal's bell when the allocation is granted"},
     kSalloc, "SALLOC_BELL", set_flag<&JobOptions::bell>},
    {{"no-bell"}, kSalloc, "SALLOC_NO_BELL", set_flag<&JobOptions::bell, false>},

    // The command itself
    {{"test-only", 0, "", "check the request and estimate its start, but submit nothing"},
     kSbatch | kSrun, "", set_flag<&Submit::trial>},
    {{"quiet", 'Q', "", "print only errors"}, kAll, "", set_flag<&JobOptions::quiet>},
    {{"verbose", 'v', "", "list the options in force, and where each came from"},
     kAll, "*_DEBUG", set_flag<&JobOptions::verbose>},
    {{"version", 'V', "", "print the Slurm release that is matched"}, kAll, "", set_flag<&JobOptions::version>},
    {{"help", 'h', "", "print this help"}, kAll, "", set_flag<&JobOptions::help>},
    {{"usage"}, kAll, "", set_flag<&JobOptions::help>},

    // These permit something, or tune machinery that Muster does without.
    {{"oversubscribe", 's'}, kAll, "", record},
    {{"wait-all-nodes", 0, "0|1"}, kSbatch | kSalloc},
    {{"delay-boot", 0, "MINUTES"}, kJobs},
    {{"msg-timeout", 0, "SECONDS"}, kSrun},
    {{"threads", 'T', "COUNT"}, kSrun},

    // Accounting and policy
    recorded({"licenses", 'L', "LIST"}, kJobs),
    recorded({"mcs-label", 0, "NAME"}, kJobs),
    recorded({"acctg-freq", 0, "LIST"}, kAll, "*_ACCTG_FREQ"),
    recorded({"profile", 0, "LIST"}, kAll, "*_PROFILE", "none"),
    recorded({"cluster-constraint", 0, "FEATURES"}, kJobs),

    // Placement
    recorded({"prefer", 0, "FEATURES"}, kJobs),
    recorded({"batch", 0, "FEATURES"}, kSbatch, "SBATCH_BATCH"),
    recorded({"contiguous"}, kJobs),
    recorded({"spread-job"}, kJobs, "*_SPREAD_JOB"),
    recorded({"switches", 0, "COUNT[@TIME]"}, kJobs, "*_REQ_SWITCH"),
    recorded({"segment", 0, "COUNT"}, kJobs, "SBATCH_SEGMENT_SIZE SALLOC_SEGMENT_SIZE SRUN_SEGMENT_SIZE"),
    recorded({"network", 0, "TYPE"}, kAll, "*_NETWORK"),
    recorded({"tmp", 0, "SIZE"}, kJobs, "", "0", record_size),
    recorded({"reboot"}, kJobs),
    recorded({"power", 0, "FLAGS"}, kJobs, "*_POWER"),

    // Sockets, cores and binding
    recorded({"hint", 0, "TYPE"}, kAll, "+SLURM_HINT SBATCH_HINT SALLOC_HINT",
             "nomultithread,multithread,compute_bound", record_hint),
    recorded({"sockets-per-node", 0, "COUNT"}, kAll, "", "1", record_sockets),
    recorded({"cores-per-socket", 0, "COUNT"}, kAll, "", "1"),
    recorded({"threads-per-core", 0, "COUNT"}, kAll, "*_THREADS_PER_CORE", "1"),
    recorded({"extra-node-info", 'B', "S[:C[:T]]"}, kAll),
    recorded({"ntasks-per-core", 0, "COUNT"}, kAll, "SLURM_NTASKS_PER_CORE", "1"),
    recorded({"ntasks-per-socket", 0, "COUNT"}, kAll, "SLURM_NTASKS_PER_SOCKET"),
    recorded({"core-spec", 'S', "COUNT"}, kJobs, "*_CORE_SPEC", "0"),
    recorded({"thread-spec", 0, "COUNT"}, kJobs, "*_THREAD_SPEC", "0"),
    recorded({"mem-bind", 0, "TYPE"}, kAll, "*_MEM_BIND", "none,no,quiet,q"),
    recorded({"tres-bind", 0, "LIST"}, kAll, "*_TRES_BIND"),
    recorded({"accel-bind", 0, "TYPE"}, kSrun),
    recorded({"gres-flags", 0, "LIST"}, kAll, "*_GRES_FLAGS", "disable-binding"),
    recorded({"cpu-freq", 0, "RANGE"}, kAll, "SLURM_CPU_FREQ_REQ"),
    recorded({"gpu-freq", 0, "RANGE"}, kAll, "*_GPU_FREQ"),

    // Launch
    recorded({"resv-ports", 0, "[COUNT]"}, kSrun, "SLURM_RESV_PORTS"),
    recorded({"x11", 0, "[NODES]"}, kSalloc | kSrun),
    recorded({"oom-kill-step", 0, "[0|1]"}, kAll),
    recorded({"stepmgr"}, kJobs),
    recorded({"slurmd-debug", 0, "LEVEL"}, kSrun),
    recorded({"container", 0, "FOLDER"}, kAll, "SBATCH_CONTAINER SALLOC_CONTAINER SRUN_CONTAINER"),
    recorded({"container-id", 0, "NAME"}, kAll),

    // A job that went on without these would do the wrong thing.
    refused({"bb", 0, "TEXT"}, kAll, kStageByScript),
    refused({"bbf", 0, "FILE"}, kAll, kStageByScript),
    refused({"bcast", 0, "[FILE]"}, kSrun, kUseSharedFolder),
    refused({"bcast-exclude", 0, "LIST"}, kSrun, kUseSharedFolder),
    refused({"compress", 0, "[TYPE]"}, kSrun, kUseSharedFolder),
    refused({"send-libs", 0, "[yes|no]"}, kSrun, kUseSharedFolder),
    refused({"het-group", 0, "LIST"}, kSrun, "ask for one job that holds every part, and run a step for each"),
    refused({"no-allocate", 'Z'}, kSrun, "let srun allocate, or join a job with --jobid and --overlap"),
});
// clang-format on

struct Spelling {
  std::string_view old;
  std::string_view option;
};

constexpr auto kOldSpellings = std::to_array<Spelling>({
    {"tasks", "ntasks"},
    {"tasks-per-node", "ntasks-per-node"},
    {"ntasks-per-tres", "ntasks-per-gpu"},
    {"cluster", "clusters"},
    {"cpu_bind", "cpu-bind"},
    {"workdir", "chdir"},
});

Takers takers_of(Submitter submitter) {
  if (submitter == Submitter::kSbatch) return kSbatch;
  return submitter == Submitter::kSalloc ? kSalloc : kSrun;
}

std::string_view prefix_of(Submitter submitter) {
  if (submitter == Submitter::kSbatch) return "SBATCH";
  return submitter == Submitter::kSalloc ? "SALLOC" : "SLURM";
}

}  // namespace

CommandOptions options_of(Submitter submitter) {
  CommandOptions taken;
  taken.rows.reserve(std::size(kOptions) + std::size(kOldSpellings));
  taken.flags.reserve(taken.rows.capacity());
  for (const JobOption& option : kOptions) {
    if ((option.takers & takers_of(submitter)) == 0) continue;
    taken.rows.push_back(&option);
    taken.flags.push_back(option.flag);
    for (const Spelling& spelling : kOldSpellings) {
      if (spelling.option != option.flag.name) continue;
      taken.rows.push_back(&option);
      taken.flags.push_back({.name = spelling.old, .value = option.flag.value});
    }
  }
  return taken;
}

std::vector<std::string> variables_of(const JobOption& option, Submitter submitter) {
  std::vector<std::string> names;
  for (const std::string_view entry : split(option.variables, ' ')) {
    if (entry.starts_with('*')) {
      names.push_back(std::string(prefix_of(submitter)).append(entry.substr(1)));
    } else if (entry.starts_with('+')) {
      names.emplace_back(entry.substr(1));
    } else if (entry.starts_with(prefix_of(submitter)) ||
               (submitter == Submitter::kSrun && entry.starts_with("SRUN"))) {
      names.emplace_back(entry);
    }
  }
  return names;
}

}  // namespace muster::cli
