#include "tensor_input.hpp"

#include <algorithm>
#include <utility>

#include "failure.hpp"
#include "format.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMostValuesInRow = std::size_t{1} << 31U;

// A decimal is held as text, and a boolean as a bit.
bool is_held_as(const Field& field, Datatype type) {
  return field.item_type() != Type::Decimal && field.item_type() != Type::Bool &&
         datatype_of(field.item_type()) == type;
}

void write_numbers(TextWriter& out, std::span<const std::byte> packed, Datatype type, std::string_view missing) {
  visit_datatype(type, [&]<typename T>(T) {
    const std::size_t count = packed.size() / sizeof(T);
    if constexpr (std::is_arithmetic_v<T>) {
      if (type != Datatype::kBool) {
        return out.numbers(std::span(reinterpret_cast<const T*>(packed.data()), count), missing);
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = static_cast<float>(widened(load<T>(packed, i)));
      type == Datatype::kBool ? out.put(value != 0 ? "true," : "false,") : out.numbers<float>({&value, 1}, missing);
    }
  });
}

// The lengths of a row's arrays at each depth. Nothing if they differ at one, or if an array is null or empty.
std::optional<std::vector<std::int64_t>> dimensions_of(const Column& column, std::size_t row) {
  std::vector<std::int64_t> dimensions;
  Range lists{row, row + 1};
  for (const Column* level = &column; level->field->is_list(); level = &level->children.front()) {
    const std::size_t length = level->parts_of({lists.begin, lists.begin + 1}).size();
    for (std::size_t i = lists.begin; i < lists.end; ++i) {
      if (length == 0 || level->parts_of({i, i + 1}).size() != length) {
        return std::nullopt;
      }
    }
    dimensions.push_back(static_cast<std::int64_t>(length));
    lists = level->parts_of(lists);
  }
  return dimensions;
}

}  // namespace

TensorInput::TensorInput(const CodecContext& context, InputPlan plan, bool is_named)
    : context_(context),
      spec_(std::move(plan.spec)),
      columns_(std::move(plan.columns)),
      quoted_name_(json_quoted(spec_.name)) {
  choose_type();
  choose_shape(is_named);
  choose_widths();
}

void TensorInput::refuse(const std::string& problem) const {
  throw StreamError(FailureKind::kConfiguration, formatted("the model's input {:?} {}", spec_.text(), problem));
}

void TensorInput::choose_type() {
  type_ = spec_.type.value_or(datatype_of(context_.inputs[columns_.front()].item_type()));
  for (const std::size_t c : columns_) {
    const Field& field = context_.inputs[c];
    const Datatype own = datatype_of(field.item_type());
    holds_bytes_ |= field.item_type() == Type::Binary;
    if ((own == Datatype::kBytes) != (type_ == Datatype::kBytes)) {
      refuse(formatted("takes {}, but '{}' is {}. Cast the column, or set inputTensors.",
                       type_ == Datatype::kBytes ? "text" : "numbers", field.name, name_of(field.item_type())));
    }
    if (!spec_.type && own != type_) {
      type_ = is_floating(own) || is_floating(type_) ? Datatype::kFp64 : Datatype::kInt64;
    }
  }
}

void TensorInput::choose_shape(bool is_named) {
  const Field& first = context_.inputs[columns_.front()];
  const bool is_one_scalar = columns_.size() == 1 && !first.is_list();
  const std::size_t rank = columns_.size() == 1 ? first.rank() : 0;
  if (spec_.shape.empty()) {
    has_own_shape_ = rank > 1;
    row_shape_.assign(has_own_shape_                                                   ? rank
                      : is_one_scalar && (is_named || first.item_type() == Type::Text) ? 0
                                                                                       : 1,
                      -1);
    return;
  }
  // A model that does not batch lists just one row's dimensions.
  has_batch_dimension_ = spec_.shape.front() == -1 && (spec_.shape.size() > 1 || is_one_scalar);
  one_at_a_time_ = !has_batch_dimension_;
  row_shape_.assign(spec_.shape.begin() + (has_batch_dimension_ ? 1 : 0), spec_.shape.end());
  for (const std::int64_t length : row_shape_) {
    fixed_values_ = std::min(fixed_values_ * static_cast<std::size_t>(std::abs(length)), kMostValuesInRow);
  }
  has_own_shape_ = rank > 1 && rank == row_shape_.size();
  if ((std::ranges::count(row_shape_, -1) > 1 && !has_own_shape_) || fixed_values_ == 0 ||
      fixed_values_ == kMostValuesInRow) {
    refuse("has a shape that a row's length does not settle. Give its dimensions in inputTensors.");
  }
}

