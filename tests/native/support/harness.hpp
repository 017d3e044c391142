#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec.hpp"
#include "failure.hpp"

namespace sluice::testing {

// A column's values as text: numbers as they are written, and "null" for a null.
using Texts = std::vector<std::string>;

template <typename T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

inline Field typed(Type type, std::string name = "") { return {std::move(name), type}; }
inline Field list_of(Field item, std::string name = "") { return {std::move(name), Type::List, {std::move(item)}}; }
inline Field struct_of(std::vector<Field> members, std::string name = "") {
  return {std::move(name), Type::Struct, std::move(members)};
}
inline Field map_of(Field key, Field value, std::string name = "") {
  return {std::move(name), Type::Map, {struct_of({std::move(key), std::move(value)})}};
}

inline bool takes_text(std::string_view protocol) {
  return protocol.starts_with("openai") || protocol == "anthropic" || protocol == "bedrock-converse" ||
         protocol == "rerank" || protocol == "decisions";
}

// Drives one codec as a stream does. Set `options`, `target` and the columns first.
class Harness {
 public:
  explicit Harness(std::string protocol, std::string path = "/score");

  // With two rows and an output of the first types that the protocol takes.
  static Harness fitting(const std::string& protocol);

  Harness& scalars(const std::string& name, Type type, const Texts& values);
  // Texts as `Field::two_clocks` has them.
  Harness& timestamps(const std::string& name, const Texts& values);
  // A row of the one text "null list" is that.
  Harness& lists(const std::string& name, Type type, const std::vector<Texts>& rows);
  // Each row as JSON.
  Harness& column(const Field& field, const Texts& rows);
  Harness& output(Field field);
  // Without any, the output is one double.
  Harness& output(Type type, bool list = false, const std::string& name = "");

  Codec& codec();
  // Answers the metadata requests in turn, an empty text with 404. Returns their targets.
  Texts metadata(const Texts& bodies);
  RowFaults screen();
  // These screen first.
  Request encode(std::optional<Range> rows = {});
  std::string body(std::optional<Range> rows = {});

  // The scores, as "1 2", "[1,2] [3,4]" or "(1,'a') {('k',2)}", with " | " between outputs. A row without one is
  // "<failed: why>" or
  // "<retried: why>", and a null struct is "no struct". For a StreamError, "error: " and its message, or "fatal: " if
  // it would end the task, or "doubt: " if it always halves the request.
  std::string decode(const Reply& reply, Range rows);
  std::string decode(const std::string& reply, std::size_t rows, const std::string& headers = "");
  // The same for each row, of the first output. Lets a StreamError through.
  Texts outcomes(const Reply& reply, Range rows);
  // The message of the StreamError that making the codec and giving it this metadata throws.
  std::string refusal(const Texts& bodies = {});

  wire::ProtocolConfigT options;
  std::string target;
  TimePoint now;
  // Of the last reply that was decoded.
  Usage usage;

 private:
  ColumnBuilder& add(const std::string& name, Type type, bool list);
  const Table& table();
  std::vector<Texts> decode_columns(const Reply& reply, Range rows);

  std::vector<Field> inputs_;
  std::vector<Field> outputs_;
  std::deque<Field> column_fields_;
  std::vector<ColumnBuilder> columns_;
  Table table_;
  std::unique_ptr<Codec> codec_;
};

}  // namespace sluice::testing
