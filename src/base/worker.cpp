#include "base/worker.h"

#include <csignal>
#include <system_error>
#include <utility>

namespace muster {

void Worker::post(std::move_only_function<void()> task) {
  std::unique_lock lock(mutex_);
  try {
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  } catch (const std::system_error&) {
    task();
    return;
  }
  tasks_.push_back(std::move(task));
  lock.unlock();
  posted_.notify_one();
}

void Worker::work(const std::stop_token& stop) {
  // Signals are for the event loop, which may not have blocked them yet.
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);

  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    std::move_only_function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace muster
