#include "store/postgres/library.h"

#include <dlfcn.h>

#include <fmt/core.h>

namespace muster::store::postgres {
namespace {

Result<Library> load_libpq() {
  constexpr const char* kRemedy = "a store on PostgreSQL needs libpq 14 or later on this host: libpq5 on Debian";
  void* handle = ::dlopen("libpq.so.5", RTLD_LAZY);
  if (handle == nullptr) return fail(Errc::kSystem, ::dlerror(), kRemedy);
  const auto find = [&]<class Function>(Function& function, const char* name) -> Result<> {
    function = reinterpret_cast<Function>(::dlsym(handle, name));
    if (function == nullptr) return fail(Errc::kSystem, fmt::format("libpq has no {}", name), kRemedy);
    return {};
  };
  Library library;
  MUSTER_TRY(find(library.connect, "PQconnectdbParams"));
  MUSTER_TRY(find(library.ping, "PQpingParams"));
  MUSTER_TRY(find(library.close, "PQfinish"));
  MUSTER_TRY(find(library.status, "PQstatus"));
  MUSTER_TRY(find(library.last_error, "PQerrorMessage"));
  MUSTER_TRY(find(library.server_version, "PQserverVersion"));
  MUSTER_TRY(find(library.socket, "PQsocket"));
  MUSTER_TRY(find(library.set_notice_handler, "PQsetNoticeProcessor"));
  MUSTER_TRY(find(library.set_nonblocking, "PQsetnonblocking"));
  MUSTER_TRY(find(library.enter_pipeline, "PQenterPipelineMode"));
  MUSTER_TRY(find(library.send_prepare, "PQsendPrepare"));
  MUSTER_TRY(find(library.send_prepared, "PQsendQueryPrepared"));
  MUSTER_TRY(find(library.send_sync, "PQpipelineSync"));
  MUSTER_TRY(find(library.flush, "PQflush"));
  MUSTER_TRY(find(library.consume_input, "PQconsumeInput"));
  MUSTER_TRY(find(library.is_busy, "PQisBusy"));
  MUSTER_TRY(find(library.next_result, "PQgetResult"));
  MUSTER_TRY(find(library.result_status, "PQresultStatus"));
  MUSTER_TRY(find(library.error_field, "PQresultErrorField"));
  MUSTER_TRY(find(library.result_bytes, "PQresultMemorySize"));
  MUSTER_TRY(find(library.row_count, "PQntuples"));
  MUSTER_TRY(find(library.column_type, "PQftype"));
  MUSTER_TRY(find(library.is_null, "PQgetisnull"));
  MUSTER_TRY(find(library.data, "PQgetvalue"));
  MUSTER_TRY(find(library.length, "PQgetlength"));
  MUSTER_TRY(find(library.free_result, "PQclear"));
  return library;
}

}  // namespace

const Result<Library>& Library::load() {
  static const Result<Library> library = load_libpq();
  return library;
}

}  // namespace muster::store::postgres
