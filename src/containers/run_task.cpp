#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "containers/container.h"
#include "containers/images.h"
#include "containers/task.h"
#include "launch/own_environment.h"
#include "launch/user_programs.h"

namespace muster::containers {
namespace {

std::string variable(const char* name) { return std::string(environment_value(name).value_or("")); }

bool starts_with_any(std::string_view text, std::string_view beginnings) {
  return std::ranges::any_of(split(beginnings, ' '), [&](std::string_view start) { return text.starts_with(start); });
}

// The image's variables override the host's, but for those that describe the job and those of --container-env.
Environment environment_inside(const Blueprint& blueprint, const Container& container) {
  constexpr std::string_view kRuntimes =
      "HOSTNAME= TERM= OLDPWD= SHLVL= _= PS1= PROMPT_COMMAND= container= APPTAINER_ SINGULARITY_";
  constexpr std::string_view kJobs =
      "SLURM_ SLURMD_ MUSTER_ IPUOF_ NCCL_IB_HCA= UCX_NET_DEVICES= CUDA_DEVICE_ORDER= "
      "CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=";
  const Environment host = launch::own_environment();
  Environment inside = host;
  for (const char* name : {"LANG", "LANGUAGE", "LC_ALL"}) inside.unset(name);  // The image may lack the locale.
  if (!is_folder(variable("TMPDIR"))) inside.set("TMPDIR", "/tmp");
  for (const std::string& entry : container.variables()) {
    if (!starts_with_any(entry, kRuntimes)) inside.merge({&entry, 1});
  }
  for (const std::string& entry : host.entries()) {
    const bool kept = std::ranges::count(blueprint.request.kept_variables, cut(entry, '=').first) != 0;
    if (kept || starts_with_any(entry, kJobs)) inside.merge({&entry, 1});
  }
  inside.set(kNvidiaHookVariable, kNoNvidiaHook);
  if (inside.get("PYTORCH_VERSION") && host.get("SLURM_STEP_ID")) {  // As pyxis does for NVIDIA's images.
    inside.set("RANK", variable("SLURM_PROCID"));
    inside.set("LOCAL_RANK", variable("SLURM_LOCALID"));
  }
  inside.set("PWD", current_folder().value_or("/"));
  return inside;
}

// One task's way from its options to its command.
class TaskRun {
 public:
  TaskRun(const Task& task, Request request, Cache cache) : task_(task), cache_(std::move(cache)) {
    std::string devices;
    for (const DeviceInfo& device : task.devices) devices += device.id + ",";
    const std::string job = join(std::array{variable("MUSTER_HOME"), variable("SLURMD_NODENAME"),
                                            variable("SLURM_JOB_ID"), variable("SLURM_RESTART_COUNT")},
                                 " ");
    step_ = key_of({"step", job, variable("SLURM_STEP_ID"), devices});
    tasks_ = key_of({"tasks", job, variable("SLURM_STEP_ID"), devices});
    name_ = key_of({"name", request.name});
    name_in_job_ = key_of({"name", request.name, job});
    name_with_devices_ = key_of({"name", request.name, job, devices});

    blueprint_.account = find_account(::geteuid()).value_or(Account{::geteuid(), 0, user_name(::geteuid()), "/", ""});
    blueprint_.account.gid = ::getegid();
    blueprint_.script = task.script;
    if (const char* terminal = ::ttyname(STDIN_FILENO)) blueprint_.terminal = terminal;
    blueprint_.stage = cache_.stage();
    blueprint_.spare = cache_.work(step_);
    if (!request.save.empty()) blueprint_.own_root = cache_.work(step_, "-root");
    if (!request.name.empty()) blueprint_.own_root = cache_.container(request.name);
    blueprint_.request = std::move(request);
  }

  Result<int> run() { return request().save.empty() ? become_command() : run_and_save(); }

 private:
  [[nodiscard]] const Request& request() const { return blueprint_.request; }

  Result<int> become_command() {
    const bool named = !request().name.empty();
    MUSTER_TRY(cache_.lock(step_));
    const std::optional<pid_t> keeper = cache_.other_user(step_);
    if (named && !keeper) MUSTER_TRY(cache_.lock(name_));
    MUSTER_ASSIGN(const Container container, keeper ? join_keeper(*keeper) : enter_first());
    cache_.unlock(name_);
    cache_.unlock(step_);

    if (!request().work_dir.empty() && ::chdir(request().work_dir.c_str()) != 0) {
      return fail_errno(fmt::format("cannot enter {} in the container", in_quotes(request().work_dir)),
                        "give --container-workdir a folder of the image or of --container-mounts");
    }
    if (::geteuid() == 0) MUSTER_TRY(pretend_to_be_root());
    rlimit files{};  // execute() would lower this one otherwise.
    ::getrlimit(RLIMIT_NOFILE, &files);
    const std::array limits{ResourceLimit{.resource = RLIMIT_NOFILE, .soft = files.rlim_cur}};
    const int failure = launch::execute(task_.command, environment_inside(blueprint_, container), limits);
    say(fmt::format("error: {} (in the container)", launch::explain_exec_failure(task_.command.front(), failure)));
    return failure;
  }

  [[nodiscard]] Result<Container> join_keeper(pid_t keeper) const {
    MUSTER_ASSIGN(Container container, Container::of_keeper(keeper, request()));
    MUSTER_TRY(container.join());
    return container;
  }

