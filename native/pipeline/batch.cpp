#include "batch.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

constexpr std::size_t kAlignment = 8;

std::size_t padded(std::size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

auto parts_of(const Column& column) {
  return std::array{column.values, std::as_bytes(column.text_offsets), std::as_bytes(column.nulls),
                    std::as_bytes(column.list_offsets), std::as_bytes(column.list_nulls)};
}

}  // namespace

Batch::Batch(std::uint64_t id, BufferPool::Buffer buffer, Table table)
    : id_(id),
      original_rows_(table.rows),
      unsettled_rows_(table.rows),
      input_(std::make_shared<Input>(Input{std::move(buffer), {}, std::move(table)})) {}

void Batch::exclude(const RowFaults& faults) {
  if (faults.empty()) {
    return;
  }
  for (std::size_t row = 0; row < original_rows_; ++row) {
    if (const auto fault = faults.find(row); fault != faults.end()) {
      failures_.emplace(row, Failure{FailureKind::kInvalid, fault->second});
    } else {
      originals_.push_back(static_cast<std::uint32_t>(row));
    }
  }
  input_->copies.reserve(input_->table.columns.size());
  for (Column& column : input_->table.columns) {
    ColumnBuilder& copy = input_->copies.emplace_back(*column.field);
    for (const std::size_t row : originals_) {
      copy.push_row(column, row);
    }
    column = copy.view();
  }
  input_->table.rows = originals_.size();
  input_->buffer = {};
  count_settled(faults.size());
}

void Batch::add_scores(std::size_t first_row, std::vector<ColumnBuilder> columns) {
  const std::size_t rows = columns.front().rows();
  scores_.push_back({first_row, std::move(columns)});
  count_settled(rows);
}

void Batch::add_failure(std::size_t row, Failure failure) {
  failures_.emplace(original_row(row), std::move(failure));
  count_settled(1);
}

void Batch::count_settled(std::size_t rows) {
  unsettled_rows_ -= rows;
  if (unsettled_rows_ == 0) {
    input_.reset();
  }
}

std::vector<ColumnBuilder> Batch::merge(std::span<const Field> outputs) {
  if (scores_.size() == 1 && failures_.empty()) {
    return std::move(scores_.front().columns);
  }
  std::ranges::sort(scores_, {}, &Scores::first_row);
  std::vector<ColumnBuilder> merged(outputs.begin(), outputs.end());
  for (std::size_t c = 0; c < merged.size(); ++c) {
    const auto fill_until = [&](std::size_t original) {
      while (merged[c].rows() < original) {
        merged[c].push_null_row();
      }
    };
    for (const Scores& piece : scores_) {
      const Column from = piece.columns[c].view();
      for (std::size_t row = 0; row < piece.columns[c].rows(); ++row) {
        fill_until(original_row(piece.first_row + row));
        merged[c].push_row(from, row);
      }
    }
    fill_until(original_rows_);
  }
  return merged;
}

flatbuffers::Offset<wire::Result> Batch::write_result(std::span<const Field> outputs,
                                                      flatbuffers::FlatBufferBuilder& out) {
  const std::vector<ColumnBuilder> columns = merge(outputs);
  std::size_t size = 0;
  wire::Column* described = nullptr;
  const auto descriptions = out.CreateUninitializedVectorOfStructs(columns.size(), &described);
  for (const ColumnBuilder& column : columns) {
    std::array<wire::Span, 5> spans;
    std::ranges::transform(parts_of(column.view()), spans.begin(), [&](std::span<const std::byte> part) {
      const std::size_t offset = std::exchange(size, size + padded(part.size()));
      return wire::Span(static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(part.size()));
    });
    *described++ = wire::Column(spans[0], spans[1], spans[2], spans[3], spans[4]);
  }
  if (size > std::size_t{1} << 30U) {
    throw StreamError(FailureKind::kReply, "a batch's scores take more than 1 GiB. Lower batchSize.");
  }

  std::uint8_t* at = nullptr;
  out.ForceVectorAlignment(size, 1, kAlignment);
  const auto data = out.CreateUninitializedVector(size, &at);
  for (const ColumnBuilder& column : columns) {
    for (const std::span<const std::byte> part : parts_of(column.view())) {
      std::ranges::copy(part, reinterpret_cast<std::byte*>(at));
      at += padded(part.size());
    }
  }

  std::vector<flatbuffers::Offset<wire::Failure>> failures;
  failures.reserve(failures_.size());
  for (const auto& [row, failure] : failures_) {
    const auto kind = out.CreateSharedString(name_of(failure.kind));
    const auto message = out.CreateSharedString(failure.message);
    failures.push_back(wire::CreateFailure(out, kind, static_cast<std::uint16_t>(failure.status), message,
                                           static_cast<std::int64_t>(id_), static_cast<std::int32_t>(row), true));
  }
  const auto failure_list = out.CreateVector(failures);
  return wire::CreateResult(out, static_cast<std::int64_t>(id_), static_cast<std::uint32_t>(original_rows_),
                            descriptions, data, failure_list);
}

}  // namespace sluice
