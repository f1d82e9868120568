#pragma once

#include <chrono>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>

#include "base/limits.h"
#include "base/packed_texts.h"
#include "base/rare_text.h"
#include "base/result.h"
#include "base/shared.h"
#include "base/units.h"

// Encodes plain structs (see MUSTER_FIELDS) as Protocol Buffers, by proto3's rules: zeros are left out, absent
// fields read as zero, and unknown fields are skipped. A variant is a message with one field, numbered by its
// alternative; std::monostate comes first and stands for an alternative that this release does not know.
//
// Slow to compile: include it only where a message type's encode and decode functions are defined.
namespace muster::codec {
namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T> || kIs<T, Quantity> || kIs<T, std::chrono::duration> ||
                 kIs<T, std::chrono::time_point>;

template <Number T>
std::uint64_t to_varint(T value) {
  if constexpr (kIs<T, Quantity>) {
    return to_varint(value.value);
  } else if constexpr (kIs<T, std::chrono::duration>) {
    return to_varint(value.count());
  } else if constexpr (kIs<T, std::chrono::time_point>) {
    return to_varint(value.time_since_epoch());
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <Number T>
T from_varint(std::uint64_t bits) {
  if constexpr (kIs<T, Quantity> || kIs<T, std::chrono::duration>) {
    return T{static_cast<std::int64_t>(bits)};
  } else if constexpr (kIs<T, std::chrono::time_point>) {
    return T{from_varint<typename T::duration>(bits)};
  } else {
    return static_cast<T>(bits);
  }
}

class Writer {
 public:
  [[nodiscard]] std::string take_bytes() && {
    bytes_.resize(size_);
    return std::move(bytes_);
  }

  template <class T>
  void write_message(const T& message) {
    if constexpr (kIs<T, std::variant>) {
      const auto tag = static_cast<std::uint32_t>(message.index());
      if (tag != 0) std::visit([&](const auto& chosen) { write_value(tag, chosen); }, message);
    } else if constexpr (!std::is_empty_v<T>) {
      message.visit_fields([&](const auto&... fields) {
        std::uint32_t tag = 0;
        (write_field(++tag, fields), ...);
      });
    }
  }

 private:
  template <class T>
  void write_field(std::uint32_t tag, const T& field) {
    if constexpr (kIs<T, std::vector>) {
      for (const auto& element : field) write_value(tag, element);
    } else if constexpr (kIs<T, std::optional> || kIs<T, Rare> || kIs<T, std::shared_ptr>) {
      if (field) write_value(tag, *field);
    } else if constexpr (kIs<T, Shared>) {
      write_value(tag, *field);
    } else if constexpr (Number<T>) {
      if (field != T{}) write_value(tag, field);
    } else if constexpr (std::is_same_v<T, std::string>) {
      if (!field.empty()) write_value(tag, field);
    } else if constexpr (std::is_same_v<T, RareText>) {
      write_field(tag, field.str());
    } else if constexpr (std::is_same_v<T, PackedTexts>) {
      room_for(field.text_bytes());
      for (std::size_t index = 0; index < field.size(); ++index) write_value(tag, field[index]);
    } else {
      write_value(tag, field);
    }
  }

  // Writes the value even if it is zero or empty.
  template <class T>
  void write_value(std::uint32_t tag, const T& value) {
    if constexpr (Number<T>) {
      write_head(tag, protozero::pbf_wire_type::varint, to_varint(value));
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
      write_head(tag, protozero::pbf_wire_type::length_delimited, value.size());
      size_ += value.copy(room_for(value.size()), value.size());
    } else {
      // In place, behind a length of zero: protozero's own nesting would drop an empty message.
      write_head(tag, protozero::pbf_wire_type::length_delimited, 0);
      const std::size_t start = size_;
      write_message(value);
      mend_length(start);
    }
  }

  void write_head(std::uint32_t tag, protozero::pbf_wire_type type, std::uint64_t number) {
    char* const head = room_for(std::size_t{2} * protozero::max_varint_length);
    const int tag_size = protozero::add_varint_to_buffer(head, (tag << 3U) | std::to_underlying(type));
    size_ += tag_size + protozero::add_varint_to_buffer(head + tag_size, number);
  }

  void mend_length(std::size_t start) {
    const std::size_t length = size_ - start;
    if (const std::size_t more = protozero::length_of_varint(length) - 1; more > 0) {
      room_for(more);
      std::memmove(bytes_.data() + start + more, bytes_.data() + start, length);
      size_ += more;
    }
    protozero::add_varint_to_buffer(&bytes_[start - 1], length);
  }

  // With some to spare, or what follows a long text would move it to new memory.
  char* room_for(std::size_t bytes) {
    constexpr std::size_t kSpare = 480;
    if (bytes_.size() - size_ < bytes) bytes_.resize(size_ + bytes + kSpare);
    return bytes_.data() + size_;
  }

  std::string bytes_;
  std::size_t size_ = 0;  // How many of them have been written.
};

struct Malformed : protozero::exception {};

struct AnyFields {
  void operator()(const auto&... /*fields*/) const {}
};

class Reader {
 public:
  template <class T>
  void read_message(protozero::data_view bytes, T& message) {
    protozero::pbf_reader reader(bytes);
    if constexpr (kIs<T, std::variant>) {
      while (reader.next()) read_alternative(reader, message);
    } else if constexpr (!std::is_empty_v<T>) {
      message.visit_fields([&](auto&... fields) {
        (clear(fields), ...);
        while (reader.next()) {
          std::uint32_t tag = 0;
          if (!((++tag == reader.tag() && (read_field(reader, fields), true)) || ...)) reader.skip();
        }
        (require_presence(fields), ...);
      });
    }
    if constexpr (requires { message.valid(); }) {
      if (!message.valid()) throw Malformed();
    }
  }

 private:
  template <class T>
  static void clear(T& field) {
    if constexpr (Number<T>) field = T{};
    if constexpr (requires { field.clear(); }) field.clear();
  }

  template <class T>
  static void require_presence(const T& field) {
    if constexpr (kIs<T, std::shared_ptr>) {
      if (!field) throw Malformed();
    } else if constexpr (requires { field.visit_fields(AnyFields()); }) {
      // A part that was left out has not been read, and so not checked.
      field.visit_fields([](const auto&... inner) { (require_presence(inner), ...); });
    }
  }

  template <std::size_t Index = 1, class Variant>
  void read_alternative(protozero::pbf_reader& reader, Variant& variant) {
    if constexpr (Index == std::variant_size_v<Variant>) {
      reader.skip();
    } else if (reader.tag() == Index) {
      read_field(reader, variant.template emplace<Index>());
    } else {
      read_alternative<Index + 1>(reader, variant);
    }
  }

  template <class T>
  void read_field(protozero::pbf_reader& reader, T& field) {
    if constexpr (kIs<T, std::vector>) {
      spend(sizeof(typename T::value_type));
      read_field(reader, field.emplace_back());
    } else if constexpr (kIs<T, std::optional>) {
      read_field(reader, field.emplace());
    } else if constexpr (kIs<T, Rare>) {
      spend(sizeof(*field));
      read_field(reader, field.emplace());
    } else if constexpr (kIs<T, Shared>) {
      read_shared(reader, field);
    } else if constexpr (kIs<T, std::shared_ptr>) {
      spend(sizeof(*field));
      auto value = std::make_shared<std::remove_const_t<typename T::element_type>>();
      read_field(reader, *value);
      field = std::move(value);
    } else if constexpr (Number<T>) {
      if (reader.wire_type() != protozero::pbf_wire_type::varint) throw Malformed();
      field = from_varint<T>(reader.get_uint64());
    } else {
      if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) throw Malformed();
      const protozero::data_view bytes = reader.get_view();
      if constexpr (std::is_same_v<T, std::string>) {
        field.assign(bytes.data(), bytes.size());
      } else if constexpr (std::is_same_v<T, RareText>) {
        spend(sizeof(std::string));
        field = std::string_view(bytes.data(), bytes.size());
      } else if constexpr (std::is_same_v<T, PackedTexts>) {
        spend(sizeof(std::string));  // It may be unpacked.
        if (field.empty()) field.reserve(bytes.size() + reader.length());
        field.push_back({bytes.data(), bytes.size()});
      } else {
        read_message(bytes, field);
      }
    }
  }

  // An empty one stays blank, and so takes no memory.
  template <class T>
  void read_shared(protozero::pbf_reader& reader, Shared<T>& field) {
    if (is_empty_message(reader)) {
      reader.skip();
      return;
    }
    spend(sizeof(T));
    read_field(reader, field.edit());
  }

  static bool is_empty_message(protozero::pbf_reader ahead) {
    return ahead.wire_type() == protozero::pbf_wire_type::length_delimited && ahead.get_view().empty();
  }

  // Two bytes can stand for a large struct, so a message's size alone does not bound its memory.
  void spend(std::size_t bytes) {
    if (bytes > budget_) throw Malformed();
    budget_ -= bytes;
  }

  std::size_t budget_ = 4 * limits::kMessageBytes;
};

}  // namespace detail

template <class T>
[[nodiscard]] std::string encode(const T& message) {
  detail::Writer writer;
  writer.write_message(message);
  return std::move(writer).take_bytes();
}

// The number at a path of field numbers, found without decoding the rest. Absent if there is none, or on bad bytes.
[[nodiscard]] inline std::optional<std::uint64_t> peek(std::string_view bytes,
                                                       std::initializer_list<std::uint32_t> messages,
                                                       std::uint32_t field) {
  try {
    protozero::pbf_reader reader(bytes.data(), bytes.size());
    for (const std::uint32_t tag : messages) {
      if (!reader.next(tag, protozero::pbf_wire_type::length_delimited)) return std::nullopt;
      reader = reader.get_message();
    }
    return reader.next(field, protozero::pbf_wire_type::varint) ? std::optional(reader.get_uint64()) : std::nullopt;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

template <class T>
[[nodiscard]] Result<T> decode(std::string_view bytes) {
  try {
    Result<T> message;
    detail::Reader().read_message({bytes.data(), bytes.size()}, *message);
    return message;
  } catch (const protozero::exception&) {
    return fail(Errc::kBadValue, "the message is malformed", "check that both ends are Muster programs");
  }
}

}  // namespace muster::codec
