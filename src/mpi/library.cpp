#include "mpi/library.h"

#include <dlfcn.h>

#include <fmt/core.h>

namespace muster::mpi {

Result<Library> Library::load() {
  constexpr const char* kRemedy = "an admin can install PMIx 4 or later on the host: libpmix2 on Debian";
  // Global, for its plugins.
  void* handle = ::dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL);
  if (handle == nullptr) return fail(Errc::kNotFound, ::dlerror(), kRemedy);
  const auto find = [&]<class Function>(Function& function, const char* name) -> Result<> {
    function = reinterpret_cast<Function>(::dlsym(handle, name));
    if (function == nullptr) return fail(Errc::kNotFound, fmt::format("libpmix has no {}", name), kRemedy);
    return {};
  };
  Library library;
  MUSTER_TRY(find(library.init, "PMIx_server_init"));
  MUSTER_TRY(find(library.register_world, "PMIx_server_register_nspace"));
  MUSTER_TRY(find(library.register_client, "PMIx_server_register_client"));
  MUSTER_TRY(find(library.client_environment, "PMIx_server_setup_fork"));
  MUSTER_TRY(find(library.fetch_published, "PMIx_server_dmodex_request"));
  MUSTER_TRY(find(library.encode_hosts, "PMIx_generate_regex"));
  MUSTER_TRY(find(library.encode_ranks, "PMIx_generate_ppn"));
  MUSTER_TRY(find(library.load_info, "PMIx_Info_load"));
  MUSTER_TRY(find(library.error_text, "PMIx_Error_string"));
  return library;
}

Result<> Library::check(pmix_status_t status, std::string_view doing) const {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
  return fail(Errc::kSystem, fmt::format("libpmix cannot {}: {}", doing, error_text(status)),
              "check the job's PMIX_MCA_* variables, and that the host's loopback interface is up");
}

}  // namespace muster::mpi
