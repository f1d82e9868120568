#pragma once

#include <string_view>
#include <vector>

#include "cli/common/command.h"
#include "wire/client.h"

// The verbs that `muster quota` and `muster access` have in common.
namespace muster::cli {

struct PetitionCommand {
  PetitionKind kind{};
  std::string_view usage;
  std::string_view summary;
  std::string_view verbs;                                     // For --help.
  Result<> (*show)(wire::Client&, Uid user, bool as_json){};  // With no verb.
};

// Returns the exit status: 2 for a bad command line, 1 for a failure.
int run_petition_command(const PetitionCommand& command, Arguments arguments);

[[nodiscard]] Result<std::vector<Petition>> fetch_petitions(wire::Client& client, ListPetitions query);

}  // namespace muster::cli
