#pragma once

#include <string>
#include <vector>

#include "codec.hpp"
#include "json_request.hpp"
#include "json_scores.hpp"
#include "text_rows.hpp"

namespace sluice {

// A protocol that puts rows of JSON between two fixed texts, and finds scores somewhere in a JSON reply.
class JsonCodec : public Codec {
 public:
  [[nodiscard]] std::size_t max_rows() const override { return options_.single_row ? 1 : values_.max_rows(); }
  void screen(const Table& table, RowFaults& faults) override { values_.screen(table, faults); }
  Request encode(const Table& table, Range rows) override;
  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override;
  [[nodiscard]] std::string describe() const override;

 protected:
  // `usual` and `missing` hold where the options rowFormat and missingValue are not given.
  JsonCodec(const CodecContext& context, RowFormat usual, std::string_view missing);

  // Null where the whole reply is the scores.
  [[nodiscard]] virtual const json::Value* scores_in(const json::Value& reply) const = 0;

  [[nodiscard]] const wire::ProtocolConfigT& options() const { return options_; }
  [[nodiscard]] RowFormat format() const { return format_; }
  void set_envelope(std::string before, std::string after);
  void set_usual_missing(std::string_view usual) { values_.set_missing(json_missing(options_, usual)); }
  // Members, each followed by a comma, that begin every record.
  void set_constants(std::string members) { constants_ = std::move(members); }

 private:
  void write_cell(const Column& column, std::size_t row);
  void write_row(const Table& table, std::size_t row);
  void write_rows(const Table& table, Range rows);
  void write_columns(const Table& table, Range rows);

  const wire::ProtocolConfigT& options_;
  RowFormat format_;
  TextRows values_;
  JsonScores scores_;
  std::vector<std::string> quoted_names_;
  std::string before_;
  std::string after_;
  std::string constants_;
  TextWriter out_;
};

// One list of numbers, as an ML vector is.
inline bool is_one_vector(std::span<const Field> inputs) {
  return inputs.size() == 1 && inputs[0].is_list() && !has_text(inputs);
}

}  // namespace sluice
