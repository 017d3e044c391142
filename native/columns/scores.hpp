#pragma once

// What all protocols do with a reply's values. All of it throws StreamError where a score would be a guess.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "column_builder.hpp"
#include "exact.hpp"

namespace sluice {

[[noreturn]] void refuse_score(Type wanted);
[[noreturn]] void refuse_count(std::size_t found, std::size_t rows);

// These append a value as the type that the user asked for, or throw if that would change it.
void append_digits(ColumnBuilder& out, std::string_view number);
void append_boolean(ColumnBuilder& out, bool value);
// For a binary column, the text is base64.
void append_text(ColumnBuilder& out, std::string_view text);
// For bytes that no parser has checked. A binary column takes them as they are.
void append_utf8(ColumnBuilder& out, std::string_view text);

// For vectors that must all have one length, which is `seen` unless that is 0. Only the user can say which of two is
// right: to trust the first would let one odd row fail all others.
void require_same_width(std::size_t& seen, std::size_t width);

std::string digits_of(double value);
std::string digits_of(float value);

template <typename From>
void append_number(ColumnBuilder& out, From value) {
  const Type wanted = out.field().item_type();
  if (!is_number(wanted)) {
    if constexpr (std::is_integral_v<From>) {
      append_digits(out, std::to_string(value));
    } else {
      append_digits(out, digits_of(value));
    }
    return;
  }
  visit_number(wanted, [&]<typename To>(To) {
    const std::optional<To> converted = convert_exactly<To>(value);
    if (!converted || (wanted == Type::Bool && *converted > To{1})) {
      refuse_score(wanted);
    }
    out.items().push(*converted);
  });
}

// Which of a row's `width` values make its score: all for a list, else the one that outputIndex names or the only one.
// Throws if the options do not say, or name one that is not there.
Range chosen_values(std::size_t width, const Field& output, const wire::ProtocolConfigT& options);

// Appends one row, calling `append(i)` for each chosen value.
template <typename Append>
void append_row(ColumnBuilder& out, Range chosen, const Append& append) {
  for (std::size_t i = chosen.begin; i < chosen.end; ++i) {
    append(i);
  }
  if (out.field().is_list()) {
    out.end_list();
  }
}

// The name of the model's output that fills `output`, or empty for "the only one".
inline const std::string& wanted_name(const Field& output, const wire::ProtocolConfigT& options) {
  return output.name.empty() ? options.output_name : output.name;
}

// The place of `wanted` among a reply's `names`. The error lists them.
std::size_t choose_output(std::string_view wanted, std::span<const std::string_view> names);

// For a `wanted` name that a reply lacks. Throws if its `key` is that in another letter case, and no sibling's name.
void require_same_case(std::string_view key, std::string_view wanted, std::span<const Field> siblings = {});

// For a reply whose only output has no name.
void require_no_name(std::string_view wanted);

// 'a', 'b' and 'c', kept short and printable, since they may come from a server.
std::string listed(std::span<const std::string_view> names);

}  // namespace sluice
