// Formats, sorting and the spelling of values, apart from any cluster.
#include <array>

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "cli/report/sacct_layout.h"
#include "cli/report/spelling.h"
#include "cli/report/table.h"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Pet {
  std::string name;
  std::int64_t age{};
  std::string tag;

  [[nodiscard]] static std::array<std::int64_t, 1> natural_order() { return {}; }
};

std::int64_t age_of(const Pet& pet) { return pet.age; }

constexpr auto kPetFields = std::to_array<Field<Pet>>({
    {{"Name", 'j', "NAME"}, [](const Pet& pet) { return pet.name; }},
    number_field<Pet, age_of>({"Age", 'a', "AGE"}),
    {{"Kennel", 'N', "KENNEL"}, [](const Pet& pet) { return pet.name; }},
    {{"Tag", 0, "TAG"}, [](const Pet& pet) { return pet.tag; }},
});

const std::vector<FieldName>& pet_names() {
  static const std::vector<FieldName> names = names_of<Pet>(kPetFields);
  return names;
}

Layout by_letters(std::string_view format) { return parse_letter_format(format, pet_names(), "pet"); }
Layout by_names(std::string_view format) { return parse_named_format(format, pet_names(), "pet"); }

std::vector<std::string> lines_of(const std::vector<Pet>& pets, const Layout& layout, std::string_view sort) {
  Table<Pet> table(kPetFields, layout, parse_sort(sort, pet_names()).keys);
  table.add(pets);
  const std::vector<std::string_view> lines = table.lines();
  return {lines.begin(), lines.end()};
}

std::string shown(const Layout& layout, const Pet& pet = {"Rexford", 12}) {
  return lines_of({pet}, layout, "").front();
}

std::vector<std::string> sorted_names(const std::vector<Pet>& pets, std::string_view sort) {
  return lines_of(pets, by_letters("%j"), sort);
}

TEST(LetterFormat, PadsCutsAndKeepsTheTextBetween) {
  EXPECT_EQ(shown(by_letters("<%j|%9j|%.9j|%3j|%.3j|%.a>")), "<Rexford|Rexford  |  Rexford|Rex|Rex|12>");
  EXPECT_EQ(shown(by_letters("no field")), "no field");
  EXPECT_EQ(shown(by_letters("%all")), "12|Rexford|Rexford");
}

TEST(LetterFormat, AnUnknownLetterIsComplainedOfAndLeftAsText) {
  const Layout layout = by_letters("%a %-5j %.4");
  EXPECT_EQ(shown(layout), "12 %-5j %.4");
  ASSERT_EQ(layout.problems.size(), 2U);
  EXPECT_EQ(layout.problems.front().cause, "Invalid pet format specification: -");
}

TEST(LetterFormat, AHugeWidthIsCapped) { EXPECT_EQ(shown(by_letters("%99999999999999999999j")).size(), kWidestColumn); }

TEST(NamedFormat, IsTwentyWideUnlessAColonFollows) {
  EXPECT_EQ(shown(by_names("age,NAME:")), "12                  Rexford");
  EXPECT_EQ(shown(by_names("Age:.4|,Name:3 ,Name:\x1f")), "  12|Rex Rexford\x1f");
}

TEST(NamedFormat, SuggestsTheFieldThatWasMeant) {
  const Layout layout = by_names("nmae:5|,kenel,age:");
  EXPECT_EQ(shown(layout), "|12");
  ASSERT_EQ(layout.problems.size(), 2U);
  EXPECT_EQ(layout.problems.back().remedy, "did you mean Kennel?");
}

TEST(Cells, CountCharactersAndEscapeControls) {
  EXPECT_EQ(shown(by_letters("%3j|%.7j"), {"größe"}), "grö|  größe");
  EXPECT_EQ(shown(by_letters("%j"), {"a\nb\x1b"}), "a\\nb\\x1b");
}

RC_GTEST_PROP(Cells, AreExactlyAsWideAsAsked, (const std::string& value, bool right)) {
  const auto width = *rc::gen::inRange<std::size_t>(1, 40);
  std::string line;
  append_cell(line, value, {.width = width, .right = right});
  std::size_t characters = 0;
  for (std::string_view rest = line; !rest.empty(); rest.remove_prefix(utf8_length(rest)), ++characters) {
    RC_ASSERT(utf8_length(rest) > 0U);
  }
  RC_ASSERT(characters == width);
}

