#include "column_builder.hpp"

#include "failure.hpp"

namespace sluice {
namespace {

// Offsets have 32 bits, and a result must fit one Java array.
constexpr std::size_t kMaxBytes = std::size_t{1} << 30U;

void check_size(std::size_t bytes) {
  if (bytes > kMaxBytes) {
    throw StreamError(FailureKind::kReply, "a batch's scores take more than 1 GiB. Lower batchSize.");
  }
}

void flag(std::vector<std::uint8_t>& flags, std::size_t index) {
  flags.resize(index);
  flags.push_back(1);
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Field& field) : field_(&field), value_size_(value_size(field.type)) { clear(); }

Column ColumnBuilder::view() const {
  return {.field = field_,
          .values = values_,
          .text_offsets = text_offsets_,
          .nulls = nulls_,
          .list_offsets = list_offsets_,
          .list_nulls = list_nulls_};
}

std::byte* ColumnBuilder::claim(std::size_t count) {
  const std::size_t at = values_.size();
  check_size(at + (count * value_size_));
  values_.resize(at + (count * value_size_));
  count_ += count;
  return values_.data() + at;
}

void ColumnBuilder::push_text(std::string_view text) {
  check_size(values_.size() + text.size());
  const auto bytes = std::as_bytes(std::span(text));
  values_.insert(values_.end(), bytes.begin(), bytes.end());
  text_offsets_.push_back(static_cast<std::uint32_t>(values_.size()));
  ++count_;
}

void ColumnBuilder::push_null() {
  flag(nulls_, count_);
  if (is_text(field_->type)) {
    push_text({});
  } else {
    claim(1);
  }
}

void ColumnBuilder::end_list() { list_offsets_.push_back(static_cast<std::uint32_t>(count_)); }

void ColumnBuilder::push_null_row() {
  if (field_->list) {
    flag(list_nulls_, rows());
    end_list();
  } else {
    push_null();
  }
}

void ColumnBuilder::push_row(const Column& from, std::size_t row) {
  if (from.is_null_row(row)) {
    push_null_row();
    return;
  }
  const Range values = from.values_of(row);
  for (std::size_t i = values.begin; i < values.end; ++i) {
    if (from.is_null(i)) {
      push_null();
    } else if (is_text(field_->type)) {
      push_text(from.text(i));
    } else {
      std::memcpy(claim(1), from.values.data() + (i * value_size_), value_size_);
    }
  }
  if (field_->list) {
    end_list();
  }
}

void ColumnBuilder::clear() {
  count_ = 0;
  values_.clear();
  nulls_.clear();
  list_nulls_.clear();
  text_offsets_.assign(is_text(field_->type) ? 1 : 0, 0);
  list_offsets_.assign(field_->list ? 1 : 0, 0);
}

}  // namespace sluice
