#pragma once

#include "cli/common/command.h"

// The entry point of each command. Each returns its exit status.
namespace muster::cli {

int sbatch(Arguments arguments);
int srun(Arguments arguments);
int salloc(Arguments arguments);
int scancel(Arguments arguments);
int scontrol(Arguments arguments);
int squeue(Arguments arguments);
int sinfo(Arguments arguments);
int sacct(Arguments arguments);
int sattach(Arguments arguments);
int sstat(Arguments arguments);
int sacctmgr(Arguments arguments);
int sshare(Arguments arguments);
int sprio(Arguments arguments);

int why(Arguments arguments);
int wait_for_jobs(Arguments arguments);
int logs(Arguments arguments);
int resize(Arguments arguments);
int quota(Arguments arguments);
int account_access(Arguments arguments);
int usage_report(Arguments arguments);

int ssh(Arguments arguments);
int ssh_config(Arguments arguments);
int keys(Arguments arguments);
int dev(Arguments arguments);
int forward(Arguments arguments);

int top(Arguments arguments);
int gpus(Arguments arguments);
int report_job(Arguments arguments);

int up(Arguments arguments);
int down(Arguments arguments);
int status(Arguments arguments);
int config(Arguments arguments);
int reload(Arguments arguments);
int invite(Arguments arguments);
int hosts(Arguments arguments);
int audit(Arguments arguments);
int notices(Arguments arguments);

}  // namespace muster::cli
