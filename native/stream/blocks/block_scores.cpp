#include "block_scores.hpp"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

constexpr std::size_t kMostCopiedBytes = std::size_t{16} * 1024;
constexpr std::size_t kUsualRuns = 64;

std::size_t bytes_in(std::span<const ColumnBuilder> columns) {
  std::size_t bytes = 0;
  for (const ColumnBuilder& column : columns) {
    bytes += column.bytes();
  }
  return bytes;
}

}  // namespace

BlockScores::Place BlockScores::keep(RowSink& reply, bool is_all) {
  const std::size_t bytes = bytes_in(reply.columns());
  bytes_ += bytes;
  if (is_all || bytes > kMostCopiedBytes) {
    pieces_.push_back(reply.take_columns());
    return {pieces_.size() - 1, 0};
  }
  std::vector<ColumnBuilder>& copies = pieces_.front();
  if (copies.empty()) {
    copies = std::vector<ColumnBuilder>(outputs_.begin(), outputs_.end());
    runs_.reserve(kUsualRuns);
  }
  const Place place{0, copies.front().rows()};
  for (std::size_t c = 0; c < copies.size(); ++c) {
    copies[c].append(reply.columns()[c], {0, reply.columns()[c].rows()});
  }
  return place;
}

void BlockScores::assign(Range rows, Place from) {
  Run* last = runs_.empty() ? nullptr : &runs_.back();
  if (last != nullptr && last->rows.end == rows.begin && last->from.piece == from.piece &&
      last->from.row + last->rows.size() == from.row) {
    last->rows.end = rows.end;
  } else {
    runs_.push_back({rows, from});
  }
}

std::vector<ColumnBuilder> BlockScores::take(Range rows) {
  if (runs_.size() == 1 && runs_.front().rows == rows &&
      pieces_[runs_.front().from.piece].front().rows() == rows.size()) {
    std::vector<ColumnBuilder> whole = std::exchange(pieces_[runs_.front().from.piece], {});
    drop_before(rows.end);
    return whole;
  }
  std::ranges::sort(runs_, {}, [](const Run& run) { return run.rows.begin; });
  std::vector<ColumnBuilder> taken(outputs_.begin(), outputs_.end());
  for (std::size_t c = 0; c < taken.size(); ++c) {
    ColumnBuilder& out = taken[c];
    out.reserve(!runs_.empty() && runs_.back().rows.end <= rows.end ? bytes_ / taken.size() : 0);
    const auto fill_until = [&](std::size_t row) {
      while (rows.begin + out.rows() < row) {
        out.push_null();
      }
    };
    for (auto run = runs_.begin(); run != runs_.end() && run->rows.begin < rows.end; ++run) {
      fill_until(run->rows.begin);
      const std::size_t count = std::min(run->rows.end, rows.end) - run->rows.begin;
      out.append(pieces_[run->from.piece][c], {run->from.row, run->from.row + count});
    }
    fill_until(rows.end);
  }
  drop_before(rows.end);
  return taken;
}

void BlockScores::drop_before(std::size_t row) {
  std::erase_if(runs_, [&](const Run& run) { return run.rows.end <= row; });
  if (!runs_.empty() && runs_.front().rows.begin < row) {
    runs_.front().from.row += row - std::exchange(runs_.front().rows.begin, row);
  }
  bytes_ = 0;
  for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
    if (std::ranges::none_of(runs_, [&](const Run& run) { return run.from.piece == piece; })) {
      pieces_[piece].clear();
    }
    bytes_ += bytes_in(pieces_[piece]);
  }
}

}  // namespace sluice
