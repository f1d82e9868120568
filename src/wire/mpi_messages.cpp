#include "wire/mpi_messages.h"

#include "base/codec.h"

namespace muster::wire {

std::string encode(const MpiWorld& world) { return codec::encode(world); }
std::string encode(const MpiReady& ready) { return codec::encode(ready); }
std::string encode_bare(const MpiMessage& message) { return codec::encode(message); }
Result<MpiWorld> decode_mpi_world(std::string_view bytes) { return codec::decode<MpiWorld>(bytes); }
Result<MpiReady> decode_mpi_ready(std::string_view bytes) { return codec::decode<MpiReady>(bytes); }
Result<MpiMessage> decode_mpi_message(std::string_view bytes) { return codec::decode<MpiMessage>(bytes); }

}  // namespace muster::wire
