#pragma once

#include <span>
#include <string>

#include "sim/figures.h"
#include "sim/pack.h"

namespace muster::admin {

struct ReplayReport {
  std::string title;
  std::string policy;
  sim::Capacity capacity;
  std::size_t left_out{};
  std::size_t refused{};
  sim::Figures replayed;
  std::optional<sim::Figures> actual;
  std::function<Person(Uid)> look_up;  // Null to give nothing by user and account.
};

struct PackReport {
  std::size_t nodes{};
  std::size_t pods{};
  Milli gpus;
  sim::PackTrial first;  // The seeds of the others count up from its.
  std::vector<sim::Packed> trials;
};

void print_text(const ReplayReport& report);
void print_as_json(const ReplayReport& report);
void print_text(const PackReport& report);
void print_as_json(const PackReport& report);

}  // namespace muster::admin
