#include "cluster/entitlement.h"

#include <algorithm>

#include <fmt/core.h>

#include "cluster/enrolment.h"
#include "model/policy_rules.h"
#include "scheduler/admission.h"

namespace muster::cluster {
namespace {

constexpr std::string_view kBadAccount = "Invalid account or account/partition combination specified";
constexpr std::string_view kBadQos = "Invalid qos specification";
constexpr std::string_view kBadReservation = "Requested reservation is invalid";

// How a job would run under one account.
struct Choice {
  const Enrolment* enrolment{};
  std::string qos;
  std::vector<const Partition*> partitions;
  std::vector<Error> left_out;  // Why, for each of the others that it names.
};

template <class Item>
const Item* named_in_any_case(const std::vector<Item>& items, std::string_view name) {
  const auto found =
      std::ranges::find_if(items, [&](const Item& item) { return equals_ignoring_case(item.name, name); });
  return found == items.end() ? nullptr : &*found;
}

// "the user ana and the accounts vision, speech"
std::string describe(const Audience& audience) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view kind, const std::vector<std::string>& names) {
    if (!names.empty()) parts.push_back(fmt::format("the {}{} {}", kind, names.size() == 1 ? "" : "s", some_of(names)));
  };
  add("user", audience.users);
  add("group", audience.groups);
  add("account", audience.accounts);
  return parts.empty() ? "admins" : join(parts, " and ");
}

std::string how_to_join(std::string_view account) {
  return fmt::format("ask to join with `muster access request {}`", account);
}

// Keeps the partitions that pass. It is an error, the first one's, if none does.
Result<> keep_partitions(Choice& choice, const auto& check) {
  const std::size_t earlier = choice.left_out.size();
  std::erase_if(choice.partitions, [&](const Partition* partition) {
    Result<> passed = check(*partition);
    if (passed) return false;
    choice.left_out.push_back(std::move(passed).error());
    return true;
  });
  if (choice.partitions.empty()) return std::unexpected(choice.left_out.at(earlier));
  return {};
}

}  // namespace

class Entitlements::Case {
 public:
  Case(Entitlements& known, JobSpec& spec, const Application& application)
      : known_(known),
        inventory_(known.core_.inventory()),
        policy_(inventory_.policy()),
        spec_(spec),
        application_(application),
        before_(application.before) {}

  Result<std::vector<std::string>> settle() {
    for (const std::string& name : spec_.resources->partitions) {
      MUSTER_ASSIGN(named_.emplace_back(), partition_named(name, inventory_));
    }
    MUSTER_TRY(find_reservation());
    MUSTER_ASSIGN(Choice choice, choose());
    if (!policy_.accounts.empty()) {
      spec_.defaulted.account = spec_.account.empty();
      spec_.account = choice.enrolment->account;
    }
    if (!policy_.qos.empty()) {
      spec_.defaulted.qos = spec_.qos().empty();
      spec_.record("qos", choice.qos);
    }
    MUSTER_TRY(settle_time(choice));

    spec_.resources.edit().partitions.clear();
    for (const Partition* partition : choice.partitions)
      spec_.resources.edit().partitions.push_back(partition->config.name);
    std::vector<std::string> warnings;
    warnings.reserve(choice.left_out.size());
    for (const Error& error : choice.left_out) warnings.push_back("a partition is left out: " + error.cause);
    return warnings;
  }

 private:
  const Person& person() { return known_.person(application_.owner); }
  const std::vector<Enrolment>& enrolments() { return known_.enrolments(application_.owner); }

  // Accounts

  // Of the user's accounts, the first that opens the most partitions.
  Result<Choice> choose() {
    MUSTER_ASSIGN(const std::vector<const Enrolment*> candidates, possible_accounts());
    Result<Choice> best = choice_under(*candidates.front());
    for (const Enrolment* candidate : std::span(candidates).subspan(1)) {
      if (best && best->left_out.empty()) break;
      Result<Choice> other = choice_under(*candidate);
      if (other && (!best || other->partitions.size() > best->partitions.size())) best = std::move(other);
    }
    return best;
  }

