// Never built. scripts/lint requires its co_await check to find the marked lines, and no others.
#include <coroutine>

struct Task {
  struct promise_type {
    Task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};

struct Request {
  int id;
};

std::suspend_always send(Request request);
std::suspend_always call(auto /*function*/) { return {}; }

Task temporaries(int id) {
  co_await send(Request{.id = id});    // Wrong.
  co_await call([id] { return id; });  // Wrong.
}

Task named_values(int id) {
  Request request{.id = id};
  co_await send(request);
  auto function = [id] { return id; };
  co_await call(function);
}
