#pragma once

#include <string>
#include <vector>

#include "codec.hpp"
#include "json_reply.hpp"
#include "json_request.hpp"
#include "json_scores.hpp"
#include "more_pages.hpp"
#include "reply_checks.hpp"
#include "reply_path.hpp"
#include "text_rows.hpp"

namespace sluice {

// A protocol that puts rows of JSON between two fixed texts, and finds scores somewhere in a JSON reply.
class JsonCodec : public Codec {
 public:
  [[nodiscard]] std::size_t max_rows() const override { return options_.single_row ? 1 : values_.max_rows(); }
  void screen(const Table& table, RowFaults& faults) override { values_.screen(table, faults); }
  void encode(const Table& table, Range rows, Request& request) override;
  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override;
  [[nodiscard]] StatusRules status_rules() const override;
  [[nodiscard]] DataTest data_test() const override;
  [[nodiscard]] std::string describe() const override;

 protected:
  // `usual` and `missing` hold where the options rowFormat and missingValue are not given.
  JsonCodec(const CodecContext& context, RowFormat usual, std::string_view missing);

  // Null where all of `root` is the scores.
  [[nodiscard]] virtual const json::Value* scores_in(const json::Value& /*root*/) const { return nullptr; }

  [[nodiscard]] const CodecContext& context() const { return context_; }
  [[nodiscard]] const wire::ProtocolConfigT& options() const { return options_; }
  [[nodiscard]] RowFormat format() const { return format_; }
  // The length of a row that is one vector.
  [[nodiscard]] std::size_t vector_width() const { return values_.width(0); }
  void set_envelope(std::string before, std::string after);
  void set_usual_missing(std::string_view usual) { values_.set_missing(json_missing(options_, usual)); }
  void wrap_base64() { values_.wrap_base64(); }
  // Members, each followed by a comma, that begin every record.
  void set_constants(std::string members) { constants_ = std::move(members); }
  // The dimensions in which to nest a row that is one vector.
  void set_row_shape(std::vector<std::size_t> shape) { row_shape_ = std::move(shape); }

 private:
  const json::Value& find_scores(JsonReply& reply, ReplyPath& rest) const;
  [[nodiscard]] bool may_be_cut(const Reply& reply) const;
  void read_whole_body(const Reply& reply, const Table& table, Range sent, RowSink& sink);
  void write_nested(const Column& column, Range values, std::span<const std::size_t> shape);
  void write_row(const Table& table, Range rows, std::size_t row);
  void write_rows(const Table& table, Range rows);
  void write_columns(const Table& table, Range rows);

  CodecContext context_;
  const wire::ProtocolConfigT& options_;
  RowFormat format_;
  TextRows values_;
  JsonScores scores_;
  MorePages more_pages_;
  OpenEnds open_ends_;
  std::vector<std::size_t> row_shape_;
  std::vector<std::string> quoted_names_;
  std::string before_;
  std::string after_;
  std::string constants_;
  TextWriter out_;
};

// One list of numbers, as an ML vector is, or one tensor.
inline bool is_one_vector(std::span<const Field> inputs) {
  return inputs.size() == 1 && inputs[0].is_list() && are_numbers(inputs);
}

}  // namespace sluice
