#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec.hpp"
#include "json_document.hpp"
#include "placement.hpp"

namespace sluice {

// Reads scores in the forms that JSON servers give them. An odd result is its own row's error.
class JsonScores {
 public:
  explicit JsonScores(const CodecContext& context);

  // Leads from a result that has been placed to the part of it that counts.
  using Descend = std::function<const json::Value&(const json::Value&)>;

  // `scores` is a list of results, or an object with such a list for each output.
  void read_rows(const json::Value& scores, const Table& table, Range sent, RowSink& sink, const Descend& descend = {});
  // A result is a value, a list of them at any depth, or an object with one of those for each output.
  void read_row(const json::Value& result, const Table& table, Range sent, RowSink& sink);

  // One result for each row, in their order.
  void read_placed(std::span<const json::Value* const> results, RowSink& sink);

  // A line on what the first reply held.
  [[nodiscard]] const std::string& describe() const { return description_; }

 private:
  // The key that scores have stood under where no option named one; empty for a bare value.
  using SeenKey = std::optional<std::string>;

  void read_columns(const json::Value& columns, const Table& table, Range sent, RowSink& sink);
  // `key` names one of the `columns`, which may be about failures.
  void fail_reported_rows(const json::Value& columns, const json::Value& key, const Order& order, RowSink& sink) const;
  void list_results(const json::Value& list, std::size_t rows, bool keeps_lists);
  Order place_results(const Table& table, Range sent);
  // True if any row got a score.
  bool append_results(const Order& order, std::size_t rows, std::string_view wanted, ColumnBuilder& out, RowSink& sink,
                      const Descend& descend = {});
  void append_result(const json::Value& result, std::string_view wanted, ColumnBuilder& out);
  void append_score(const json::Value& value, ColumnBuilder& out);
  // The key of an output's member. Null for a struct's field that is left out.
  const json::Value* choose(const json::Value& object, std::string_view wanted);

  CodecContext context_;
  Placement placement_;
  std::vector<const json::Value*> results_;
  bool has_objects_ = false;
  std::vector<const json::Value*> scalars_;
  std::string description_;
  SeenKey column_key_;
  SeenKey result_key_;
};

}  // namespace sluice
