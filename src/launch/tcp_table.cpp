#include "launch/tcp_table.h"

#include <netinet/in.h>

#include <algorithm>
#include <charconv>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::launch {
namespace {

std::uint32_t from_hex(std::string_view digits) {
  std::uint32_t value = 0;
  std::from_chars(digits.begin(), digits.end(), value, 16);
  return value;
}

// The kernel prints an address in words of four bytes, each as this machine reads it.
bool is_loopback_or_any(std::string_view address) {
  constexpr std::size_t kDigits = 8;
  if (address.size() < kDigits) return false;
  const std::string_view front = address.substr(0, address.size() - kDigits);
  const std::uint32_t last = ntohl(from_hex(address.substr(front.size())));
  const bool is_ipv4 = front.empty() || (front.starts_with(std::string(2 * kDigits, '0')) &&
                                         ntohl(from_hex(front.substr(2 * kDigits))) == UINT16_MAX);
  if (is_ipv4) return last == INADDR_ANY || last >> 24 == IN_LOOPBACKNET;
  return front.find_first_not_of('0') == std::string_view::npos && last <= 1;
}

}  // namespace

std::vector<TcpSocket> parse_loopback_sockets(std::string_view table) {
  enum Column : std::uint8_t { kLocal = 1, kRemote = 2, kOwner = 7, kInode = 9 };
  std::vector<TcpSocket> sockets;
  for (const std::string_view line : split(table, '\n')) {
    std::vector<std::string_view> cells = split(line, ' ');
    std::erase(cells, "");
    if (cells.size() <= kInode || parse_unsigned(cells[kInode]).value_or(0) == 0) continue;
    const auto [address, port] = cut(cells[kLocal], ':');
    const auto owner = parse_unsigned(cells[kOwner], UINT32_MAX);
    if (!port || !owner || !is_loopback_or_any(address)) continue;
    sockets.push_back({.port = static_cast<std::uint16_t>(from_hex(*port)),
                       .far_port = static_cast<std::uint16_t>(from_hex(cut(cells[kRemote], ':').second.value_or(""))),
                       .owner = static_cast<Uid>(*owner)});
  }
  return sockets;
}

std::vector<TcpSocket> loopback_sockets() {
  constexpr std::size_t kMostBytes = 256 * limits::kMebibyte;
  return parse_loopback_sockets(read_file("/proc/net/tcp", kMostBytes).value_or("") +
                                read_file("/proc/net/tcp6", kMostBytes).value_or(""));
}

}  // namespace muster::launch
