#pragma once

#include "mpi/library.h"
#include "wire/mpi_messages.h"

namespace muster::mpi {

[[nodiscard]] pmix_proc_t process_of(const wire::MpiWorld& world, std::uint32_t rank);

// Starts the library's server, tells it of the step, and returns what each of this host's tasks needs to find it.
[[nodiscard]] Result<wire::MpiReady> open_world(const Library& library, pmix_server_module_t& callbacks,
                                                const wire::MpiWorld& world);

}  // namespace muster::mpi
