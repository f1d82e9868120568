#include "supervisor/batch_script.h"

#include <csignal>

#include "model/file_pattern.h"
#include "model/training_environment.h"
#include "supervisor/container.h"
#include "supervisor/task_streams.h"

namespace muster::supervisor {

void wrap_in_recipe(launch::ProcessSpec& spec, const JobContext& context, const std::string& recipe) {
  spec.environment.set("MUSTER_RECIPE_TEXT", recipe);
  spec.command.insert(spec.command.begin(), {context.assignment.tools_folder + "/muster-module", "job-run", "--"});
}

Result<BatchScript> BatchScript::start(JobContext& context) {
  const Job& job = context.job();
  const Payload& payload = *context.assignment.launch.payload;
  launch::ProcessSpec spec = context.process_spec(payload.inheritance);
  set_batch_variables(spec.environment, job, context.assignment.launch.cluster);
  set_training_variables(spec.environment, job, context.ports.first());
  spec.command = payload.arguments;
  spec.command.insert(spec.command.begin(), context.assignment.script_path);
  spec.work_dir = job.spec->work_dir;
  const StreamPaths paths = batch_stream_paths(job, context.identity.account.name);
  spec.streams = {{{.path = paths.input}, {.path = paths.output}, {.path = paths.error}}};
  spec.append = appends(job, job.spec->streams.open_mode);
  const Reach reach = context.reach();
  reach.set_variables(spec.environment, reach.hides_others(job.spec->recorded));
  if (!payload.recipe.empty()) wrap_in_recipe(spec, context, payload.recipe);
  wrap_in_container(spec, context, job.spec->recorded, reach.devices());
  launch::ProcessSet& set = context.script_processes ? *context.script_processes : context.processes;
  MUSTER_ASSIGN(launch::Process process, launch::Process::start(std::move(spec), context.identity, set));
  return BatchScript(context, std::move(process));
}

void BatchScript::signal(int signal) const {
  if (running_) ::kill(process_.pid(), signal);
}

void BatchScript::announce(const std::string& notice) {
  if (notice.empty()) return;
  if (const int file = process_.file(STDERR_FILENO); file >= 0) {
    write_to_user_file(file, notice);
  } else {
    unwritten_notice_ += notice;
  }
}

bool BatchScript::take_exit(const ChildExit& child, AttemptEnded& end) {
  if (!running_ || child.pid != process_.pid()) return false;
  running_ = false;
  announce(std::exchange(unwritten_notice_, ""));
  end.exit = child.status;
  end.problem = process_.problem();
  if (!end.problem.empty()) end.fate = host_at_fault() ? AttemptFate::kLost : AttemptFate::kLaunchFailed;
  if (context_.script_processes) {
    const launch::MemoryUse use = context_.script_processes->memory_use();
    end.usage.peak_total_memory_kib = use.peak_kib;
    end.out_of_memory = use.kills > 0;
    announce(context_.memory_notice(StepId::kBatch, use));
  }
  return true;
}

}  // namespace muster::supervisor
