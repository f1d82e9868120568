#pragma once

#include "cli/common/command.h"

// Two commands that the portal's worker runs, since a submission depends on the folder and variables of a whole
// process. They are not for people, and `muster --help` leaves them out.
namespace muster::cli {

// Prints the variables that a login shell would have, each ended by a NUL. If the shell fails, it warns and prints its
// own.
int print_login_environment(Arguments arguments);

// Takes sbatch's arguments, and prints an encoded wire::Request with the Submit. If they are refused it exits 1, and
// prints a wire::Reply with the Error. Remarks go to standard error.
int print_batch_request(Arguments arguments);

}  // namespace muster::cli
