#include "admin/import/slurm_accounts.h"

#include <algorithm>

#include <fmt/core.h>

#include "admin/import/slurm_keys.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

constexpr std::string_view kTop = "root";
constexpr std::string_view kTopUsers = "root-users";  // For those whom Slurm had directly under root.

// What an account or a user's association in it may do.
struct Terms {
  Limits limits;
  std::set<std::string> qos;  // With what it inherits.
  std::string default_qos;
  bool operator==(const Terms&) const = default;
};

struct Member {
  const Record* record{};
  Terms terms;
};

struct SlurmAccount {
  std::string name;
  std::string parent;
  std::string description;
  std::int64_t shares = 1;
  Terms terms;
  std::vector<Member> members;
  std::vector<std::string> sponsors;
};

class AccountReader {
 public:
  AccountReader(Accounting& accounting, Remarks& remarks) : accounting_(accounting), remarks_(remarks) {
    accounts_.push_back({.name = std::string(kTop)});
    places_[std::string(kTop)] = 0;
  }

  Result<> read(const Record& record) {
    const Setting& head = record.head();
    if (head.is("QOS")) return {};
    if (head.is("Cluster")) return read_cluster(record);
    if (head.is("Account")) return read_account(record);
    if (head.is("User")) return read_user(record);
    const auto parent = places_.find(name_in(head));
    if (parent == places_.end())
      return head.mistake(fmt::format("no earlier line declares {}", in_quotes(head.value)),
                          "put its Account line first");
    parent_ = parent->second;
    return {};
  }

  void finish() {
    house_top_users();
    for (SlurmAccount& account : accounts_) adopt_members_terms(account);
    for (const Record* user : users_) note_user(*user);

    const Terms& top = accounts_.front().terms;
    if (!top.default_qos.empty()) accounting_.default_qos = top.default_qos;
    TomlTable everyone("[limits]");
    for (const auto& [key, value] : top.limits.values) everyone.set(*cut(key, '.').second, value);
    accounting_.toml = everyone.text();
    for (const SlurmAccount& account : std::span(accounts_).subspan(1)) {
      accounting_.accounts.push_back(account.name);
      accounting_.toml += table_of(account);
    }
  }

 private:
  std::string name_in(const Setting& setting) { return allowed_name(to_lower(setting.value), setting, remarks_); }

  Result<Terms> read_terms(const Record& record, Holder holder, const Terms& above) {
    std::vector<std::string_view> translated = limit_keys(holder);
    translated.insert(translated.end(), {record.head().key, "QOS", "DefaultQOS"});
    if (holder == Holder::kUser) {
      translated.insert(translated.end(), {"DefaultAccount", "Coordinator", "Partition"});
    } else {
      translated.insert(translated.end(), {"Fairshare", "Description"});
    }
    account_for(record, Section::kAssociation, translated, remarks_);
    Terms terms{.qos = above.qos, .default_qos = above.default_qos};
    MUSTER_ASSIGN(terms.limits, read_limits(record, holder, remarks_));
    if (const Setting* list = record.find("QOS")) read_qos_list(*list, terms.qos);
    if (const Setting* usual = record.find("DefaultQOS"); usual != nullptr && !usual->value.empty())
      terms.default_qos = qos_named(usual->value, *usual, accounting_.qos, remarks_);
    return terms;
  }

  // "high,low" replaces what is inherited, and "+low,-high" changes it.
  void read_qos_list(const Setting& list, std::set<std::string>& qos) {
    const std::vector<std::string> items = split_list(list.value);
    const auto is_change = [](const std::string& item) { return item.starts_with('+') || item.starts_with('-'); };
    if (!std::ranges::all_of(items, is_change)) qos.clear();
    for (const std::string& item : items) {
      const std::string name = qos_named(item.substr(is_change(item) ? 1 : 0), list, accounting_.qos, remarks_);
      if (item.starts_with('-')) {
        qos.erase(name);
      } else {
        qos.insert(name);
      }
    }
    if (qos.empty() && !items.empty()) remarks_.warn(list, Fate::kChanged, "with no QOS left, it has its parent's");
  }

  Result<> read_cluster(const Record& record) {
    if (std::exchange(has_cluster_, true))
      return record.head().mistake("this is a second cluster", "import the dump of one cluster");
    MUSTER_ASSIGN(accounts_.front().terms, read_terms(record, Holder::kAccount, {}));
    return {};
  }

  Result<> read_account(const Record& record) {
    const SlurmAccount& parent = accounts_[parent_];
    SlurmAccount account{.name = name_in(record.head()), .parent = parent.name, .description = description_in(record)};
    MUSTER_ASSIGN(account.terms, read_terms(record, Holder::kAccount, parent.terms));
    if (const Setting* shares = record.find("Fairshare")) {
      if (shares->value == "2147483647" || equals_ignoring_case(shares->value, "parent")) {
        remarks_.add(*shares, Fate::kChanged, "an account always has a share of its own, which is now 1");
      } else {
        MUSTER_ASSIGN(const std::int64_t given, number_in(*shares, UINT32_MAX));
        account.shares = std::clamp<std::int64_t>(given, 1, limits::kCount);
        if (account.shares != given)
          remarks_.add(*shares, Fate::kChanged, fmt::format("shares go from 1 to {}", limits::kCount));
      }
    }
    if (!places_.emplace(account.name, accounts_.size()).second)
      return record.head().mistake(fmt::format("the account {} is declared twice", account.name), "keep one line");
    accounts_.push_back(std::move(account));
    return {};
  }

