#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "base/result.h"
#include "modules/interpreters/evaluation.h"

namespace muster::modules {

// A running interpreter. A signal handler calls both functions.
class Interruptible {
 public:
  virtual void interrupt() = 0;
  [[nodiscard]] virtual int line() const = 0;

 protected:
  Interruptible() = default;
  ~Interruptible() = default;
};

// Stops a modulefile that runs too long or takes too much memory, and the programs that it started. Time spent in
// the modulefiles that it loads is theirs. If the interpreter cannot be stopped, because it is inside one long call,
// the watchdog reports the file and line and ends the process, which has changed nothing in the shell by then.
class Watchdog {
 public:
  Watchdog(const std::string& file, const Evaluation& evaluation, Interruptible& interpreter);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Why it interrupted, if it has.
  [[nodiscard]] std::optional<Error> verdict() const;

  // Counts an action, since a loop of loads spends little time of its own.
  [[nodiscard]] Result<> count_action();

  // What to write to `fd` if the process has to end.
  static void set_last_words(int fd, std::string code);

  // For an interpreter that cannot go on.
  [[noreturn]] static void give_up(const char* cause);

 private:
  static void on_tick(int);
  void tick();

  const std::string& file_;
  Interruptible& interpreter_;
  Watchdog* outer_;
  int seconds_;
  int actions_ = 0;
  int ticks_ = 0;
  int ticks_since_interrupt_ = 0;
  long first_memory_ = 0;
  volatile std::sig_atomic_t out_of_time_ = 0;
  volatile std::sig_atomic_t out_of_memory_ = 0;
};

}  // namespace muster::modules
