#include "block.hpp"

#include <algorithm>
#include <utility>

#include "column_io.hpp"

namespace sluice {

Block::Block(std::uint64_t id, const Plan& plan, Input input, std::span<const Field> outputs)
    : id_(id),
      plan_(plan),
      original_rows_(input.table.rows),
      requests_(std::max<std::size_t>((original_rows_ + plan.request_rows - 1) / plan.request_rows, 1)),
      input_(std::make_shared<Input>(std::move(input))),
      scores_(outputs) {
  if (plan.has_details) {
    details.emplace(original_rows_);
  }
}

void Block::arrange(const RowFaults& faults, std::vector<std::uint32_t> skipped, std::optional<std::size_t> grouping) {
  Table& table = input_->table;
  if (!faults.empty() || !skipped.empty() || grouping) {
    skipped_ = std::move(skipped);
    for (std::size_t row = 0; row < original_rows_; ++row) {
      if (const auto fault = faults.find(row); fault != faults.end()) {
        failures_.emplace(row, Failure{FailureKind::kInvalid, fault->second});
      } else if (!std::ranges::binary_search(skipped_, row)) {
        originals_.push_back(static_cast<std::uint32_t>(row));
      }
    }
    if (grouping) {
      std::ranges::stable_sort(originals_, {}, [&](std::size_t row) { return table.columns[*grouping].text(row); });
    }
    input_->copies.reserve(table.columns.size());
    for (Column& column : table.columns) {
      ColumnBuilder& copy = input_->copies.emplace_back(*column.field);
      for (const std::size_t row : originals_) {
        copy.push_from(column, row);
      }
      column = copy.view();
    }
    table.rows = originals_.size();
    input_->buffer = Bytes();
  }
  unsettled_.reserve(requests_);
  for (std::size_t first = 0; first < table.rows; first += plan_.request_rows) {
    unsettled_.push_back(static_cast<std::uint32_t>(std::min(plan_.request_rows, table.rows - first)));
  }
  count_settled({});
}

void Block::add_scores(Range rows, RowSink& reply) {
  const BlockScores::Place place = scores_.keep(reply, rows.size() == original_rows_);
  for (const std::size_t row : reply.nulls()) {
    skipped_.push_back(static_cast<std::uint32_t>(original_row(rows.begin + row)));
  }
  std::size_t next = 0;
  for (const auto& [gap, why] : reply.unscored()) {
    add_run({rows.begin + next, rows.begin + gap}, {place.piece, place.row + next});
    next = gap + 1;
  }
  add_run({rows.begin + next, rows.end}, {place.piece, place.row + next});
}

void Block::add_run(Range rows, BlockScores::Place from) {
  if (originals_.empty() && rows.size() > 0) {
    scores_.assign(rows, from);
  }
  for (std::size_t i = 0; !originals_.empty() && i < rows.size(); ++i) {
    const std::size_t original = originals_[rows.begin + i];
    scores_.assign({original, original + 1}, {from.piece, from.row + i});
  }
  count_settled(rows);
}

void Block::add_failure(std::size_t row, Failure failure) {
  failures_.emplace(original_row(row), std::move(failure));
  count_settled({row, row + 1});
}

bool Block::has_failure(Range rows) const {
  for (std::size_t row = rows.begin; !failures_.empty() && row < rows.end; ++row) {
    if (failures_.contains(original_row(row))) {
      return true;
    }
  }
  return false;
}

void Block::count_settled(Range rows) {
  while (rows.begin < rows.end) {
    const std::size_t request = rows.begin / plan_.request_rows;
    const std::size_t end = std::min(rows.end, (request + 1) * plan_.request_rows);
    unsettled_[request] -= static_cast<std::uint32_t>(end - std::exchange(rows.begin, end));
  }
  while (first_open_ < unsettled_.size() && unsettled_[first_open_] == 0) {
    ++first_open_;
  }
  if (first_open_ == unsettled_.size()) {
    input_.reset();
  }
}

// Sorted rows are never more than one request's, so all that lie before a later request are in their order.
Range Block::ready_rows() const {
  return {taken_rows_, is_settled() ? original_rows_ : first_open_ == 0 ? 0 : original_row(first_open().begin)};
}

TakenRows Block::take_ready(flatbuffers::FlatBufferBuilder& out) {
  const Range rows = ready_rows();
  taken_rows_ = rows.end;
  std::vector<ColumnBuilder> taken = scores_.take(rows);
  if (details) {
    taken.push_back(details->column(rows));
  }
  const std::vector<Column> columns = views_of(taken);
  const PackedSize size = packed_size(columns);
  ColumnBuilder::check_size(size.bytes);
  wire::Column* described = nullptr;
  const auto descriptions = out.CreateUninitializedVectorOfStructs(size.arrays, &described);
  describe_columns(columns, described);

  std::vector<flatbuffers::Offset<wire::Failure>> failures;
  for (auto each = failures_.lower_bound(rows.begin); each != failures_.end() && each->first < rows.end; ++each) {
    const auto& [row, failure] = *each;
    const auto kind = out.CreateSharedString(name_of(failure.kind));
    const auto message = out.CreateSharedString(failure.message);
    failures.push_back(wire::CreateFailure(out, kind, static_cast<std::uint16_t>(failure.status), message,
                                           static_cast<std::int64_t>(id_), static_cast<std::int32_t>(row - rows.begin),
                                           true, failure.may_pass));
  }
  std::vector<std::uint32_t> skipped;
  for (const std::uint32_t row : skipped_) {
    if (row >= rows.begin && row < rows.end) {
      skipped.push_back(static_cast<std::uint32_t>(row - rows.begin));
    }
  }
  const auto failure_list = failures.empty() ? 0 : out.CreateVector(failures);
  const auto skipped_list = skipped.empty() ? 0 : out.CreateVector(skipped);
  return {wire::CreateResult(out, static_cast<std::int64_t>(id_), static_cast<std::uint32_t>(rows.begin), is_settled(),
                             static_cast<std::uint32_t>(rows.size()), descriptions, failure_list, skipped_list),
          std::move(taken)};
}

}  // namespace sluice