  Result<std::vector<const Enrolment*>> possible_accounts() {
    std::vector<const Enrolment*> found;
    for (const Enrolment& enrolment : enrolments()) {
      if (!spec_.account.empty() && !policy_.accounts.empty() &&
          !equals_ignoring_case(enrolment.account, spec_.account))
        continue;
      const bool had = before_ != nullptr && before_->defaulted.account && before_->account == enrolment.account;
      found.insert(had ? found.begin() : found.end(), &enrolment);
    }
    if (found.empty()) return refuse_account();
    return found;
  }

  std::unexpected<Error> refuse_account() {
    std::vector<std::string> own;
    for (const Enrolment& enrolment : enrolments()) own.push_back(enrolment.account);
    if (const AccountConfig* account = named_in_any_case(policy_.accounts, spec_.account)) {
      return fail(Errc::kDenied, fmt::format("{}: {} is not a member of {}", kBadAccount, person().name, account->name),
                  how_to_join(account->name) + (own.empty() ? "" : ", or use " + some_of(own)));
    }
    const std::vector<std::string> all = names_of(policy_.accounts);
    const std::string remedy = own.empty() ? fmt::format("{}; there are {}", how_to_join("ACCOUNT"), some_of(all))
                                           : "your accounts are " + some_of(own);
    if (spec_.account.empty())
      return fail(Errc::kDenied, fmt::format("{}: {} is in no account", kBadAccount, person().name), remedy);
    return fail(Errc::kBadValue, fmt::format("{}: there is no account {}", kBadAccount, in_quotes(spec_.account)),
                nearest_or(spec_.account, all, remedy));
  }

  Result<Choice> choice_under(const Enrolment& enrolment) {
    Choice choice{.enrolment = &enrolment, .partitions = named_};
    MUSTER_TRY(check_reservation(enrolment.account));
    MUSTER_TRY(keep_partitions(choice, [&](const Partition& each) { return check_audience(each, enrolment); }));
    if (policy_.qos.empty()) return choice;
    MUSTER_ASSIGN(choice.qos, choose_qos(choice));
    MUSTER_TRY(keep_partitions(choice, [&](const Partition& each) { return check_qos(each, choice); }));
    return choice;
  }

  // Partitions

  bool is_open(const Partition& partition, std::string_view account) {
    const Audience& audience = partition.config.policy.open_to;
    return audience.empty() || policy_.includes(audience, person(), account);
  }

  // What would let the user in, among an audience's accounts.
  std::string way_into(const Audience& audience) {
    for (const Enrolment& enrolment : enrolments()) {
      if (policy_.includes(audience, {}, enrolment.account)) return "use --account=" + enrolment.account;
    }
    return audience.accounts.empty() ? "ask an admin to add you" : how_to_join(audience.accounts.front());
  }

  Result<> check_audience(const Partition& partition, const Enrolment& enrolment) {
    if (is_open(partition, enrolment.account)) return {};
    const Audience& audience = partition.config.policy.open_to;
    std::vector<std::string> open;
    for (const Partition& other : inventory_.partitions()) {
      if (is_open(other, enrolment.account)) open.push_back(other.config.name);
    }
    return fail(
        Errc::kDenied,
        fmt::format("{}: the partition {} is only for {}",
                    audience.accounts.empty() ? "User's group not permitted to use this partition" : kBadAccount,
                    partition.config.name, describe(audience)),
        way_into(audience) + (open.empty() ? "" : ", or choose a --partition among " + some_of(open)));
  }

  // QOS

