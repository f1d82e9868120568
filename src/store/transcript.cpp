#include "store/transcript.h"

#include <algorithm>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/overloaded.h"

namespace muster::store {
namespace {

// Fields count in their order. A statement's text comes once, before its first run, and values before each run.
constexpr std::uint32_t kTextField = 1;
constexpr std::uint32_t kRunField = 2;  // The statement's place among the texts.
constexpr std::uint32_t kNullField = 3;
constexpr std::uint32_t kNumberField = 4;
constexpr std::uint32_t kBytesField = 5;

std::string_view view_of(protozero::data_view view) { return {view.data(), view.size()}; }

std::unexpected<Error> damaged_transcript() { return fail(Errc::kBadValue, "an entry is damaged"); }

Result<> run_transcript(protozero::pbf_reader reader, Database& database) {
  using protozero::tag_and_type;
  using enum protozero::pbf_wire_type;
  std::vector<std::string_view> statements;
  std::vector<Value> values;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case tag_and_type(kTextField, length_delimited): statements.push_back(view_of(reader.get_view())); break;
      case tag_and_type(kNumberField, varint): values.emplace_back(reader.get_int64()); break;
      case tag_and_type(kBytesField, length_delimited): values.emplace_back(view_of(reader.get_view())); break;
      case tag_and_type(kNullField, varint):
        reader.skip();
        values.emplace_back(nullptr);
        break;
      case tag_and_type(kRunField, varint): {
        const std::uint64_t place = reader.get_uint64();
        if (place >= statements.size()) return damaged_transcript();
        MUSTER_TRY(database.run_with(statements[place], values, {}));
        values.clear();
        break;
      }
      default: return damaged_transcript();
    }
  }
  return {};
}

}  // namespace

void Transcript::add(std::string_view sql, std::span<const Value> values) {
  protozero::pbf_writer writer(bytes_);
  const auto place = static_cast<std::size_t>(std::ranges::find(statements_, sql) - statements_.begin());
  if (place == statements_.size()) writer.add_string(kTextField, statements_.emplace_back(sql));
  for (const Value& value : values) {
    std::visit(Overloaded{[&](std::nullptr_t) { writer.add_uint64(kNullField, 0); },
                          [&](std::int64_t number) { writer.add_int64(kNumberField, number); },
                          [&](std::string_view bytes) { writer.add_bytes(kBytesField, bytes.data(), bytes.size()); }},
               value);
  }
  writer.add_uint64(kRunField, place);
}

Result<> Transcript::replay(std::string_view bytes, Database& database) {
  try {
    return run_transcript({bytes.data(), bytes.size()}, database);
  } catch (const protozero::exception&) {
    return damaged_transcript();
  }
}

}  // namespace muster::store
