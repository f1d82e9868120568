#include "mpi/server.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "launch/descriptors.h"
#include "mpi/world.h"
#include "wire/frame_stream.h"

namespace muster::mpi {
namespace {

using wire::MpiMessage;
using Kind = MpiMessage::Kind;

// The library's call that waits for an answer from other hosts.
struct Waiter {
  pmix_modex_cbfunc_t resume{};
  void* context{};
};

// The library calls in from a thread of its own, while the main one reads the socket.
class Relay {
 public:
  explicit Relay(Fd socket) : writer_(std::move(socket)) {}

  void write(std::string_view bytes) {
    const std::scoped_lock lock(mutex_);
    writer_.queue(bytes);
    (void)writer_.flush(std::nullopt);  // The reader learns of a supervisor that has gone.
  }

  void ask(const MpiMessage& question, Kind answer, Waiter waiter) {
    {
      const std::scoped_lock lock(waiters_mutex_);
      waiters_[{answer, question.ranks}].push_back(waiter);
    }
    write(wire::encode_bare(question));
  }

  void answer(MpiMessage message) {
    std::unique_lock lock(waiters_mutex_);
    std::deque<Waiter>& waiting = waiters_[{message.kind, message.ranks}];
    if (waiting.empty()) return;
    const Waiter waiter = waiting.front();
    waiting.pop_front();
    lock.unlock();
    std::string* data = std::make_unique<std::string>(std::move(message.data)).release();
    waiter.resume(
        message.status, data->data(), data->size(), waiter.context,
        [](void* done) { std::unique_ptr<std::string>(static_cast<std::string*>(done)).reset(); }, data);
  }

 private:
  std::mutex mutex_;
  wire::FrameStream writer_;
  std::mutex waiters_mutex_;
  std::map<std::pair<Kind, std::vector<std::uint32_t>>, std::deque<Waiter>> waiters_;
};

// The library's callbacks carry no context. It is never destroyed, since the library's thread outlives main().
Relay*& relay() {
  static Relay* only = nullptr;
  return only;
}

pmix_status_t on_connected(const pmix_proc_t* /*task*/, void* /*object*/, pmix_op_cbfunc_t /*done*/,
                           void* /*context*/) {
  static bool told = false;
  if (!std::exchange(told, true)) relay()->write(wire::encode_bare({.kind = Kind::kJoined}));
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t on_finalized(const pmix_proc_t* task, void* /*object*/, pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  relay()->write(wire::encode_bare({.kind = Kind::kLeft, .ranks = {task->rank}}));
  return PMIX_OPERATION_SUCCEEDED;
}

// It is never answered: the task waits until srun ends the step.
pmix_status_t on_abort(const pmix_proc_t* task, void* /*object*/, int status, const char* /*message*/,
                       pmix_proc_t* /*targets*/, std::size_t /*count*/, pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  relay()->write(wire::encode_bare({.kind = Kind::kAborted, .ranks = {task->rank}, .status = status}));
  return PMIX_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the library's signature.
pmix_status_t on_fence(const pmix_proc_t* tasks, std::size_t count, const pmix_info_t* /*options*/,
                       std::size_t /*option_count*/, char* data, std::size_t size, pmix_modex_cbfunc_t resume,
                       void* context) {
  MpiMessage fence{.kind = Kind::kFence, .data = std::string(std::string_view(data, size))};
  for (const pmix_proc_t& task : std::span(tasks, count)) fence.ranks.push_back(task.rank);
  if (std::ranges::count(fence.ranks, PMIX_RANK_WILDCARD) > 0) fence.ranks.clear();
  std::ranges::sort(fence.ranks);
  relay()->ask(fence, Kind::kFence, {.resume = resume, .context = context});
  return PMIX_SUCCESS;
}

pmix_status_t on_wanted(const pmix_proc_t* task, const pmix_info_t* /*options*/, std::size_t /*option_count*/,
                        pmix_modex_cbfunc_t resume, void* context) {
  if (task->rank >= PMIX_RANK_VALID) return PMIX_ERR_NOT_FOUND;
  relay()->ask({.kind = Kind::kWanted, .ranks = {task->rank}}, Kind::kPublished,
               {.resume = resume, .context = context});
  return PMIX_SUCCESS;
}

// With this there, the library itself removes the files that tasks ask it to.
pmix_status_t on_job_control(const pmix_proc_t* /*asker*/, const pmix_proc_t* /*targets*/, std::size_t /*count*/,
                             const pmix_info_t* /*orders*/, std::size_t /*order_count*/, pmix_info_cbfunc_t /*done*/,
                             void* /*context*/) {
  return PMIX_ERR_NOT_SUPPORTED;
}

void send_published(pmix_status_t status, char* data, std::size_t size,
                    void* context) {  // NOLINT(*-non-const-parameter)
  const std::unique_ptr<MpiMessage> answer(static_cast<MpiMessage*>(context));
  answer->kind = Kind::kPublished;
  answer->status = status;
  answer->data = std::string_view(data, size);
  relay()->write(wire::encode_bare(*answer));
}

void publish(const Library& library, const wire::MpiWorld& world, MpiMessage wanted) {
  const pmix_proc_t task = process_of(world, wanted.ranks.at(0));
  MpiMessage* context = std::make_unique<MpiMessage>(std::move(wanted)).release();
  const pmix_status_t status = library.fetch_published(&task, send_published, context);
  if (status != PMIX_SUCCESS) send_published(status, nullptr, 0, context);
}

}  // namespace

Result<> serve(Fd supervisor) {
  relay() = std::make_unique<Relay>(launch::duplicate(supervisor.get())).release();
  wire::FrameStream reader(std::move(supervisor));
  MUSTER_ASSIGN(const std::string_view first, reader.receive(std::nullopt));
  MUSTER_ASSIGN(const wire::MpiWorld world, wire::decode_mpi_world(first));

  static pmix_server_module_t callbacks{.client_connected = on_connected,
                                        .client_finalized = on_finalized,
                                        .abort = on_abort,
                                        .fence_nb = on_fence,
                                        .direct_modex = on_wanted,
                                        .job_control = on_job_control};
  const Result<Library> library = Library::load();
  const Result<wire::MpiReady> ready =
      library ? open_world(*library, callbacks, world) : std::unexpected(library.error());
  relay()->write(wire::encode(ready ? *ready : wire::MpiReady{.problem = describe(ready.error())}));
  if (!ready) return std::unexpected(ready.error());

  while (const Result<std::string_view> bytes = reader.receive(std::nullopt)) {
    MUSTER_ASSIGN(MpiMessage message, wire::decode_mpi_message(*bytes));
    if (message.kind == Kind::kWanted) {
      publish(*library, world, std::move(message));
    } else {
      relay()->answer(std::move(message));
    }
  }
  return {};
}

}  // namespace muster::mpi