  Result<> read_user(const Record& record) {
    const Setting& head = record.head();
    SlurmAccount& account = accounts_[parent_];
    if (head.value.find_first_of(",:") != std::string::npos || printable(trim(head.value)) != head.value)
      return head.mistake(in_quotes(head.value) + " is not a user's name", "give each user a line");
    if (parent_ == 0 && head.value == "root") {
      remarks_.add(head, Fate::kChanged, "root needs an account to submit jobs, as everyone does");
      return {};
    }
    MUSTER_ASSIGN(Terms terms, read_terms(record, Holder::kUser, account.terms));
    if (const Setting* partition = record.find("Partition"))
      remarks_.warn(*partition, Fate::kNoEquivalent, "a member may use every partition that is open to the account");
    account.members.push_back({.record = &record, .terms = std::move(terms)});
    users_.push_back(&record);
    return {};
  }

  void house_top_users() {
    SlurmAccount& top = accounts_.front();
    if (top.members.empty()) return;
    for (const Member& member : top.members)
      remarks_.add(member.record->head(), Fate::kChanged, fmt::format("users of root are now in {}", kTopUsers));
    SlurmAccount home{.name = std::string(kTopUsers),
                      .parent = top.name,
                      .terms = {.qos = top.terms.qos, .default_qos = top.terms.default_qos},
                      .members = std::exchange(top.members, {})};
    if (const auto [place, added] = places_.emplace(kTopUsers, accounts_.size()); !added) {
      std::ranges::move(home.members, std::back_inserter(accounts_[place->second].members));
    } else {
      accounts_.push_back(std::move(home));
    }
  }

  // No user has terms of their own here. What all the members of an account with none below it share becomes its.
  void adopt_members_terms(SlurmAccount& account) {
    if (account.members.empty()) return;
    const Terms plain{.qos = account.terms.qos, .default_qos = account.terms.default_qos};
    const Terms& first = account.members.front().terms;
    const auto is_like_first = [&](const Member& member) { return member.terms == first; };
    if (first != plain && std::ranges::all_of(account.members, is_like_first) &&
        std::ranges::count(accounts_, account.name, &SlurmAccount::parent) == 0) {
      for (const auto& [key, value] : first.limits.values) account.terms.limits.values[key] = value;
      if (first.limits.max_time != kUnlimited) account.terms.limits.max_time = first.limits.max_time;
      account.terms.qos = first.qos;
      account.terms.default_qos = first.default_qos;
      return;
    }
    for (const Member& member : account.members) {
      if (member.terms == plain) continue;
      remarks_.warn(member.record->head(), Fate::kNoEquivalent,
                    fmt::format("one user cannot have limits or QOS of their own, so those of {} apply", account.name));
    }
  }

  void note_user(const Record& user) {
    const std::string& name = user.head().value;
    if (!noted_.insert(name).second) return;
    const auto is_in = [&](const SlurmAccount& account) {
      return std::ranges::any_of(account.members, [&](const Member& m) { return m.record->head().value == name; });
    };
    const std::string& first = std::ranges::find_if(accounts_, is_in)->name;
    if (const Setting* usual = user.find("DefaultAccount"); usual != nullptr && name_in(*usual) != first) {
      remarks_.add(*usual, Fate::kChanged, "a user's default is the first of their accounts in the file");
    }
    const Setting* led = user.find("Coordinator");
    if (led == nullptr) return;
    for (const std::string& account : split_list(to_lower(led->value))) {
      if (const auto place = places_.find(account); place != places_.end() && place->second != 0) {
        accounts_[place->second].sponsors.push_back(name);
        remarks_.add(*led, Fate::kChanged, "a coordinator is now a sponsor: a member who decides who joins");
      } else {
        remarks_.add(*led, Fate::kNoEquivalent, "a sponsor needs an account; name admins in [cluster] admins");
      }
    }
  }

  [[nodiscard]] std::string table_of(const SlurmAccount& account) const {
    const bool at_top = account.parent == kTop;
    const Terms& terms = account.terms;
    const Terms& above = accounts_[places_.at(account.parent)].terms;
    std::vector<std::string> members;
    for (const Member& member : account.members) {
      const std::string& name = member.record->head().value;
      if (std::ranges::count(members, name) == 0) members.push_back(name);
    }
    TomlTable table("[[accounts]]");
    table.set("name", toml_string(account.name));
    if (!at_top) table.set("parent", toml_string(account.parent));
    if (!account.description.empty()) table.set("description", toml_string(account.description));
    if (account.shares != 1) table.set("shares", std::to_string(account.shares));
    if (!members.empty()) table.set("members", toml_strings(members));
    if (!account.sponsors.empty()) table.set("sponsors", toml_strings(account.sponsors));
    if (!terms.qos.empty() && (at_top || terms.qos != above.qos))
      table.set("qos", toml_strings(std::vector(terms.qos.begin(), terms.qos.end())));
    if (terms.default_qos != above.default_qos) table.set("default_qos", toml_string(terms.default_qos));
    const Seconds own = terms.limits.max_time;
    const Seconds longest = at_top && own == kUnlimited ? above.limits.max_time : own;
    if (longest != kUnlimited) table.set("max_time", toml_span(longest));
    terms.limits.write(table);
    return table.text();
  }

  Accounting& accounting_;
  Remarks& remarks_;
  std::vector<SlurmAccount> accounts_;  // The first is root.
  std::map<std::string, std::size_t> places_;
  std::size_t parent_ = 0;
  bool has_cluster_ = false;
  std::vector<const Record*> users_;
  std::set<std::string> noted_;
};

}  // namespace

Result<Accounting> read_accounting(std::span<const Record> records, const Record& settings, Remarks& remarks) {
  Accounting accounting;
  MUSTER_ASSIGN(accounting.qos, read_qos(records, settings, remarks));
  AccountReader reader(accounting, remarks);
  for (const Record& record : records) MUSTER_TRY(reader.read(record));
  reader.finish();
  return accounting;
}

}  // namespace muster::admin::importer
