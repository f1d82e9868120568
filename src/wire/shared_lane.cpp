#include "wire/shared_lane.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <system_error>

namespace muster::wire {
namespace {

// More than the loop takes of its other descriptors, or a flood of submissions would keep the ends of jobs unread.
constexpr std::size_t kServedAtOnce = 256;

// The loop's own set fails in the same way, and only when the kernel is out of memory or descriptors.
void expect_success(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::system_category(), "epoll");
}

}  // namespace

std::uint32_t SharedLane::Entry::wanted() const { return (reader ? EPOLLIN : 0U) | (writer ? EPOLLOUT : 0U); }

SharedLane::SharedLane() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) { expect_success(epoll_.get() >= 0); }

void SharedLane::add(int fd) {
  ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
  entries_.try_emplace(fd);
}

void SharedLane::remove(int fd) {
  if (entries_.extract(fd).mapped().armed != 0) ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

void SharedLane::on_readable(int fd, Handler handler) {
  Entry& entry = entries_.at(fd);
  entry.reader = std::move(handler);
  arm(fd, entry, entry.armed | entry.wanted());
}

void SharedLane::on_writable(int fd, Handler handler) {
  Entry& entry = entries_.at(fd);
  entry.writer = std::move(handler);
  arm(fd, entry, entry.armed | entry.wanted());
}

// With no events it leaves the set, which would report a hang-up even so.
void SharedLane::arm(int fd, Entry& entry, std::uint32_t events) {
  if (events == entry.armed) return;
  const int unless_leaving = entry.armed == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  epoll_event event{.events = events, .data = {.fd = fd}};
  expect_success(::epoll_ctl(epoll_.get(), events == 0 ? EPOLL_CTL_DEL : unless_leaving, fd, &event) == 0);
  entry.armed = events;
}

void SharedLane::serve_some() {
  std::array<epoll_event, kServedAtOnce> ready{};
  const int count = ::epoll_wait(epoll_.get(), ready.data(), ready.size(), 0);
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    const int fd = event.data.fd;
    const auto found = entries_.find(fd);
    if (found == entries_.end()) continue;
    arm(fd, found->second, found->second.wanted());
    // An error counts as ready: the handler's own read or write will meet it.
    if ((event.events & ~EPOLLOUT) != 0) call(fd, &Entry::reader);
    if ((event.events & ~EPOLLIN) != 0) call(fd, &Entry::writer);
  }
}

// An earlier handler may have removed the entry, and this one may replace itself.
void SharedLane::call(int fd, Handler Entry::* which) {
  const auto found = entries_.find(fd);
  if (found == entries_.end()) return;
  if (const Handler handler = found->second.*which) handler();
}

}  // namespace muster::wire