void TensorInput::choose_widths() {
  const auto lists = static_cast<std::size_t>(
      std::ranges::count_if(columns_, [&](std::size_t c) { return context_.inputs[c].is_list(); }));
  const std::size_t scalars = columns_.size() - lists;
  const bool is_fixed = std::ranges::count(row_shape_, -1) == 0;
  if (is_fixed && (lists == 0 ? scalars != fixed_values_ : columns_.size() > fixed_values_)) {
    refuse(formatted("takes {} values a row, but there are {} features. Change the features, or set inputTensors.",
                     fixed_values_, columns_.size()));
  }
  const std::size_t given = context_.options.width;
  for (const std::size_t c : columns_) {
    std::optional<WidthRule>& rule = widths_.emplace_back();
    if (!context_.inputs[c].is_list() || has_own_shape_) {
      continue;
    }
    if (is_fixed && lists == 1) {
      rule.emplace(fixed_values_ - scalars, "The model's metadata or inputTensors sets that number.");
    } else if (given != 0 || spec_.shape.empty() || columns_.size() > 1) {
      rule.emplace(given);
    }
  }
}

void TensorInput::screen(const Table& table, const TensorStyle& style, RowFaults& faults) {
  if (!has_own_shape_) {
    screen_lengths(table, faults);
  }
  std::vector<Column> own;
  for (const std::size_t c : columns_) {
    const Column& column = own.emplace_back(table.columns[c]);
    if (column.field->is_nested()) {
      screen_shapes(column, table.rows, faults);
    }
    if (type_ == Datatype::kBytes ? style.texts_are_bytes || holds_bytes_ : spec_.type && !is_floating(type_)) {
      screen_nulls(column, table.rows, formatted("the model's {} input has no missing value", name_of(type_)), faults);
    }
    if (type_ != Datatype::kBytes) {
      screen_numbers(column, table.rows, faults);
    } else if (!style.binary || !style.texts_are_bytes) {
      screen_utf8(column, table.rows, faults);
    }
  }
  // Integers whose type nothing fixes go as FP64 in a request where one is missing.
  if (!spec_.type && type_ == Datatype::kInt64) {
    one_at_a_time_ |= screen_wide_integers(own, table.rows, faults);
  }
}

void TensorInput::screen_lengths(const Table& table, RowFaults& faults) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (widths_[i]) {
      widths_[i]->screen(table.columns[columns_[i]], table.rows, faults);
    }
  }
  const bool is_fixed = std::ranges::count(row_shape_, -1) == 0;
  const Column& first = table.columns[columns_.front()];
  const bool may_vary = first.field->is_list() && !widths_.front();
  std::size_t others = 0;
  for (std::size_t i = 1; i < columns_.size(); ++i) {
    others += widths_[i] ? widths_[i]->width() : 1;
  }
  std::optional<std::size_t> previous;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const std::size_t width = first.items_of(row).size() + others;
    if (may_vary && width == 0) {
      faults.emplace(row, formatted("'{}' is null or empty.", first.field->name));
    } else if (is_fixed ? width != fixed_values_ : width % fixed_values_ != 0) {
      faults.emplace(row, formatted("its {} values do not fill the model's input {:?}.", width, spec_.text()));
    } else if (may_vary) {
      // A tensor's rows have one length, and padding would change the model's input.
      one_at_a_time_ |= std::exchange(previous, width).value_or(width) != width;
    }
  }
}

void TensorInput::screen_shapes(const Column& column, std::size_t rows, RowFaults& faults) {
  const auto fits = [](std::int64_t length, std::int64_t wanted) { return wanted == -1 || length == wanted; };
  std::optional<std::vector<std::int64_t>> previous;
  for (std::size_t row = 0; row < rows; ++row) {
    auto dimensions = dimensions_of(column, row);
    if (!dimensions) {
      faults.emplace(row, formatted("'{}' is no tensor: its arrays differ in length, or one is null or empty.",
                                    column.field->name));
    } else if (has_own_shape_ && !std::ranges::equal(*dimensions, row_shape_, fits)) {
      faults.emplace(
          row, formatted("'{}' does not have the shape of the model's input {:?}.", column.field->name, spec_.text()));
    } else if (has_own_shape_) {
      one_at_a_time_ |= previous && previous != dimensions;
      previous = std::move(dimensions);
    }
  }
}

void TensorInput::screen_numbers(const Column& column, std::size_t rows, RowFaults& faults) {
  if (is_held_as(*column.field, type_)) {
    return;
  }
  Range left = column.items_of(Range{0, rows});
  scratch_.resize(left.size() * value_size(type_));
  for (std::size_t row = 0; (left.begin = convert_values(column, left, type_, scratch_.data())) < left.end;) {
    while (column.items_of(row).end <= left.begin) {
      ++row;
    }
    faults.emplace(row, formatted("'{}' holds a number that would change as {}. Cast it to accept that, or give the "
                                  "input another type in inputTensors.",
                                  column.field->name, name_of(type_)));
    left.begin = column.items_of(row).end;
  }
}

