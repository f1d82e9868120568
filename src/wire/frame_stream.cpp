#include "wire/frame_stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "base/limits.h"

namespace muster::wire {
namespace {

constexpr std::size_t kHeaderBytes = 4;
constexpr std::size_t kBlockBytes = 65'536;

struct alignas(cmsghdr) DescriptorSpace {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

std::unexpected<Error> closed() { return fail(Errc::kUnreachable, "the connection was closed"); }
bool would_block() { return errno == EAGAIN || errno == EINTR; }

std::string header_for(std::string_view message) {
  std::string header;
  for (std::size_t i = 0; i < kHeaderBytes; ++i) header += static_cast<char>(message.size() >> (8 * i));
  return header;
}

// A controller has thousands of connections, and none should keep the memory of its largest message.
void release_if_large(std::string& buffer, std::size_t needed) {
  constexpr std::size_t kSmall = 256;
  if (buffer.empty() && buffer.capacity() > std::max(kSmall, 16 * needed)) buffer.shrink_to_fit();
}

Result<> await(int fd, short event, std::optional<Milliseconds> patience) {
  pollfd wanted{.fd = fd, .events = event};
  if (::poll(&wanted, 1, patience ? static_cast<int>(patience->count()) : -1) == 0) {
    return fail(Errc::kBusy, "the other end did not answer in time");
  }
  return {};
}

}  // namespace

FrameStream::Parts FrameStream::take_apart() && {
  return {.socket = std::move(socket_),
          .transport = std::move(transport_),
          .unread = input_.substr(consumed_),
          .unsent = output_.substr(sent_)};
}

Result<> FrameStream::read_some() {
  input_.erase(0, std::exchange(consumed_, 0));

  std::array<char, kBlockBytes> block;  // NOLINT(*-member-init): it is filled below.
  Result<std::size_t> count = transport_ ? transport_->read(block) : receive_block(block);
  if (!count) {
    cut_ = transport_ && count.error().code != Errc::kEnded;
    if (count.error().code == Errc::kEnded) count.error().code = Errc::kUnreachable;
    return std::unexpected(std::move(count).error());
  }
  release_if_large(input_, *count);
  input_.append(block.data(), *count);
  return {};
}

Result<std::size_t> FrameStream::receive_block(std::span<char> block) {
  iovec data{.iov_base = block.data(), .iov_len = block.size()};
  DescriptorSpace space;
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  if (accepts_descriptors_) {
    header.msg_control = space.bytes.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
  const ssize_t count = ::recvmsg(fd(), &header, MSG_CMSG_CLOEXEC);
  if (count < 0 && would_block()) return 0;
  if (count <= 0) return closed();
  if (const cmsghdr* control = CMSG_FIRSTHDR(&header); control != nullptr && control->cmsg_type == SCM_RIGHTS) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    received_.emplace_back(descriptor);
  }
  return count;
}

Result<std::optional<std::string_view>> FrameStream::next() {
  if (unread_bytes() < kHeaderBytes) return std::nullopt;
  std::size_t length = 0;
  for (std::size_t i = 0; i < kHeaderBytes; ++i) {
    length |= std::size_t{static_cast<unsigned char>(input_[consumed_ + i])} << (8 * i);
  }
  if (length > limits::kMessageBytes) {
    return fail(Errc::kTooLarge,
                fmt::format("a message of {} bytes is over the limit of {}", length, limits::kMessageBytes),
                "check that both ends are Muster programs");
  }
  if (unread_bytes() < kHeaderBytes + length) return std::nullopt;
  consumed_ += kHeaderBytes + length;
  return std::string_view(input_).substr(consumed_ - length, length);
}

void FrameStream::queue(std::string_view message, Fd attached) {
  if (attached) attachments_.push_back({.offset = output_.size(), .fd = std::move(attached)});
  output_ += header_for(message);
  output_ += message;
}

Result<> FrameStream::send(std::string_view message) {
  if (transport_ || unsent_bytes() > 0) {
    queue(message);
    return write_some();
  }
  std::string length = header_for(message);
  std::array parts{iovec{.iov_base = length.data(), .iov_len = length.size()},
                   iovec{.iov_base = const_cast<char*>(message.data()), .iov_len = message.size()}};
  const msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t count = ::sendmsg(fd(), &header, MSG_NOSIGNAL);
  const bool failed = count < 0 && !would_block();
  const std::size_t taken = std::max<ssize_t>(count, 0);
  output_.append(length, std::min(taken, kHeaderBytes));
  output_ += message.substr(std::max(taken, kHeaderBytes) - kHeaderBytes);
  if (failed) return closed();
  return {};
}

Result<std::size_t> FrameStream::send_block() {
  const bool attaching = !attachments_.empty() && attachments_.front().offset == sent_;
  const std::size_t following = attaching ? 1 : 0;
  const std::size_t end = attachments_.size() > following ? attachments_[following].offset : output_.size();
  iovec data{.iov_base = &output_[sent_], .iov_len = end - sent_};
  DescriptorSpace space;
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  if (attaching) {
    header.msg_control = space.bytes.data();
    header.msg_controllen = space.bytes.size();
    cmsghdr* control = CMSG_FIRSTHDR(&header);
    control->cmsg_len = CMSG_LEN(sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    const int descriptor = attachments_.front().fd.get();
    std::memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
  }
  const ssize_t count = ::sendmsg(fd(), &header, MSG_NOSIGNAL);
  if (count < 0 && would_block()) return 0;
  if (count < 0) return closed();
  if (attaching) attachments_.erase(attachments_.begin());
  return count;
}

Result<> FrameStream::write_some() {
  while (unsent_bytes() > 0) {
    MUSTER_ASSIGN(const std::size_t count,
                  transport_ ? transport_->write(std::string_view(output_).substr(sent_)) : send_block());
    if (count == 0) break;
    sent_ += count;
  }
  if (sent_ >= unsent_bytes()) {
    for (Attachment& attachment : attachments_) attachment.offset -= sent_;
    output_.erase(0, std::exchange(sent_, 0));
    release_if_large(output_, 0);
  }
  return {};
}

void FrameStream::discard_unsent() {
  attachments_.clear();
  output_.clear();
  sent_ = 0;
}

Fd FrameStream::take_descriptor() {
  if (received_.empty()) return {};
  Fd descriptor = std::move(received_.front());
  received_.erase(received_.begin());
  return descriptor;
}

Result<> FrameStream::flush(std::optional<Milliseconds> patience) {
  while (true) {
    MUSTER_TRY(write_some());
    if (unsent_bytes() == 0) return {};
    MUSTER_TRY(await(fd(), POLLOUT, patience));
  }
}

Result<std::string_view> FrameStream::receive(std::optional<Milliseconds> patience) {
  while (true) {
    MUSTER_ASSIGN(const auto message, next());
    if (message) return *message;
    MUSTER_TRY(await(fd(), POLLIN, patience));
    MUSTER_TRY(read_some());
  }
}

}  // namespace muster::wire
