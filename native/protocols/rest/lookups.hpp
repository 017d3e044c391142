#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "json_scores.hpp"
#include "result_cap.hpp"
#include "text_rows.hpp"

namespace sluice {

// One request for the ids of many rows, and each result back to the rows that have its id.
class Lookups {
 public:
  // The feature that holds the ids: the one that the URL lists, or else the one that matchOn names. Nothing for a
  // scorer that sends one row at a time.
  static std::optional<std::size_t> id_column(const CodecContext& context, std::optional<std::size_t> listed);

  // `values` must outlive it.
  Lookups(const CodecContext& context, const TextRows& values, std::size_t column, bool is_in_url);

  [[nodiscard]] std::size_t most_rows() const { return cap_.most_ids(); }
  // Rows share a request while their other features are equal, and their ids fit into a URL.
  [[nodiscard]] std::size_t rows_that_fit(const Table& table, Range rows) const;
  // The first row with each id.
  [[nodiscard]] std::vector<std::size_t> distinct(const Table& table, Range rows) const;

  // Each row's result, or null. `results` is a list in any order, or an object with the ids as its keys.
  [[nodiscard]] std::vector<const json::Value*> place(const json::Value& results, const Table& table, Range sent) const;
  // Throws RowsInDoubt if the service may have cut these results short.
  void require_whole(const json::Value& results, std::span<const json::Value* const> placed, const Table& table,
                     Range sent);
  void write(std::vector<const json::Value*> placed, RowSink& sink);

 private:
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
  ResultCap cap_;
};

}  // namespace sluice
