#include "partition.hpp"

#include <array>
#include <cstring>

#include "column_io.hpp"
#include "packed.hpp"

namespace sluice::testing {
namespace {

std::unique_ptr<wire::FieldT> make_field(const char* name, Type type) {
  auto field = std::make_unique<wire::FieldT>();
  field->name = name;
  field->type = type;
  return field;
}

}  // namespace

wire::StreamConfigT stream_config(const std::vector<std::string>& hosts, std::uint16_t port) {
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
  config.inputs.push_back(make_field("x", Type::Float32));
  config.inputs.front()->required = true;
  config.outputs.push_back(make_field("", Type::Float32));
  config.max_batch_bytes = 1'000'000;
  config.max_reply_bytes = 64U << 20U;
  config.max_memory = 128U << 20U;
  config.ordered = true;
  config.is_alone = true;
  config.max_error_ratio = 0.1;
  config.request_timeout_ms = 60'000;
  config.retry_deadline_ms = 300'000;
  config.startup_timeout_ms = 20'000;
  config.server_messages = true;
  return config;
}

bool Partition::step(Duration wait) {
  const std::shared_ptr<Stream> stream = runtime_.find(id_);
  const Stream::Step next = stream->next(next_row_ < end_, wait);
  const auto& step = *flatbuffers::GetSizePrefixedRoot<wire::Step>(next.message.data());
  counters = *step.counters();
  if (step.failure() != nullptr) {
    step.failure()->UnPackTo(&failure.emplace());
    if (failure->batch >= 0) {
      failed_row = first_rows_.at(failure->batch) + failure->row;
    }
  }
  if (step.result() != nullptr) {
    consume(*step.result(), packed(next.columns), stream->config().outputs.front()->type);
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

void Partition::submit(Stream& stream, std::size_t rows) {
  const Field field{.type = stream.config().inputs.front()->type};
  ColumnBuilder builder(field);
  for (std::size_t row = next_row_; keeps_rows && row < next_row_ + rows; ++row) {
    if (nulls.contains(row)) {
      builder.push_null();
    } else if (text_of) {
      builder.push_text(text_of(row));
    } else {
      field.type == Type::Text ? builder.push_text(std::to_string(row) + std::string(padding ? padding(row) : 0, ' '))
                               : builder.push(static_cast<float>(row));
    }
  }
  if (!keeps_rows) {
    std::fill_n(builder.claim(rows), rows * sizeof(float), std::byte{});
  }
  const std::vector<Column> columns{builder.view()};
  std::vector<wire::Column> descriptions(1);
  describe_columns(columns, descriptions.data());
  pack_into(columns, stream.lend(packed_size(columns).bytes, 0).data());
  flatbuffers::FlatBufferBuilder message;
  message.Finish(wire::CreateBatchDirect(message, static_cast<std::uint32_t>(rows), &descriptions));
  stream.submit(*flatbuffers::GetRoot<wire::Batch>(message.GetBufferPointer()));
  first_rows_[submitted_++] = std::exchange(next_row_, next_row_ + rows);
  largest_batch = std::max(largest_batch, rows);
  most_open_batches = std::max(most_open_batches, first_rows_.size());
}

void Partition::consume(const wire::Result& result, const std::vector<std::byte>& data, Type type) {
  const std::size_t first = first_rows_.at(result.batch()) + result.first_row();
  if (result.is_last()) {
    first_rows_.erase(result.batch());
  }
  rows_out += result.rows();
  const std::size_t start = outcomes.size();
  const std::byte* values = data.data() + result.columns()->Get(0)->values().offset();
  for (std::size_t i = 0; keeps_rows && i < result.rows(); ++i) {
    Outcome& outcome = outcomes.emplace_back(Outcome{.row = first + i});
    if (is_bytes(type)) {
      std::array<std::uint32_t, 2> ends{};
      std::memcpy(ends.data(), data.data() + result.columns()->Get(0)->offsets().offset() + (i * sizeof ends[0]),
                  sizeof ends);
      outcome.text.assign(reinterpret_cast<const char*>(values) + ends[0], ends[1] - ends[0]);
    } else {
      std::memcpy(&outcome.score, values + (i * sizeof(float)), sizeof(float));
    }
  }
  for (std::size_t i = 0; result.skipped() != nullptr && i < result.skipped()->size(); ++i) {
    outcomes.at(start + result.skipped()->Get(i)).error = "skipped";
  }
  for (std::size_t i = 0; result.failures() != nullptr && i < result.failures()->size(); ++i) {
    const wire::Failure* bad = result.failures()->Get(i);
    outcomes.at(start + bad->row()).error = bad->kind()->str();
    outcomes.at(start + bad->row()).text = bad->message()->str();
  }
}

}  // namespace sluice::testing
