#pragma once

#include "cli/common/command.h"

// The commands that need OpenSSL, hwloc or SQLite. `muster` hands them to muster-admin, and so starts without those.
namespace muster::admin {

int init(cli::Arguments arguments);
int join_cluster(cli::Arguments arguments);
int list_devices(cli::Arguments arguments);
int doctor(cli::Arguments arguments);
int import_settings(cli::Arguments arguments);
int backup(cli::Arguments arguments);
int restore(cli::Arguments arguments);
int simulate(cli::Arguments arguments);
int sshd(cli::Arguments arguments);
int store_command(cli::Arguments arguments);
int manage_pilots(cli::Arguments arguments);
int tokens(cli::Arguments arguments);

}  // namespace muster::admin
