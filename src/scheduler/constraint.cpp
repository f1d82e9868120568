#include "scheduler/constraint.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace muster {
namespace {

void combine(HostSet& left, char op, const HostSet& right) { op == '|' ? left |= right : left &= right; }

class Parser {
 public:
  Parser(std::string_view text, std::span<const Host> hosts) : text_(text), rest_(text), hosts_(hosts) {}

  Result<Constraint> parse() {
    if (text_.empty()) return Constraint{.alternatives = {everywhere()}};
    MUSTER_ASSIGN(const HostSet common, expression(0));
    if (!rest_.empty()) return malformed();
    if (constraint_.alternatives.empty()) constraint_.alternatives.push_back(everywhere());
    for (HostSet& alternative : constraint_.alternatives) combine(alternative, '&', common);
    return std::move(constraint_);
  }

 private:
  static constexpr int kDeepest = 16;

  Result<HostSet> expression(int depth) {
    MUSTER_ASSIGN(HostSet result, term(depth));
    while (const char op = skip_one_of("&,|")) {
      MUSTER_ASSIGN(const HostSet next, term(depth));
      combine(result, op, next);
    }
    return result;
  }

  // Counted and bracketed terms restrict the choice as a whole, so each single host passes them.
  Result<HostSet> term(int depth) {
    if (depth == 0 && skip_one_of("[") != 0) return bracketed();
    MUSTER_ASSIGN(HostSet hosts, skip_one_of("(") != 0 ? parenthesised(depth) : feature());
    if (skip_one_of("*") == 0) return hosts;
    const auto count = parse_unsigned(word(), limits::kCount);
    if (!count || *count == 0) return malformed();
    constraint_.quotas.push_back({.hosts = std::move(hosts), .count = static_cast<std::uint32_t>(*count)});
    return everywhere();
  }

  Result<HostSet> parenthesised(int depth) {
    if (depth == kDeepest) return malformed();
    MUSTER_ASSIGN(HostSet hosts, expression(depth + 1));
    if (skip_one_of(")") == 0) return malformed();
    return hosts;
  }

  Result<HostSet> bracketed() {
    if (!constraint_.alternatives.empty()) return malformed();
    for (char op = '|'; op != 0; op = skip_one_of("&,|")) {
      MUSTER_ASSIGN(HostSet hosts, term(1));
      if (op == '|') {
        constraint_.alternatives.push_back(std::move(hosts));
      } else {
        combine(constraint_.alternatives.back(), '&', hosts);
      }
    }
    if (skip_one_of("]") == 0) return malformed();
    return everywhere();
  }

  Result<HostSet> feature() {
    const std::string_view name = word();
    if (name.empty()) return malformed();
    HostSet having(hosts_.size());
    for (HostIndex index = 0; index < hosts_.size(); ++index)
      having.set(index, std::ranges::count(hosts_[index].config.features, name) > 0);
    if (having.any()) return having;
    std::set<std::string> known;
    for (const Host& host : hosts_) known.insert(host.config.features.begin(), host.config.features.end());
    return fail(Errc::kBadValue, fmt::format("Invalid feature specification: no host has {}", in_quotes(name)),
                fmt::format("the features are: {}", some_of(std::vector(known.begin(), known.end()))));
  }

  std::string_view word() {
    const std::string_view found = rest_.substr(0, rest_.find_first_of("&,|()[]*"));
    rest_.remove_prefix(found.size());
    return trim(found);
  }

  char skip_one_of(std::string_view marks) {
    rest_ = trim(rest_);
    if (rest_.empty() || !marks.contains(rest_.front())) return 0;
    return std::exchange(rest_, rest_.substr(1)).front();
  }

  [[nodiscard]] HostSet everywhere() const { return HostSet(hosts_.size(), true); }

  [[nodiscard]] std::unexpected<Error> malformed() const {
    return fail(Errc::kBadValue, fmt::format("Invalid feature specification: cannot read {}", in_quotes(text_)),
                "write one such as a100, 'a100|h100' or 'a100&nvlink'");
  }

  std::string_view text_;
  std::string_view rest_;
  std::span<const Host> hosts_;
  Constraint constraint_;
};

}  // namespace

Result<Constraint> parse_constraint(std::string_view text, std::span<const Host> hosts) {
  return Parser(text, hosts).parse();
}

}  // namespace muster