std::vector<std::int64_t> TensorInput::shape_of(const Table& table, Range rows, std::size_t width) const {
  std::vector<std::int64_t> shape =
      has_own_shape_ ? dimensions_of(table.columns[columns_.front()], rows.begin).value_or(row_shape_) : row_shape_;
  std::ranges::replace(shape, -1, static_cast<std::int64_t>(width / fixed_values_));
  if (has_batch_dimension_) {
    shape.insert(shape.begin(), static_cast<std::int64_t>(rows.size()));
  }
  return shape;
}

std::span<const std::byte> TensorInput::write(TextWriter& out, const Table& table, Range rows,
                                              const TensorStyle& style) {
  std::size_t width = 0;
  bool has_null = false;
  for (const std::size_t c : columns_) {
    width += table.columns[c].items_of(rows.begin).size();
    has_null |= table.columns[c].items().has_null(table.columns[c].items_of(rows));
  }
  const bool is_text = type_ == Datatype::kBytes;
  const Datatype type = has_null && !is_text && !is_floating(type_) ? Datatype::kFp64 : type_;
  // Only JSON has a null text.
  const bool binary = style.binary && !(is_text && has_null);
  out.put(R"({"name":)" + quoted_name_ + R"(,"datatype":")");
  out.put(name_of(type));
  out.put(R"(","shape":[)");
  for (const std::int64_t length : shape_of(table, rows, width)) {
    out.integer(length);
    out.put(',');
  }
  out.close(']');
  out.put(holds_bytes_ && !binary ? R"(,"parameters":{"content_type":"base64"})" : "");
  out.put(binary ? R"(,"parameters":{"binary_data_size":)" : R"(,"data":[)");
  if (is_text) {
    write_texts(out, table, rows, binary);
  }
  const auto data = is_text ? std::as_bytes(std::span(packed_)) : pack_numbers(table, rows, width, type);
  if (binary) {
    out.integer(static_cast<std::int64_t>(data.size()));
    out.put("}}");
    return data;
  }
  if (!is_text) {
    write_numbers(out, data, type, style.missing);
  }
  out.close(']');
  out.put('}');
  return {};
}

std::span<const std::byte> TensorInput::pack_numbers(const Table& table, Range rows, std::size_t width, Datatype type) {
  const std::size_t size = value_size(type);
  const Column& first = table.columns[columns_.front()];
  if (const Range values = first.items_of(rows);
      columns_.size() == 1 && is_held_as(*first.field, type) && !first.items().has_null(values)) {
    return first.items().values.subspan(values.begin * size, values.size() * size);
  }
  packed_.resize(rows.size() * width * size);
  char* start = packed_.data();
  for (const std::size_t c : columns_) {
    const Column& column = table.columns[c];
    const std::size_t cell = column.items_of(rows.begin).size() * size;
    scratch_.resize(column.items_of(rows).size() * size);
    convert_values(column, column.items_of(rows), type, scratch_.data());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      std::memcpy(start + (row * width * size), scratch_.data() + (row * cell), cell);
    }
    start += cell;
  }
  return std::as_bytes(std::span(packed_));
}

void TensorInput::write_texts(TextWriter& out, const Table& table, Range rows, bool binary) {
  const bool wants_wall_clock = spec_.content_type == "datetime";
  packed_.clear();
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    for (const std::size_t c : columns_) {
      const Column& column = table.columns[c];
      for (std::size_t i = column.items_of(row).begin; i < column.items_of(row).end; ++i) {
        std::string_view text = column.items().text(i);
        if (column.field->two_clocks) {
          text = wants_wall_clock ? text.substr(text.find(' ') + 1) : text.substr(0, text.find(' '));
        }
        if (binary) {
          const auto length = static_cast<std::uint32_t>(text.size());
          packed_.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
        } else if (holds_bytes_) {
          out.put('"');
          out.base64(text);
          out.put("\",");
        } else {
          column.items().is_null(i) ? out.put("null") : out.json_text(text);
          out.put(',');
        }
      }
    }
  }
}

std::string TensorInput::describe() const {
  std::string names;
  for (const std::size_t c : columns_) {
    names += (names.empty() ? "" : ", ") + context_.inputs[c].name;
  }
  return TensorSpec{.name = spec_.name, .type = type_, .shape = spec_.shape}.text() + " from " + names;
}

}  // namespace sluice