TEST(Sorting, GoesByNumbersTextAndHostOrder) {
  const std::vector<Pet> pets{{"n10", 9}, {"n2", 10}, {"m", 9}};
  EXPECT_THAT(sorted_names(pets, "a"), ElementsAre("n10", "m", "n2"));
  EXPECT_THAT(sorted_names(pets, "-a,+j"), ElementsAre("n2", "m", "n10"));
  EXPECT_THAT(sorted_names(pets, "name"), ElementsAre("m", "n10", "n2"));
  EXPECT_THAT(sorted_names(pets, "N"), ElementsAre("m", "n2", "n10"));
  EXPECT_THAT(sorted_names({}, "N,a"), IsEmpty());
  EXPECT_EQ(parse_sort("a,q,-", pet_names()).problems.size(), 2U);
}

RC_GTEST_PROP(Sorting, LaterKeysBreakTiesAndTheRestKeepTheirOrder, (bool names_descend, bool ages_descend)) {
  std::vector<Pet> pets;
  for (int count = *rc::gen::inRange(0, 30); count > 0; --count) {
    pets.push_back({*rc::gen::element<std::string>("", "a", "ab", "ä"), *rc::gen::element(-300, -1, 0, 9, 256),
                    std::to_string(count)});
  }
  const std::string sort = std::string(names_descend ? "-j" : "j") + (ages_descend ? ",-a" : ",a");
  const std::vector<std::string> tags = lines_of(pets, by_names("tag:"), sort);
  std::ranges::stable_sort(pets, [&](const Pet& a, const Pet& b) {
    if (a.name != b.name) return (a.name < b.name) != names_descend;
    return a.age != b.age && (a.age < b.age) != ages_descend;
  });
  RC_ASSERT(std::ranges::equal(tags, pets, {}, {}, &Pet::tag));
}

std::string history_header(std::string_view format, Parsable parsable = Parsable::kNo) {
  return HistoryLayout{parse_history_format(format).value(), parsable, "|"}.header();
}

TEST(HistoryFormat, TakesAbbreviationsAndWidths) {
  EXPECT_EQ(history_header("jobname%5, state%-7,ex"), "JobNa State   ExitCode \n----- ------- -------- \n");
  EXPECT_EQ(history_header("job,planned", Parsable::kDelimiterBetween), "JobID|Reserved\n");
  EXPECT_EQ(history_header("job,el", Parsable::kDelimiterAfterEach), "JobID|Elapsed|\n");
}

TEST(HistoryFormat, EveryFieldIsFoundByItsOwnName) {
  for (const HistoryField& field : history_fields()) {
    EXPECT_EQ(parse_history_format(field.name).value().front().field, &field) << field.name;
  }
}

TEST(HistoryFormat, RefusesUnknownFieldsAndBadWidths) {
  EXPECT_THAT(describe(parse_history_format("elapsde").error()), HasSubstr("did you mean Elapsed?"));
  for (const char* format : {"%5", "state%", "state%x", "state%--1", "state%99999999"}) {
    EXPECT_FALSE(parse_history_format(format)) << format;
  }
}

TEST(Spelling, SizesFollowTheUnitAskedFor) {
  EXPECT_EQ(format_size({2048}, {}), "2G");
  EXPECT_EQ(format_size({2048}, {.unconverted = true}), "2048M");
  EXPECT_EQ(format_size({100}, {.unit = 'G', .unconverted = true}), "0.10G");
  EXPECT_EQ(format_size({1}, {.unit = 'K'}), "1024K");
  EXPECT_EQ(format_kibibytes(63'732, {}), "63732K");
  EXPECT_EQ(format_kibibytes(1536, {}), "1.50M");
  EXPECT_EQ(format_kibibytes(2 * 1024 * 1024, {}), "2G");
}

TEST(Spelling, RelativeTimesGetCoarserWithDistance) {
  const TimePoint now = parse_date_time("2026-06-15T12:00", {}, Tense::kPast).value();
  EXPECT_EQ(format_relative_time(now + 90s, now), "12:01:30");
  EXPECT_EQ(format_relative_time(now - 13h, now), "Ystday 23:00");
  EXPECT_EQ(format_relative_time(now + 12h, now), "Tomorr 00:00");
  EXPECT_EQ(format_relative_time(now + 48h, now), "Wed 12:00");
  EXPECT_EQ(format_relative_time(now - 48h, now), "13 Jun 12:00");
  EXPECT_EQ(format_relative_time(now + 24h * 366, now), "16 Jun 2027");
}

TEST(Spelling, DevicesAreGroupedByType) {
  const std::vector<ListedDevice> devices{
      {"gpu", "a100", 0}, {"gpu", "t4", 1, false}, {"gpu", "a100", 2}, {"gpu", "", 3}};
  EXPECT_EQ(format_devices(devices, true), "gpu:a100:2(IDX:0,2),gpu:t4:0(IDX:N/A),gpu:1(IDX:3)");
}

}  // namespace
}  // namespace muster::cli
