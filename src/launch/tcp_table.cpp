#include "launch/tcp_table.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <functional>
#include <optional>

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

// The kernel prints an address in words of four bytes, each as this machine reads it. One of IPv4 is mapped.
std::optional<in6_addr> parse_address(std::string_view digits) {
  constexpr std::size_t kDigits = 8;
  std::array<std::uint32_t, 4> words{0, 0, htonl(UINT16_MAX), 0};
  if (digits.size() != kDigits && digits.size() != words.size() * kDigits) return std::nullopt;
  for (std::size_t i = words.size() - (digits.size() / kDigits); i < words.size(); ++i, digits.remove_prefix(kDigits))
    words.at(i) = from_hex(digits.substr(0, kDigits));
  return std::bit_cast<in6_addr>(words);
}

std::optional<std::uint32_t> ipv4_in(const in6_addr& address) {
  if (!IN6_IS_ADDR_V4MAPPED(&address)) return std::nullopt;
  const auto words = std::bit_cast<std::array<std::uint32_t, 4>>(address);
  return ntohl(words.back());
}

bool is_any(const in6_addr& address) { return IN6_IS_ADDR_UNSPECIFIED(&address) || ipv4_in(address) == INADDR_ANY; }

bool is_loopback(const in6_addr& address) {
  return IN6_IS_ADDR_LOOPBACK(&address) || ipv4_in(address).value_or(0) >> 24 == IN_LOOPBACKNET;
}

void for_each_socket(std::string_view table, const std::function<void(const in6_addr&, const TcpSocket&)>& visit) {
  enum Column : std::uint8_t { kLocal = 1, kRemote = 2, kOwner = 7, kInode = 9 };
  for (const std::string_view line : split(table, '\n')) {
    std::vector<std::string_view> cells = split(line, ' ');
    std::erase(cells, "");
    if (cells.size() <= kInode || parse_unsigned(cells[kInode]).value_or(0) == 0) continue;
    const auto [digits, port] = cut(cells[kLocal], ':');
    const std::optional<in6_addr> address = parse_address(digits);
    const auto owner = parse_unsigned(cells[kOwner], UINT32_MAX);
    if (!port || !owner || !address) continue;
    visit(*address, {.port = static_cast<std::uint16_t>(from_hex(*port)),
                     .far_port = static_cast<std::uint16_t>(from_hex(cut(cells[kRemote], ':').second.value_or(""))),
                     .owner = static_cast<Uid>(*owner)});
  }
}

std::string read_socket_table() {
  constexpr std::size_t kMostBytes = 256 * limits::kMebibyte;
  return read_file("/proc/net/tcp", kMostBytes).value_or("") + read_file("/proc/net/tcp6", kMostBytes).value_or("");
}

}  // namespace

std::vector<TcpSocket> parse_loopback_sockets(std::string_view table) {
  std::vector<TcpSocket> sockets;
  for_each_socket(table, [&](const in6_addr& bound, const TcpSocket& socket) {
    if (is_any(bound) || is_loopback(bound)) sockets.push_back(socket);
  });
  return sockets;
}

std::vector<TcpSocket> loopback_sockets() { return parse_loopback_sockets(read_socket_table()); }

std::vector<TcpSocket> listeners_at(const std::string& address, std::uint16_t port) {
  // A call to no address goes to the loopback one.
  std::string mapped = address.contains(':') ? address : "::ffff:" + address;
  if (mapped == "::") mapped = "::1";
  if (mapped == "::ffff:0.0.0.0") mapped = "::ffff:127.0.0.1";
  in6_addr target{};
  ::inet_pton(AF_INET6, mapped.c_str(), &target);

  std::vector<TcpSocket> exact;
  std::vector<TcpSocket> on_all_addresses;
  for_each_socket(read_socket_table(), [&](const in6_addr& bound, const TcpSocket& socket) {
    if (socket.port != port || socket.far_port != 0) return;
    if (IN6_ARE_ADDR_EQUAL(&bound, &target)) exact.push_back(socket);
    if (is_any(bound) && (ipv4_in(target) || !ipv4_in(bound))) on_all_addresses.push_back(socket);
  });
  return exact.empty() ? on_all_addresses : exact;
}

}  // namespace muster::launch
