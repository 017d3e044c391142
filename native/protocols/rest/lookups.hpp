#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "json_scores.hpp"
#include "text_rows.hpp"

namespace sluice {

// One request for the ids of many rows, and each result back to the rows that have its id.
class Lookups {
 public:
  // One reply's results, and each row's among them.
  struct Found {
    const json::Value* results = nullptr;
    std::vector<const json::Value*> placed;
  };
  // The rows whose ids are to be asked for again, and what to keep until then.
  struct Rest {
    std::vector<std::size_t> rows;
    std::string kept;
  };

  // The feature that holds the ids: the one that the URL lists, or else the one that matchOn names. Nothing for a
  // scorer that sends one row at a time.
  static std::optional<std::size_t> id_column(const CodecContext& context, std::optional<std::size_t> listed);

  // `values` must outlive it.
  Lookups(const CodecContext& context, const TextRows& values, std::size_t column, bool is_in_url);

  // Rows share a request while their other features are equal, and their ids fit into a URL.
  [[nodiscard]] std::size_t rows_that_fit(const Table& table, Range rows) const;
  // The first row with each id.
  [[nodiscard]] std::vector<std::size_t> distinct(const Table& table, Range rows) const;

  // Each row's result, or null. `results` is a list in any order, or an object with the ids as its keys.
  [[nodiscard]] std::vector<const json::Value*> place(const json::Value& results, const Table& table, Range sent) const;
  void write(std::vector<const json::Value*> placed, RowSink& sink);
  // Writes the rows' results from this reply and the earlier ones, unless the server may have cut this one short.
  std::optional<Rest> settle(Found found, const Table& table, Range sent, RowSink& sink);

 private:
  bool may_be_cut_short(const json::Value& results, const RowSink& sink);
  // The same however a server writes it back: 7, 7.0 or "7".
  [[nodiscard]] std::string identity_of(std::string_view id) const;
  [[nodiscard]] std::string id_at(const Table& table, std::size_t row) const;

  CodecContext context_;
  const TextRows& values_;
  std::size_t column_;
  bool is_in_url_;
  std::string key_;
  wire::ProtocolConfigT score_options_;
  JsonScores scores_;
};

}  // namespace sluice
