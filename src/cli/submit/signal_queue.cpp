#include "cli/submit/signal_queue.h"

#include <sys/signalfd.h>

namespace muster::cli {

SignalQueue::SignalQueue(std::initializer_list<int> signals) {
  sigset_t wanted;
  ::sigemptyset(&wanted);
  for (const int signal : signals) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) ::sigaddset(&wanted, signal);
  }
  fd_.reset(::signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
  ::pthread_sigmask(SIG_BLOCK, fd_ ? &wanted : nullptr, &earlier_mask_);
}

SignalQueue::~SignalQueue() { ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

std::optional<SignalQueue::Caught> SignalQueue::take() {
  signalfd_siginfo info{};
  if (::read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return Caught{.signal = static_cast<int>(info.ssi_signo), .from_terminal = info.ssi_code == SI_KERNEL};
}

}  // namespace muster::cli