  // For the step's first task on this host.
  Result<Container> enter_first() {
    keys_ = {step_};
    std::optional<pid_t> running;
    if (!request().name.empty()) {
      keys_.push_back(name_in_job_);
      if (request().reuse == Reuse::kAuto) running = cache_.other_user(name_with_devices_);
      if (request().reuse == Reuse::kExec) running = cache_.other_user(name_in_job_);
      if (request().reuse != Reuse::kExec) keys_.push_back(name_with_devices_);
    }
    if (!running && request().reuse == Reuse::kExec) {
      return fail(Errc::kNotFound,
                  fmt::format("the container {} is not running in this job", in_quotes(request().name)),
                  "leave :exec out of --container-name");
    }
    if (running && !request().mounts.empty())
      say("warning: the container is running, and keeps the mounts that it has");
    MUSTER_ASSIGN(Container container, running ? join_keeper(*running) : make_and_join());
    MUSTER_TRY(container.start_keeper(cache_, keys_));
    return container;
  }

  Result<Container> make_and_join() {
    MUSTER_ASSIGN(const std::unique_ptr<Runtime> runtime, choose_runtime(task_.runtime, request().image));
    cache_.sweep();
    MUSTER_TRY(provide_files(*runtime));
    blueprint_.devices = access_to(task_.devices);
    for (const std::string& warning : blueprint_.devices.warnings) say("warning: " + warning);
    if (!blueprint_.devices.without_driver.empty()) {
      say("warning: no CDI spec describes this host's NVIDIA GPUs, so the container lacks their driver's libraries; "
          "an admin can run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`");
    }
    MUSTER_ASSIGN(Container container, Container::make(blueprint_, *runtime));
    MUSTER_TRY(container.join());
    MUSTER_TRY(finish_container(blueprint_));
    return container;
  }

  Result<> provide_files(const Runtime& runtime) {
    const std::string& own = blueprint_.own_root;
    if (!request().name.empty() && is_folder(own)) {
      if (request().reuse != Reuse::kCreate) return {};
      return fail(Errc::kBadValue, fmt::format("the container {} exists already", in_quotes(request().name)),
                  fmt::format("leave :create out of --container-name, or remove {}", own));
    }
    if (!request().image) {
      return fail(Errc::kNotFound, fmt::format("this host has no container named {}", in_quotes(request().name)),
                  "give --container-image to make it");
    }
    MUSTER_ASSIGN(const UnpackedImage image, obtain_image(*request().image, runtime, cache_));
    blueprint_.image_root = image.root;
    if (image.key) keys_.push_back(*image.key);
    if (own.empty()) return {};
    return in_private_namespaces([&]() -> Result<> {
      const std::string draft = cache_.work(step_, "-draft");
      for (const std::string& stale : {draft, own}) MUSTER_TRY(remove_tree(stale));
      MUSTER_TRY(copy_tree(image.root, draft));
      return rename_path(draft, own);
    });
  }

  // This process stays outside, as the command's parent. A step's signals reach the command by themselves, but one
  // for a batch script may come here alone.
  Result<int> run_and_save() {
    if (!launch::find_program("mksquashfs")) {
      return fail(Errc::kNotFound, "--container-save needs mksquashfs", "ask an admin to install squashfs-tools");
    }
    if (::access(parent_of(request().save).c_str(), W_OK) != 0)
      return fail_errno("cannot write " + in_quotes(request().save));
    MUSTER_TRY(cache_.use(tasks_));
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, &before);
    const pid_t child = ::fork();
    if (child < 0) return fail_errno("cannot start a process");
    if (child == 0) {
      ::sigprocmask(SIG_SETMASK, &before, nullptr);
      return become_command();
    }
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
      const int signal = ::sigwaitinfo(&all, nullptr);
      if (signal > 0 && signal != SIGCHLD && !task_.script.empty()) ::kill(child, signal);
    }
    MUSTER_TRY(save_if_last());
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    sigdelset(&all, WTERMSIG(status));
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    (void)::raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
  }

  [[nodiscard]] Result<> save_if_last() const {
    MUSTER_TRY(cache_.lock(step_));
    cache_.stop_using(tasks_);
    if (cache_.other_user(tasks_) || !cache_.other_user(step_)) return {};  // Without a keeper, it never started.
    const std::string& path = request().save;
    const std::string draft = fmt::format("{}.{}.part", path, variable("SLURMD_NODENAME"));
    const Result<> saved = in_private_namespaces([&]() -> Result<> {
      MUSTER_TRY(
          containers::run({{"mksquashfs", blueprint_.own_root, draft, "-noappend", "-all-root", "-no-progress"}}));
      MUSTER_TRY(rename_path(draft, path));
      return request().name.empty() ? remove_tree(blueprint_.own_root) : Result<>();
    });
    ::unlink(draft.c_str());
    if (!saved) return fail_within("cannot save the container to " + in_quotes(path), saved.error());
    say("saved the container to " + path);
    return {};
  }

  const Task& task_;
  Cache cache_;
  Blueprint blueprint_;
  Key step_{};   // Its tasks on this host share a container.
  Key tasks_{};  // Those that have yet to end.
  Key name_{};
  Key name_in_job_{};
  Key name_with_devices_{};
  std::vector<Key> keys_;  // For the keeper.
};

}  // namespace

Result<int> run_task(const Task& task) {
  MUSTER_ASSIGN(Request request, read_request(task.options, current_folder().value_or("/")));
  MUSTER_ASSIGN(Cache cache, Cache::open());
  return TaskRun(task, std::move(request), std::move(cache)).run();
}

}  // namespace muster::containers
