#pragma once

#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime.hpp"

namespace sluice::testing {

// The test model. A row is one float: its own number.
inline float score_of(float row) { return (row * 2) + 1; }

// A `raw` stream with the options' defaults.
inline wire::StreamConfigT stream_config(const std::vector<std::string>& hosts, std::uint16_t port = 80) {
  wire::StreamConfigT config;
  config.service = std::make_unique<wire::ServiceConfigT>();
  config.service->max_connection_age_ms = 60'000;
  config.service->resolve_interval_ms = 30'000;
  for (const std::string& host : hosts) {
    wire::UrlT& url = *config.service->urls.emplace_back(std::make_unique<wire::UrlT>());
    url.host = url.authority = host;
    url.port = port;
    url.target = "/score";
    url.display = "http://" + host + "/score";
  }
  config.protocol = std::make_unique<wire::ProtocolConfigT>();
  config.protocol->name = "raw";
  config.protocol->reply_type = "float32";
  config.inputs.push_back(std::make_unique<Field>(Field{.name = "x", .type = Type::Float32, .required = true}));
  config.outputs.push_back(std::make_unique<Field>(Field{.name = "", .type = Type::Float32}));
  config.max_batch_bytes = 1'000'000;
  config.max_reply_bytes = 64U << 20U;
  config.max_memory = 128U << 20U;
  config.ordered = true;
  config.max_error_ratio = 0.1;
  config.request_timeout_ms = 60'000;
  config.retry_deadline_ms = 300'000;
  config.startup_timeout_ms = 20'000;
  config.server_messages = true;
  return config;
}

// Plays the JVM's part for one stream, over the rows from `first` until `end`.
class Partition {
 public:
  struct Outcome {
    std::size_t row;
    float score;
    // Empty for a row that was scored.
    std::string error;
  };

  Partition(Runtime& runtime, wire::StreamConfigT config, std::size_t first, std::size_t end)
      : runtime_(runtime), id_(runtime.open(std::move(config))), next_row_(first), end_(end) {}
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  ~Partition() { close(); }

  // Rows that are submitted as null.
  std::set<std::size_t> nulls;
  // Without this, rows are zeros and are only counted, which keeps long runs quick.
  bool keeps_rows = true;

  std::vector<Outcome> outcomes;
  std::size_t rows_out = 0;
  std::size_t most_open_batches = 0;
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
  bool step(Duration wait = {}) {
    const std::shared_ptr<Stream> stream = runtime_.find(id_);
    const auto& step = *flatbuffers::GetRoot<wire::Step>(stream->next(next_row_ < end_, wait).data());
    if (step.failure() != nullptr) {
      step.failure()->UnPackTo(&failure.emplace());
      if (failure->batch >= 0) {
        failed_row = first_rows_.at(failure->batch) + failure->row;
      }
    }
    if (step.result() != nullptr) {
      consume(*step.result());
    }
    if (step.demand_rows() > 0) {
      const std::size_t fitting = (step.demand_bytes() + sizeof(float) - 1) / sizeof(float);
      submit(*stream, std::min<std::size_t>({step.demand_rows(), fitting, end_ - next_row_}));
    }
    const bool did_work = step.result() != nullptr || step.demand_rows() > 0;
    if (failure || (next_row_ == end_ && first_rows_.empty())) {
      close();
    }
    return did_work;
  }

 private:
  void submit(Stream& stream, std::size_t rows) {
    const auto values = static_cast<std::uint32_t>(rows * sizeof(float));
    const std::uint32_t flags_at = (values + 7) / 8 * 8;
    const bool has_nulls = nulls.lower_bound(next_row_) != nulls.lower_bound(next_row_ + rows);
    const auto flags = static_cast<std::uint32_t>(has_nulls ? rows : 0);
    std::byte* bytes = stream.lend(flags_at + flags, 0).data();
    std::memset(bytes, 0, flags_at + flags);
    for (std::size_t i = 0; keeps_rows && i < rows; ++i) {
      const auto value = static_cast<float>(next_row_ + i);
      std::memcpy(bytes + (i * sizeof value), &value, sizeof value);
      if (has_nulls && nulls.contains(next_row_ + i)) {
        bytes[flags_at + i] = std::byte{1};
      }
    }
    flatbuffers::FlatBufferBuilder builder;
    const std::vector<wire::Column> columns{{{0, values}, {}, {flags_at, flags}, {}, {}}};
    builder.Finish(wire::CreateBatchDirect(builder, static_cast<std::uint32_t>(rows), &columns));
    stream.submit(*flatbuffers::GetRoot<wire::Batch>(builder.GetBufferPointer()));
    first_rows_[submitted_++] = std::exchange(next_row_, next_row_ + rows);
    most_open_batches = std::max(most_open_batches, first_rows_.size());
  }

  void consume(const wire::Result& result) {
    const std::size_t first = first_rows_.at(result.batch());
    first_rows_.erase(result.batch());
    rows_out += result.rows();
    const std::size_t start = outcomes.size();
    const std::uint8_t* values = result.data()->data() + result.columns()->Get(0)->values().offset();
    for (std::size_t i = 0; keeps_rows && i < result.rows(); ++i) {
      std::memcpy(&outcomes.emplace_back(Outcome{.row = first + i}).score, values + (i * sizeof(float)), sizeof(float));
    }
    for (const wire::Failure* bad : *result.failures()) {
      outcomes.at(start + bad->row()).error = bad->kind()->str();
    }
  }

  Runtime& runtime_;
  std::int64_t id_;
  std::size_t next_row_;
  std::size_t end_;
  bool is_closed_ = false;
  std::int64_t submitted_ = 0;
  std::map<std::int64_t, std::size_t> first_rows_;
};

}  // namespace sluice::testing