  [[nodiscard]] Result<std::string> choose_qos(const Choice& choice) const {
    const Enrolment& enrolment = *choice.enrolment;
    if (spec_.qos().empty()) {
      const auto is_taken = [&](const std::string& qos) {
        return std::ranges::any_of(choice.partitions, [&](const auto* p) { return takes_qos(p->config.policy, qos); });
      };
      const auto other = std::ranges::find_if(enrolment.qos, is_taken);
      return is_taken(enrolment.default_qos) || other == enrolment.qos.end() ? enrolment.default_qos : *other;
    }
    const std::string remedy = "choose among " + some_of(enrolment.qos);
    const QosConfig* qos = named_in_any_case(policy_.qos, spec_.qos());
    if (qos == nullptr) {
      return fail(Errc::kBadValue, fmt::format("{}: there is no QOS {}", kBadQos, in_quotes(spec_.qos())),
                  nearest_or(spec_.qos(), enrolment.qos, remedy));
    }
    if (std::ranges::count(enrolment.qos, qos->name) > 0) return qos->name;
    return fail(Errc::kDenied, fmt::format("{}: the account {} may not use {}", kBadQos, enrolment.account, qos->name),
                remedy);
  }

  static Result<> check_qos(const Partition& partition, const Choice& choice) {
    const PartitionPolicy& rules = partition.config.policy;
    if (takes_qos(rules, choice.qos)) return {};
    const auto usable = std::ranges::find_first_of(rules.qos, choice.enrolment->qos);
    return fail(Errc::kDenied,
                fmt::format("{}: the partition {} takes only {}, and not {}", kBadQos, partition.config.name,
                            some_of(rules.qos), choice.qos),
                usable != rules.qos.end() ? fmt::format("use --qos={}, or another partition", *usable)
                                          : "your account has none of those, so use another partition");
  }

  // Reservations

  [[nodiscard]] bool keeps_reservation() const {
    return before_ != nullptr && before_->recorded_value("reservation") == spec_.recorded_value("reservation");
  }

  Result<> find_reservation() {
    const std::string_view name = spec_.recorded_value("reservation");
    // On a cluster that has no policy, the name is a label as an account's is.
    const bool is_label = policy_.reservations.empty() && policy_.accounts.empty() && policy_.qos.empty();
    spec_.in_reservation = keeps_reservation() ? before_->in_reservation : !name.empty() && !is_label;
    if (!spec_.in_reservation) return {};
    reservation_ = inventory_.find_reservation(name);
    if (keeps_reservation()) return {};
    if (reservation_ == nullptr) {
      const std::vector<std::string> all = names_of(policy_.reservations);
      return fail(Errc::kBadValue, fmt::format("{}: there is no reservation {}", kBadReservation, in_quotes(name)),
                  nearest_or(name, all, all.empty() ? "leave out --reservation" : "there are " + some_of(all)));
    }
    if (reservation_->config.next_span(known_.core_.now())) return {};
    return fail(Errc::kNeverFits,
                fmt::format("{}: {} ended at {}", kBadReservation, name, format_time(reservation_->config.end)),
                "leave out --reservation");
  }

  Result<> check_reservation(std::string_view account) {
    if (reservation_ == nullptr || application_.by_admin) return {};
    if (keeps_reservation() && (policy_.accounts.empty() || before_->account == account)) return {};
    const Reservation& reservation = reservation_->config;
    if (policy_.includes(reservation.open_to, person(), account)) return {};
    return fail(Errc::kDenied,
                fmt::format("Access denied to requested reservation: {} is only for {}", reservation.name,
                            describe(reservation.open_to)),
                way_into(reservation.open_to) + ", or leave out --reservation");
  }

  // Time

  [[nodiscard]] bool time_is_granted() const {
    if (before_ == nullptr) return false;
    if (before_->defaulted.time_limit || before_->time_limit != spec_.time_limit) return application_.by_admin;
    return before_->resources->partitions == spec_.resources->partitions &&
           longest_time(policy_, *before_) <= longest_time(policy_, spec_);
  }

  Result<> settle_time(Choice& choice) {
    const Seconds longest = longest_time(policy_, spec_);
    if (!spec_.time_limit) {
      const auto is_longer = [&](const Partition* partition) { return partition->default_time() > longest; };
      if (std::ranges::none_of(choice.partitions, is_longer)) return {};
      Seconds limit = std::min(longest, choice.partitions.front()->default_time());
      for (const Partition* partition : choice.partitions) limit = std::min(limit, partition->config.max_time);
      spec_.time_limit = limit;
      spec_.defaulted.time_limit = true;
      return {};
    }
    if (time_is_granted()) return {};
    if (*spec_.time_limit > longest) return refuse_time(*choice.enrolment, longest);
    return keep_partitions(choice, [&](const Partition& each) -> Result<> {
      if (*spec_.time_limit <= each.config.max_time) return {};
      return check_time_limit(*spec_.time_limit, {.partitions = {each.config.name}}, inventory_);
    });
  }

