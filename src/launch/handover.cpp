#include "launch/handover.h"

#include "launch/descriptors.h"

namespace muster::launch {

// A message carries one descriptor, so it takes two.
bool hand_over(wire::FrameStream& supervisor, const Handover& attempt) {
  Fd record = duplicate(attempt.record.get());
  Fd listener = duplicate(attempt.listener.get());
  if (!record || !listener) return false;
  supervisor.queue(attempt.title, std::move(record));
  supervisor.queue("", std::move(listener));
  return supervisor.write_some() && supervisor.unsent_bytes() == 0;
}

Result<Handover> await_handover(wire::FrameStream& agent) {
  Handover attempt;
  agent.accept_descriptors();
  MUSTER_ASSIGN(attempt.title, agent.receive(std::nullopt));
  attempt.record = agent.take_descriptor();
  MUSTER_TRY(agent.receive(std::nullopt));
  attempt.listener = agent.take_descriptor();
  if (!attempt.record || !attempt.listener) return fail(Errc::kSystem, "the attempt came without its files");
  return attempt;
}

}  // namespace muster::launch
