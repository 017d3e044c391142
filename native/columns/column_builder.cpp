#include "column_builder.hpp"

#include <algorithm>

namespace sluice {
namespace {

constexpr std::byte kAllValid{0xFF};

std::byte mask_of(std::size_t index) { return std::byte{1} << (index % 8); }

}  // namespace

void ColumnBuilder::check_size(std::size_t bytes) {
  if (bytes > std::size_t{1} << 30U) {
    throw ScoresTooLarge();
  }
}

ColumnBuilder::ColumnBuilder(const Field& field)
    : field_(&field),
      value_size_(value_size(field.type)),
      offsets_(value_size_ == 0 && field.type != Type::Struct ? 1 : 0),
      children_(field.children.begin(), field.children.end()) {
  for (const ColumnBuilder& child : children_) {
    arrays_ += field.type == Type::Struct ? child.arrays_ : 0;
  }
}

Column ColumnBuilder::view() const { return {field_, length_, validity_, offsets_, values(), views_of(children_)}; }

std::size_t ColumnBuilder::bytes() const {
  std::size_t all = values_.size() + (offsets_.size() * sizeof(std::uint32_t));
  for (const ColumnBuilder& child : children_) {
    all += child.bytes();
  }
  return all;
}

void ColumnBuilder::count_valid(std::size_t count) {
  length_ += count;
  if (!validity_.empty()) {
    validity_.resize(bitmap_bytes(length_), kAllValid);
  }
}

std::byte* ColumnBuilder::claim(std::size_t count) {
  const std::size_t at = values_.size();
  check_size(at + (count * value_size_));
  values_.resize(at + (count * value_size_), boost::container::default_init);
  count_valid(count);
  return values_.data() + at;
}

void ColumnBuilder::push_boolean(bool value) {
  values_.resize(bitmap_bytes(length_ + 1));
  values_.back() = value ? values_.back() | mask_of(length_) : values_.back() & ~mask_of(length_);
  count_valid(1);
}

void ColumnBuilder::push_text(std::string_view text) {
  check_size(values_.size() + text.size());
  const auto bytes = std::as_bytes(std::span(text));
  values_.insert(values_.end(), bytes.data(), bytes.data() + bytes.size());
  offsets_.push_back(static_cast<std::uint32_t>(values_.size()));
  count_valid(1);
}

void ColumnBuilder::end_list() {
  check_size(offsets_.size() * sizeof(std::uint32_t));
  offsets_.push_back(static_cast<std::uint32_t>(children_.front().length_));
  count_valid(1);
}

// Two bytes of a reply can stand for a struct of thousands of nulls.
void ColumnBuilder::end_struct() {
  check_size(length_ * arrays_ * sizeof(std::int64_t));
  count_valid(1);
}

void ColumnBuilder::push_null() {
  if (field_->type == Type::Struct) {
    std::ranges::for_each(children_, &ColumnBuilder::push_null);
    end_struct();
  } else if (!children_.empty()) {
    end_list();
  } else if (is_bytes(field_->type)) {
    push_text({});
  } else if (field_->type == Type::Bool) {
    push_boolean(false);
  } else {
    std::fill_n(claim(1), value_size_, std::byte{});
  }
  validity_.resize(bitmap_bytes(length_), kAllValid);
  validity_.back() &= ~mask_of(length_ - 1);
}

void ColumnBuilder::truncate(std::size_t rows) {
  // New values count on the bits beyond the end being set.
  for (std::size_t i = rows; !validity_.empty() && i < length_; ++i) {
    validity_[i / 8] |= mask_of(i);
  }
  validity_.resize(validity_.empty() ? 0 : bitmap_bytes(rows));
  length_ = rows;
  if (value_size_ != 0) {
    values_.resize(field_->type == Type::Bool ? bitmap_bytes(rows) : rows * value_size_);
    return;
  }
  offsets_.resize(offsets_.empty() ? 0 : rows + 1);
  const std::size_t parts = offsets_.empty() ? rows : offsets_.back();
  values_.resize(is_bytes(field_->type) ? parts : 0);
  for (ColumnBuilder& child : children_) {
    child.truncate(parts);
  }
}

void ColumnBuilder::push_from(const Column& from, std::size_t index) {
  if (from.is_null(index)) {
    push_null();
  } else if (field_->type == Type::Struct || !children_.empty()) {
    const Range parts = from.parts_of({index, index + 1});
    for (std::size_t c = 0; c < children_.size(); ++c) {
      for (std::size_t i = parts.begin; i < parts.end; ++i) {
        children_[c].push_from(from.children[c], i);
      }
    }
    field_->type == Type::Struct ? end_struct() : end_list();
  } else if (is_bytes(field_->type)) {
    push_text(from.text(index));
  } else if (field_->type == Type::Bool) {
    push_boolean(bit_at(from.values, index));
  } else {
    std::memcpy(claim(1), from.values.data() + (index * value_size_), value_size_);
  }
}

void ColumnBuilder::append(const ColumnBuilder& from, Range rows) {
  if (value_size_ != 0 && field_->type != Type::Bool && from.validity_.empty()) {
    std::copy_n(from.values_.data() + (rows.begin * value_size_), rows.size() * value_size_, claim(rows.size()));
    return;
  }
  const Column own{field_, from.length_, from.validity_, from.offsets_, from.values(), {}};
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (children_.empty() || own.is_null(row)) {
      push_from(own, row);
      continue;
    }
    for (std::size_t c = 0; c < children_.size(); ++c) {
      children_[c].append(from.children_[c], own.parts_of({row, row + 1}));
    }
    field_->type == Type::Struct ? end_struct() : end_list();
  }
}

void ColumnBuilder::clear() {
  length_ = 0;
  validity_.clear();
  values_.clear();
  offsets_.resize(std::min<std::size_t>(offsets_.size(), 1));
  std::ranges::for_each(children_, &ColumnBuilder::clear);
}

std::vector<Column> views_of(std::span<const ColumnBuilder> builders) {
  std::vector<Column> views;
  views.reserve(builders.size());
  for (const ColumnBuilder& builder : builders) {
    views.push_back(builder.view());
  }
  return views;
}

}  // namespace sluice
