#include "batch.hpp"

#include <algorithm>
#include <utility>

#include "column_io.hpp"

namespace sluice {

Batch::Batch(std::uint64_t id, BufferPool::Buffer buffer, Table table)
    : id_(id),
      original_rows_(table.rows),
      unsettled_rows_(table.rows),
      input_(std::make_shared<Input>(Input{std::move(buffer), {}, std::move(table)})) {}

void Batch::arrange(const RowFaults& faults, std::vector<std::uint32_t> skipped, std::optional<std::size_t> grouping) {
  if (original_rows_ > 0 && faults.empty() && skipped.empty() && !grouping) {
    return;
  }
  skipped_ = std::move(skipped);
  for (std::size_t row = 0; row < original_rows_; ++row) {
    if (const auto fault = faults.find(row); fault != faults.end()) {
      failures_.emplace(row, Failure{FailureKind::kInvalid, fault->second});
    } else if (!std::ranges::binary_search(skipped_, row)) {
      originals_.push_back(static_cast<std::uint32_t>(row));
    }
  }
  if (grouping) {
    std::ranges::stable_sort(originals_, {},
                             [&](std::size_t row) { return input_->table.columns[*grouping].text(row); });
  }
  input_->copies.reserve(input_->table.columns.size());
  for (Column& column : input_->table.columns) {
    ColumnBuilder& copy = input_->copies.emplace_back(*column.field);
    for (const std::size_t row : originals_) {
      copy.push_from(column, row);
    }
    column = copy.view();
  }
  input_->table.rows = originals_.size();
  input_->buffer = {};
  count_settled(faults.size() + skipped_.size());
}

void Batch::add_scores(std::size_t first_row, RowSink& reply) {
  Scores& added = scores_.emplace_back(first_row, reply.take_columns());
  for (ColumnBuilder& column : added.columns) {
    score_bytes_ += column.bytes();
  }
  for (const std::size_t row : reply.nulls()) {
    skipped_.push_back(static_cast<std::uint32_t>(original_row(first_row + row)));
  }
  for (const auto& [row, why] : reply.unscored()) {
    added.gaps.push_back(row);
  }
  count_settled(added.columns.front().rows() - added.gaps.size());
}

void Batch::add_failure(std::size_t row, Failure failure) {
  failures_.emplace(original_row(row), std::move(failure));
  count_settled(1);
}

bool Batch::has_failure(Range rows) const {
  for (std::size_t row = rows.begin; !failures_.empty() && row < rows.end; ++row) {
    if (failures_.contains(original_row(row))) {
      return true;
    }
  }
  return false;
}

void Batch::count_settled(std::size_t rows) {
  unsettled_rows_ -= rows;
  if (unsettled_rows_ == 0) {
    input_.reset();
  }
}

std::vector<ColumnBuilder> Batch::merge(std::span<const Field> outputs) {
  if (scores_.size() == 1 && failures_.empty() && skipped_.empty() && originals_.empty()) {
    return std::move(scores_.front().columns);
  }
  struct Source {
    const std::vector<Column>* columns = nullptr;
    std::size_t row = 0;
  };
  std::vector<std::vector<Column>> views;
  views.reserve(scores_.size());
  std::vector<Source> sources(original_rows_);
  for (const Scores& piece : scores_) {
    const std::vector<Column>& columns = views.emplace_back(views_of(piece.columns));
    for (std::size_t row = 0; row < columns.front().length; ++row) {
      if (!std::ranges::binary_search(piece.gaps, row)) {
        sources[original_row(piece.first_row + row)] = {&columns, row};
      }
    }
  }
  std::vector<ColumnBuilder> merged(outputs.begin(), outputs.end());
  for (std::size_t c = 0; c < merged.size(); ++c) {
    for (const Source& source : sources) {
      source.columns != nullptr ? merged[c].push_from((*source.columns)[c], source.row) : merged[c].push_null();
    }
  }
  return merged;
}

flatbuffers::Offset<wire::Result> Batch::write_result(std::span<const Field> outputs,
                                                      std::optional<ColumnBuilder> details,
                                                      flatbuffers::FlatBufferBuilder& out) {
  std::vector<ColumnBuilder> merged = merge(outputs);
  if (details) {
    merged.push_back(std::move(*details));
  }
  const std::vector<Column> columns = views_of(merged);
  const PackedSize size = packed_size(columns);
  ColumnBuilder::check_size(size.bytes);
  wire::Column* described = nullptr;
  const auto descriptions = out.CreateUninitializedVectorOfStructs(size.arrays, &described);
  describe_columns(columns, described);
  std::uint8_t* bytes = nullptr;
  out.ForceVectorAlignment(size.bytes, 1, alignof(std::uint64_t));
  const auto data = out.CreateUninitializedVector(size.bytes, &bytes);
  pack_columns(columns, reinterpret_cast<std::byte*>(bytes));

  std::vector<flatbuffers::Offset<wire::Failure>> failures;
  failures.reserve(failures_.size());
  for (const auto& [row, failure] : failures_) {
    const auto kind = out.CreateSharedString(name_of(failure.kind));
    const auto message = out.CreateSharedString(failure.message);
    failures.push_back(wire::CreateFailure(out, kind, static_cast<std::uint16_t>(failure.status), message,
                                           static_cast<std::int64_t>(id_), static_cast<std::int32_t>(row), true));
  }
  const auto failure_list = failures.empty() ? 0 : out.CreateVector(failures);
  const auto skipped = skipped_.empty() ? 0 : out.CreateVector(skipped_);
  return wire::CreateResult(out, static_cast<std::int64_t>(id_), static_cast<std::uint32_t>(original_rows_),
                            descriptions, data, failure_list, skipped);
}

}  // namespace sluice
