#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Reads the --format, --Format and --sort of squeue and sinfo, and lays text out in columns.
namespace muster::cli {

inline constexpr std::size_t kWidestColumn = 10'000;

// How a value that is wider than its column is cut.
enum class Cut : std::uint8_t {
  kAlways,
  kUnlessRight,  // Aligned right, it is shown whole: "2-00:00:00" in nine places.
  kBeforeStar,   // The mark of the default partition stays.
};

// The ways that a field is asked for, and its heading.
struct FieldName {
  std::string_view name;  // For --Format, in any case.
  char letter{};          // For --format and --sort; 0 if it has none.
  std::string_view header;
  Cut cut{};
};

struct Column {
  std::size_t field{};  // In the table.
  std::size_t width{};  // 0 for as wide as the value.
  bool right{};
  std::string suffix;
};

struct Layout {
  std::string prefix;
  std::vector<Column> columns;
  std::vector<Error> problems;  // As in Slurm, an unknown field is complained of, and the report goes on.
};

// "%.18i %j|%T", or "%all". `subject` is for messages: "job".
[[nodiscard]] Layout parse_letter_format(std::string_view text, std::span<const FieldName> fields,
                                         std::string_view subject);

// "JobID:.18,Name:|,State"
[[nodiscard]] Layout parse_named_format(std::string_view text, std::span<const FieldName> fields,
                                        std::string_view subject);

struct SortKey {
  std::size_t field{};
  bool descending{};
  bool as_configured{};  // sinfo's "#P"
};

struct Ordering {
  std::vector<SortKey> keys;
  std::vector<Error> problems;
};

// "P,t,-p"; a field's name will do in place of its letter.
[[nodiscard]] Ordering parse_sort(std::string_view text, std::span<const FieldName> fields);

// The first `count` characters of UTF-8 text.
[[nodiscard]] std::string_view first_characters(std::string_view text, std::size_t count);

// Adds blanks until `text` is `width` characters wide.
void append_padded(std::string& line, std::string_view text, std::size_t width, bool right);

// Escapes the value, cuts or pads it to the column's width, and adds the suffix.
void append_cell(std::string& line, std::string_view value, const Column& column, Cut how = Cut::kAlways);

// "Did you mean", or else where to find the fields.
[[nodiscard]] std::string field_remedy(std::string_view word, std::span<const std::string_view> names,
                                       std::string_view listing_flag);

// For --help: the fields' letters and names.
[[nodiscard]] std::string list_fields(std::span<const FieldName> fields);

}  // namespace muster::cli
