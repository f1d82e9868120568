#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "network/frame_edges.h"
#include "wire/event_loop.h"
#include "wire/frame_stream.h"

namespace muster::network {

// Carries bytes both ways between a local socket and a TLS connection, holding at most one block for each. When the
// local end hangs up it says goodbye, so the far side can tell that from a cut link or a daemon that stopped.
class Splice {
 public:
  // From the loop, once; it must destroy the Splice.
  using Handler = std::function<void(bool far_end_said_goodbye)>;

  // Takes the TLS connection in place of the goodbye, if the local end hangs up between messages. With a Keeper, an
  // empty message ends the splice and does not pass.
  using Keeper = std::function<void(wire::FrameStream)>;

  Splice(wire::EventLoop& loop, wire::FrameStream local, wire::FrameStream secure, Handler on_end, Keeper keep = {});

 private:
  struct End {
    End(wire::EventLoop& loop, wire::FrameStream::Parts parts);
    [[nodiscard]] Result<std::size_t> read(std::span<char> room) const;
    [[nodiscard]] std::size_t write(std::string_view bytes);

    Fd socket;
    std::unique_ptr<wire::Transport> transport;
    std::string unread;
    std::string unsent;
    std::optional<wire::Watch> watch;
    FrameEdges edges;         // Of what has been read, if there is a Keeper.
    bool unwritable = false;  // What is meant for it is dropped; reading it shows why.
  };

  void flush(End& from, End& to);
  void pump(End& from, End& to);
  void mind_far_end();
  [[nodiscard]] bool may_pass(End& from, std::string_view bytes);
  void part();
  void linger();
  void finish(bool far_end_said_goodbye);

  End local_;
  End secure_;
  Handler on_end_;
  Keeper keep_;
  wire::Timer timer_;
};

}  // namespace muster::network
