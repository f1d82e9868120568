#pragma once

#include <libpq-fe.h>

#include "base/result.h"

namespace muster::store::postgres {

// libpq is loaded when it is needed, so that a cluster on SQLite neither needs it nor pays for it.
struct Library {
  decltype(&PQconnectdbParams) connect{};
  decltype(&PQpingParams) ping{};
  decltype(&PQfinish) close{};
  decltype(&PQstatus) status{};
  decltype(&PQerrorMessage) last_error{};
  decltype(&PQserverVersion) server_version{};
  decltype(&PQsocket) socket{};
  decltype(&PQsetNoticeProcessor) set_notice_handler{};
  decltype(&PQsetnonblocking) set_nonblocking{};
  decltype(&PQenterPipelineMode) enter_pipeline{};
  decltype(&PQsendPrepare) send_prepare{};
  decltype(&PQsendQueryPrepared) send_prepared{};
  decltype(&PQpipelineSync) send_sync{};
  decltype(&PQflush) flush{};
  decltype(&PQconsumeInput) consume_input{};
  decltype(&PQisBusy) is_busy{};
  decltype(&PQgetResult) next_result{};
  decltype(&PQresultStatus) result_status{};
  decltype(&PQresultErrorField) error_field{};
  decltype(&PQresultMemorySize) result_bytes{};
  decltype(&PQntuples) row_count{};
  decltype(&PQftype) column_type{};
  decltype(&PQgetisnull) is_null{};
  decltype(&PQgetvalue) data{};
  decltype(&PQgetlength) length{};
  decltype(&PQclear) free_result{};

  // The same one each time.
  [[nodiscard]] static const Result<Library>& load();
};

}  // namespace muster::store::postgres
