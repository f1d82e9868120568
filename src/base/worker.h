#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace muster {

// A thread that runs tasks in order. It starts with the first, and runs those that are left before it is destroyed.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() = default;

  // If there is no thread to be had, the task runs before this returns.
  void post(std::move_only_function<void()> task);

  template <class Task>
  [[nodiscard]] auto ask(Task task) {
    std::packaged_task<std::invoke_result_t<Task>()> packaged(std::move(task));
    auto answer = packaged.get_future();
    post(std::move(packaged));
    return answer;
  }

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::move_only_function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace muster
