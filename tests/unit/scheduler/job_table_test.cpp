#include "scheduler/job_table.h"

#include <gtest/gtest.h>

namespace muster {
namespace {

TEST(JobTable, FindsExactlyTheJobsThatItHolds) {
  JobTable table;
  for (const std::uint64_t id : {1000U, 63U, 64U, 65U}) table.insert({.id = JobId{id}});
  table.erase(JobId{63});
  table.erase(JobId{64});
  for (std::uint64_t id = 0; id < 1100; ++id) EXPECT_EQ(table.find(JobId{id}) != nullptr, id == 65 || id == 1000) << id;
  EXPECT_EQ(table.in_order().begin()->first, JobId{65});
}

TEST(JobTable, ACopyHasJobsOfItsOwn) {
  JobTable original;
  original.insert({.id = JobId{7}, .attempt = 1});
  JobTable copy = original;
  copy.at(JobId{7}).attempt = 2;
  EXPECT_EQ(original.at(JobId{7}).attempt, 1U);
  EXPECT_EQ(copy.in_order().at(JobId{7}).attempt, 2U);
}

}  // namespace
}  // namespace muster
