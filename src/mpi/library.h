#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include "base/result.h"

namespace muster::mpi {

// libpmix is loaded when it is needed, so that a host without it still runs everything but MPI.
struct Library {
  decltype(&PMIx_server_init) init{};
  decltype(&PMIx_server_register_nspace) register_world{};
  decltype(&PMIx_server_register_client) register_client{};
  decltype(&PMIx_server_setup_fork) client_environment{};
  decltype(&PMIx_server_dmodex_request) fetch_published{};
  decltype(&PMIx_generate_regex) encode_hosts{};
  decltype(&PMIx_generate_ppn) encode_ranks{};
  decltype(&PMIx_Info_load) load_info{};
  decltype(&PMIx_Error_string) error_text{};

  [[nodiscard]] static Result<Library> load();

  [[nodiscard]] Result<> check(pmix_status_t status, std::string_view doing) const;
};

}  // namespace muster::mpi
