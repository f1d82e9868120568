#include "launch/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::launch {
namespace {

// Each is a write of its own while the job waits to start.
constexpr std::uint32_t kMostLinesPerRange = 64;

enum Register : std::uint8_t { kVerdict, kContext, kType, kMajor, kMinor };

bpf_insn instruction(int code, Register target, int offset, std::uint32_t value, Register source = {}) {
  bpf_insn made{};
  made.code = static_cast<std::uint8_t>(code);
  made.dst_reg = target & 0xf;
  made.src_reg = source & 0xf;
  made.off = static_cast<std::int16_t>(offset);
  made.imm = static_cast<std::int32_t>(value);
  return made;
}

std::vector<bpf_insn> compile(std::span<const DeviceRange> denied) {
  std::vector<bpf_insn> program;
  // NOLINTBEGIN(misc-redundant-expression): several of these flags are zero.
  const auto load = [&](Register target, int offset) {
    program.push_back(instruction(BPF_LDX | BPF_MEM | BPF_W, target, offset, 0, kContext));
  };
  const auto skip_if = [&](Register left, int comparison, std::uint32_t right, int count) {
    program.push_back(instruction(BPF_JMP | BPF_K | comparison, left, count, right));
  };
  const auto answer = [&](bool allowed) {
    program.push_back(instruction(BPF_ALU64 | BPF_MOV | BPF_K, kVerdict, 0, allowed ? 1 : 0));
    program.push_back(instruction(BPF_JMP | BPF_EXIT, kVerdict, 0, 0));
  };
  load(kType, offsetof(bpf_cgroup_dev_ctx, access_type));
  load(kMajor, offsetof(bpf_cgroup_dev_ctx, major));
  load(kMinor, offsetof(bpf_cgroup_dev_ctx, minor));
  // The upper half says what is wanted. As in v1, anyone may learn that a node exists.
  skip_if(kType, BPF_JLE, 0xffff, 2);
  program.push_back(instruction(BPF_ALU64 | BPF_AND | BPF_K, kType, 0, 0xffff));
  // NOLINTEND(misc-redundant-expression)
  skip_if(kType, BPF_JEQ, BPF_DEVCG_DEV_CHAR, 2);
  answer(true);
  for (const DeviceRange& range : denied) {
    skip_if(kMajor, BPF_JNE, range.major, 4);
    skip_if(kMinor, BPF_JLT, range.first, 3);
    skip_if(kMinor, BPF_JGT, range.last, 2);
    answer(false);
  }
  answer(true);
  return program;
}

// The kernel refuses a call with any unused byte set, and braces would clear only the union's first member.
bpf_attr blank_attributes() {
  bpf_attr attributes;  // NOLINT(*-member-init)
  std::memset(&attributes, 0, sizeof attributes);
  return attributes;
}

int call_bpf(int command, bpf_attr& attributes) {
  return static_cast<int>(::syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

}  // namespace

std::vector<DeviceRange> without(std::vector<DeviceRange> ranges, std::span<const DeviceRange> removed) {
  for (const DeviceRange& hole : removed) {
    for (const DeviceRange& range : std::exchange(ranges, {})) {
      if (range.major != hole.major || range.last < hole.first || range.first > hole.last) {
        ranges.push_back(range);
        continue;
      }
      if (range.first < hole.first) ranges.push_back({range.major, range.first, hole.first - 1});
      if (range.last > hole.last) ranges.push_back({range.major, hole.last + 1, range.last});
    }
  }
  std::ranges::sort(ranges);
  ranges.erase(std::ranges::unique(ranges).begin(), ranges.end());
  return ranges;
}

std::vector<std::string> deny_lines(std::span<const DeviceRange> denied) {
  std::vector<std::string> lines;
  for (const DeviceRange& range : denied) {
    if (range.first == 0 && range.last == DeviceRange::kLastMinor) {
      lines.push_back(fmt::format("c {}:* rwm", range.major));
      continue;
    }
    const std::uint32_t last = std::min(range.last, range.first + kMostLinesPerRange - 1);
    for (std::uint32_t minor = range.first; minor <= last; ++minor) {
      lines.push_back(fmt::format("c {}:{} rwm", range.major, minor));
    }
  }
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  return lines;
}

Result<Fd> load_device_filter(std::span<const DeviceRange> denied) {
  const std::vector<bpf_insn> program = compile(denied);
  bpf_attr attributes = blank_attributes();
  attributes.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  attributes.insn_cnt = static_cast<std::uint32_t>(program.size());
  attributes.insns = reinterpret_cast<std::uintptr_t>(program.data());
  attributes.license = reinterpret_cast<std::uintptr_t>("");  // Only a program that calls the kernel needs one.
  Fd loaded(call_bpf(BPF_PROG_LOAD, attributes));
  if (!loaded) {
    return fail_errno("cannot load the BPF program that guards devices",
                      "run musterd outside any unprivileged container, on a kernel with CONFIG_CGROUP_BPF");
  }
  return loaded;
}

Result<> attach_device_filter(const Fd& program, const std::string& cgroup) {
  MUSTER_ASSIGN(const Fd folder, open_file(cgroup, O_RDONLY | O_DIRECTORY));
  bpf_attr attributes = blank_attributes();
  attributes.target_fd = folder.get();
  attributes.attach_bpf_fd = program.get();
  attributes.attach_type = BPF_CGROUP_DEVICE;
  attributes.attach_flags = BPF_F_ALLOW_MULTI;  // So one that is attached further down can only deny more.
  if (call_bpf(BPF_PROG_ATTACH, attributes) == 0) return {};
  return fail_errno(fmt::format("cannot guard the devices of {}", in_quotes(cgroup)));
}

}  // namespace muster::launch
