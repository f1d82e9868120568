// A job's output, by way of `muster logs`.

#include <unistd.h>

#include <array>
#include <cerrno>
#include <limits>

#include <fmt/core.h>

#include "base/text.h"
#include "web/api/job_records.h"
#include "web/api/programs.h"

namespace muster::web::api {
namespace {

// The file's mode is not enough: a job's output is often readable by all, and its owner does not expect it on the web.
Result<> check_may_read_log(Call& call, const Job& job) {
  if (job.uid == call.uid()) return {};
  MUSTER_ASSIGN(const bool admin, call.is_by_admin());
  if (admin) return {};
  return fail(Errc::kDenied, fmt::format("job {} is {}'s", job.submission(), user_name(job.uid)),
              "only its owner and admins may read its output");
}

Result<Command> logs_command(const Call& call, const JobRef& ref, bool follow) {
  const std::string stream = call.text("stream");
  if (!stream.empty() && stream != "output" && stream != "error")
    return fail(Errc::kBadValue, "stream cannot be " + in_quotes(stream), "write output or error");
  Command command{.words = {"muster", "logs", stream == "error" ? "--stderr" : "--stdout", format_job_ref(ref)}};
  MUSTER_ASSIGN(const auto lines, call.number("lines", 0, std::numeric_limits<std::uint32_t>::max()));
  if (lines) command.words.push_back(fmt::format("--lines={}", *lines));
  if (follow) command.words.emplace_back("--follow");
  return command;
}

// Empty at the end.
Result<std::string_view> next_piece(Exchange& exchange, int source, std::span<char> room) {
  while (true) {
    MUSTER_ASSIGN(const bool ready, exchange.wait(source, kStallPatience));
    if (!ready) continue;
    const ssize_t count = ::read(source, room.data(), room.size());
    if (count >= 0 || errno == ECONNRESET) return std::string_view(room.data(), std::max<ssize_t>(count, 0));
    if (errno != EAGAIN && errno != EINTR) return fail_errno("cannot read the job's output");
  }
}

Result<> send_log(Call& call) {
  MUSTER_ASSIGN(const JobRef ref, call.job());
  MUSTER_ASSIGN(const bool wants_more, call.flag("follow"));
  MUSTER_ASSIGN(const JobRecords records, find_records(call, ref));
  const Job& job = records.first.job;
  MUSTER_TRY(check_may_read_log(call, job));
  call.hang_up();

  const bool has_files = job.spec->kind == JobKind::kBatch;
  const bool follow = wants_more && has_files && !has_ended(job.state);
  MUSTER_ASSIGN(const Command command, logs_command(call, ref, follow));
  MUSTER_ASSIGN(Child child, Child::start(command));
  const Fd source = child.take_channel();
  const auto has_failed = [&] { return child.wait(kCommandPatience) != 0; };

  // Where there is nothing to wait for, a missing file can still be told by the status.
  Exchange& exchange = call.exchange();
  std::vector<char> room(std::size_t{64} * 1024);
  std::string_view piece;
  if (!follow) {
    MUSTER_ASSIGN(piece, next_piece(exchange, source.get(), room));
    if (piece.empty() && has_failed())
      return failure_in(child.complaint(), has_files && job.start_time ? Errc::kNotFound : Errc::kWrongState);
  }
  MUSTER_TRY(exchange.begin(200, {{{"Content-Type", "text/plain; charset=utf-8"}, {"X-Accel-Buffering", "no"}}}));
  if (exchange.connection().omits_body()) return {};
  do {
    if (!piece.empty()) MUSTER_TRY(exchange.write(piece));
    MUSTER_ASSIGN(piece, next_piece(exchange, source.get(), room));
  } while (!piece.empty());
  if (!has_failed()) return {};
  return exchange.write(fmt::format("muster: {}\n", describe(failure_in(child.complaint(), Errc::kSystem).error())));
}

constexpr auto kLogRoutes = std::to_array<Route>({{"GET", "/jobs/{id}/log", send_log, "stream,lines,follow"}});

}  // namespace

std::span<const Route> log_routes() { return kLogRoutes; }

}  // namespace muster::web::api
