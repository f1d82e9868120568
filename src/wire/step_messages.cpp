#include "wire/step_messages.h"

#include "base/codec.h"
#include "wire/frame_stream.h"

namespace muster::wire {

std::string encode(const FromSrun& message) { return codec::encode(message); }
std::string encode(const ToSrun& message) { return codec::encode(message); }
Result<FromSrun> decode_from_srun(std::string_view bytes) { return codec::decode<FromSrun>(bytes); }
Result<ToSrun> decode_to_srun(std::string_view bytes) { return codec::decode<ToSrun>(bytes); }

void turn_away(Fd connection, const Error& why) {
  FrameStream stream(std::move(connection));
  stream.queue(encode(ToSrun(why)));
  (void)stream.write_some();
}

Error step_has_ended() { return {.code = Errc::kEnded, .cause = "Job/step already completing or completed"}; }

}  // namespace muster::wire
