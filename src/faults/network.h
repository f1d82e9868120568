#pragma once

#include <memory>
#include <vector>

#include "faults/process.h"
#include "wire/frame_stream.h"

namespace muster::faults {

// One end of a connection, and what the simulation wants to know of it. The handlers are optional.
struct Party {
  Process& process;
  std::function<void(bool is_first)> on_write;                           // As it decides to, before any freeze.
  std::function<bool(std::string_view message, bool is_first)> on_send;  // True if it may arrive twice.
  std::function<void(bool only_first)> on_read;
  wire::Handler on_close;  // By this end.
};

// Connections as TCP has them: in order, but late, broken or silent. Within one machine they are none of these.
class Network {
 public:
  explicit Network(World& world) : world_(world) {}

  // The caller's end, and the other.
  [[nodiscard]] std::pair<wire::FrameStream, wire::FrameStream> connect(Party caller, Party called);

  // Nothing passes between the two machines for that long, and connections that wait too long break.
  void sever(const std::string& one, const std::string& other, Milliseconds span);
  [[nodiscard]] bool is_severed(const std::string& one, const std::string& other) const;

  // One end notices at once, and the other later.
  void cut_a_connection();
  void cut_between(const std::string& one, const std::string& other);

 private:
  class Connection;
  class Socket;

  void forget_closed();
  [[nodiscard]] TimePoint mended_at(const std::string& one, const std::string& other) const;

  World& world_;
  std::map<std::pair<std::string, std::string>, TimePoint> severed_until_;
  std::vector<std::weak_ptr<Connection>> between_machines_;
};

}  // namespace muster::faults
