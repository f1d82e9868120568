#pragma once

#include "cli/why/story.h"

// Why an attempt ended, and what to do about it.
namespace muster::cli {

// What follows the job's name: "was cancelled by ana".
[[nodiscard]] std::string ending_phrase(const Job& attempt, const Facts& facts);

// "for job 17 of ana, because it is beyond its owner's quota"
[[nodiscard]] std::string eviction_phrase(const Eviction& eviction, const Facts& facts);

// For the job of the diagnosis, which has ended.
[[nodiscard]] Lines remedies_for(const Facts& facts);

}  // namespace muster::cli
