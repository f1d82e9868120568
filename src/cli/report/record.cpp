#include "cli/report/record.h"

#include "base/text.h"

namespace muster::cli {

Record& Record::line(std::initializer_list<Pair> pairs, std::size_t extra_indent) {
  if (!text_.empty()) text_ += one_line_ ? " " : "\n   ";
  text_.append(extra_indent, ' ');
  for (const Pair& pair : pairs) {
    if (&pair != pairs.begin()) text_ += ' ';
    text_ += pair.key;
    text_ += '=';
    text_ += printable(pair.value);
  }
  return *this;
}

Record& Record::line_if_set(std::string_view key, std::string_view value) {
  return value.empty() ? *this : line({{key, value}});
}

}  // namespace muster::cli
