#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "registry.hpp"
#include "runtime.hpp"

namespace sluice::testing {

// The test model. A row is its own number, as a float or as text.
inline float score_of(float row) { return (row * 2) + 1; }

// A `raw` stream with the options' defaults.
wire::StreamConfigT stream_config(const std::vector<std::string>& hosts, std::uint16_t port = 80);

// Plays the JVM's part for one stream, over the rows from `first` until `end`.
class Partition {
 public:
  struct Outcome {
    std::size_t row;
    float score;
    // Empty for a row that was scored.
    std::string error;
    // The error's message, or else a score that is text or JSON.
    std::string text;
  };

  Partition(Runtime& runtime, wire::StreamConfigT config, std::size_t first, std::size_t end)
      : runtime_(runtime), id_(runtime.open(std::move(config))), next_row_(first), end_(end) {}
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  ~Partition() { close(); }

  // Rows that are submitted as null.
  std::set<std::size_t> nulls;
  // Blanks that follow a row's text.
  std::function<std::size_t(std::size_t)> padding;
  // In place of its number.
  std::function<std::string(std::size_t)> text_of;
  // Without this, rows are zeros and are only counted, which keeps long runs quick.
  bool keeps_rows = true;

  std::vector<Outcome> outcomes;
  std::size_t rows_out = 0;
  wire::Counters counters;
  std::size_t most_open_batches = 0;
  std::size_t largest_batch = 0;
  std::optional<wire::FailureT> failure;
  // The row that the failure names.
  std::optional<std::size_t> failed_row;

  [[nodiscard]] std::int64_t id() const { return id_; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  [[nodiscard]] std::size_t next_row() const { return next_row_; }

  void close() {
    is_closed_ = true;
    runtime_.close(id_);
  }

  // False if there was nothing to do.
  bool step(Duration wait = {});

 private:
  void submit(Stream& stream, std::size_t rows);
  void consume(const wire::Result& result, const std::vector<std::byte>& data, Type type);

  Runtime& runtime_;
  std::int64_t id_;
  std::size_t next_row_;
  std::size_t end_;
  bool is_closed_ = false;
  std::int64_t submitted_ = 0;
  std::map<std::int64_t, std::size_t> first_rows_;
};

}  // namespace sluice::testing