  [[nodiscard]] std::unexpected<Error> refuse_time(const Enrolment& enrolment, Seconds longest) const {
    const std::vector<const AccountConfig*> lineage = policy_.lineage(spec_.account);
    const auto account = std::ranges::find(lineage, longest, &AccountConfig::max_time);
    const bool of_qos = account == lineage.end();
    const auto allows = [&](Seconds most) { return most >= *spec_.time_limit; };
    std::vector<std::string> longer;
    if (std::ranges::all_of(lineage, allows, &AccountConfig::max_time)) {
      std::ranges::copy_if(enrolment.qos, std::back_inserter(longer),
                           [&](const std::string& name) { return allows(policy_.find_qos(name)->max_time); });
    }
    return fail(Errc::kNeverFits,
                fmt::format("{}: {}MaxWallDurationPerJobLimit: {} is over the {} of the {} {}", kPolicyPhrase,
                            of_qos ? "QOS" : "Assoc", format_duration(*spec_.time_limit), format_duration(longest),
                            of_qos ? "QOS" : "account", of_qos ? spec_.qos() : (*account)->name),
                fmt::format("lower --time{}", longer.empty() ? "" : ", or choose a --qos among " + some_of(longer)));
  }

  Entitlements& known_;
  const Inventory& inventory_;
  const Policy& policy_;
  JobSpec& spec_;
  const Application& application_;
  const JobSpec* before_;
  std::vector<const Partition*> named_;
  const ReservedHosts* reservation_ = nullptr;
};

Result<std::vector<std::string>> Entitlements::settle(JobSpec& spec, const Application& application) {
  return Case(*this, spec, application).settle();
}

const Person& Entitlements::person(Uid uid) {
  const auto [entry, added] = people_.try_emplace(uid);
  if (added) entry->second = core_.look_up(uid);
  return entry->second;
}

// Where no account is declared everyone has one with no name, which may use every QOS.
const std::vector<Enrolment>& Entitlements::enrolments(Uid uid) {
  const auto [entry, added] = enrolments_.try_emplace(uid);
  if (!added) return entry->second;
  const Policy& policy = core_.policy();
  if (!policy.accounts.empty()) return entry->second = enrolments_of(core_, person(uid));
  Enrolment& anyone = entry->second.emplace_back(Enrolment{.qos = names_of(policy.qos)});
  const auto usual = std::ranges::find_if(policy.qos, &QosConfig::is_default);
  if (!policy.qos.empty()) anyone.default_qos = usual != policy.qos.end() ? usual->name : anyone.qos.front();
  return entry->second;
}

Seconds longest_time(const Policy& policy, const JobSpec& spec) {
  const QosConfig* qos = policy.find_qos(spec.qos());
  Seconds longest = qos != nullptr ? qos->max_time : kUnlimited;
  for (const AccountConfig* account : policy.lineage(spec.account)) longest = std::min(longest, account->max_time);
  return longest;
}

std::vector<std::string> names_without_effect(const Policy& policy, const JobSpec& spec, const JobSpec* before) {
  const auto is_new = [&](std::string_view option) {
    const std::string_view name = spec.recorded_value(option);
    return !name.empty() && (before == nullptr || before->recorded_value(option) != name);
  };
  std::vector<std::string> warnings;
  if (policy.qos.empty() && is_new("qos") && !equals_ignoring_case(spec.qos(), "normal"))
    warnings.emplace_back("the QOS is stored, but --qos has no effect: this cluster declares none");
  if (!spec.in_reservation && is_new("reservation"))
    warnings.emplace_back("the reservation's name is stored, but --reservation has no effect: this cluster has none");
  return warnings;
}

}  // namespace muster::cluster
