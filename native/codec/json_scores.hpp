#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column_builder.hpp"
#include "json_document.hpp"
#include "message.hpp"

namespace sluice {

// Throws if `text`, which is all or the start of the reply's body, is not JSON.
json::Document parse_reply(std::string_view text, json::Lists lists = json::Lists::kAsWritten);

// Appends a number, a text, a boolean or a null.
void append_value(ColumnBuilder& out, const json::Value& value);

// Appends one row: the `chosen` ones of `scalars`.
void append_values(ColumnBuilder& out, std::span<const json::Value* const> scalars, Range chosen);

// Adds the scalars in `value`, however its arrays are nested.
void flatten(const json::Value& value, std::vector<const json::Value*>& scalars);

std::vector<std::string_view> keys_of(const json::Value& object);

// Reads scores in the forms that JSON servers give them.
class JsonScores {
 public:
  explicit JsonScores(const wire::ProtocolConfigT& options) : options_(options) {}

  // `scores` is a list of rows, or an object with such a list for each output.
  void read_rows(const json::Value& scores, std::size_t rows, std::span<ColumnBuilder> outputs);
  // A row is a value, a list of them at any depth, or an object with one of those for each output.
  void read_row(const json::Value& row, std::span<ColumnBuilder> outputs);

  // A line on what the first reply held.
  [[nodiscard]] const std::string& describe() const { return description_; }

 private:
  // For each output, the key that its first score stood under where no option named one; empty for a bare value.
  using FirstKeys = std::map<std::string, std::string>;

  const json::Value& choose(const json::Value& object, std::string_view wanted, const Field& output, FirstKeys& first);
  static void require_same_key(std::string_view key, const Field& output, FirstKeys& first);
  void append_rows(const json::Value& list, std::size_t rows, std::string_view wanted, ColumnBuilder& out);
  void append_one(const json::Value& row, std::string_view wanted, ColumnBuilder& out);

  const wire::ProtocolConfigT& options_;
  std::vector<const json::Value*> scalars_;
  std::string description_;
  FirstKeys reply_keys_;
  FirstKeys row_keys_;
};

}  // namespace sluice
