#include "text_rows.hpp"

#include <utility>

#include "format.hpp"
#include "number_text.hpp"

namespace sluice {

TextRows::TextRows(const CodecContext& context, Style style)
    : context_(context),
      style_(std::move(style)),
      is_matrix_(style_.flat && are_numbers(context.inputs) && !context.options.csv_header),
      booleans_as_digits_(is_matrix_ && (style_.csv || std::ranges::any_of(context.inputs, [](const Field& field) {
                                           return field.item_type() != Type::Bool;
                                         }))) {
  for (const Field& field : context.inputs) {
    const bool is_fixed =
        field.is_list() && field.children.front().is_scalar() && (style_.flat || context.options.width != 0);
    widths_.push_back(is_fixed ? std::optional(WidthRule(context.options.width)) : std::nullopt);
  }
}

void TextRows::screen(const Table& table, RowFaults& faults) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    if (widths_[c]) {
      widths_[c]->screen(table.columns[c], table.rows, faults);
    }
    screen_utf8(table.columns[c], table.rows, faults);
  }
  const std::size_t in_one_array = is_matrix_ ? table.columns.size() : 1;
  for (std::size_t c = 0; c < table.columns.size(); c += in_one_array) {
    one_at_a_time_ |= screen_wide_integers(std::span(table.columns).subspan(c, in_one_array), table.rows, faults);
  }
}

void TextRows::write_values(TextWriter& out, const Column& column, Range values) const {
  std::array<TextSlot, kSlotsAtOnce> slots;
  for (std::size_t start = values.begin; start < values.end; start += slots.size()) {
    const Range part{start, std::min(start + slots.size(), values.end)};
    fill_slots(column.items(), part, slot_style(), slots.data());
    out.put(slots.data(), part.size(), 1, [&](std::size_t i) { write_unslotted(out, column.items(), start + i); });
  }
}

void TextRows::fill_block(const Table& table, Range rows) {
  const std::size_t per_column = pieces_per_cell() * kStride;
  if (block_.empty()) {
    block_.resize(table.columns.size() * per_column);
    for (std::size_t c = 0; c < labels_.size(); ++c) {
      std::fill_n(&block_[c * per_column], kBlockRows, TextSlot::of(labels_[c]));
    }
  }
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    if (!table.columns[c].field->is_list()) {
      fill_slots(table.columns[c], rows, slot_style(), &block_[((c + 1) * per_column) - kStride]);
    }
  }
}

void TextRows::write_unslotted(TextWriter& out, const Column& items, std::size_t index) const {
  const Type type = items.field->type;
  if (!items.field->is_scalar()) {
    return write_value(out, items, index);
  }
  if (type == Type::Text && !items.is_null(index)) {
    style_.csv ? out.csv_text(items.text(index)) : out.json_text(items.text(index));
  } else if (type == Type::Decimal && !items.is_null(index)) {
    out.put(items.text(index));
  } else if (const std::string number = style_.csv && !items.is_null(index) ? plain_text(items, index) : "NaN";
             number != "NaN") {
    out.put(number);
  } else {
    const bool is_number = type != Type::Text && (type != Type::Bool || booleans_as_digits_);
    out.put(is_number || style_.csv ? std::string_view(style_.missing) : "null");
  }
  out.put(',');
}

void TextRows::write_value(TextWriter& out, const Column& column, std::size_t index) const {
  const Type type = column.field->type;
  if (column.is_null(index)) {
    out.put("null");
  } else if (column.field->is_scalar()) {
    return write_values(out, column, {index, index + 1});
  } else if (type == Type::Json) {
    out.put(column.text(index));
  } else if (type == Type::Binary) {
    out.put(style_.wraps_base64 ? R"({"b64":")" : "\"");
    out.base64(column.text(index));
    out.put(style_.wraps_base64 ? R"("})" : "\"");
  } else {
    out.put(type == Type::List ? '[' : '{');
    write_parts(out, column, column.parts_of({index, index + 1}));
    out.close(type == Type::List ? ']' : '}');
  }
  out.put(',');
}

void TextRows::write_parts(TextWriter& out, const Column& column, Range parts) const {
  const auto write_member = [&](std::string_view key, const Column& values, std::size_t index) {
    out.json_text(key);
    out.put(':');
    write_value(out, values, index);
  };
  if (column.field->type == Type::Struct) {
    for (const Column& member : column.children) {
      write_member(member.field->name, member, parts.begin);
    }
    return;
  }
  const Column& child = column.children.front();
  if (child.field->is_scalar()) {
    return write_values(out, child, parts);
  }
  for (std::size_t i = parts.begin; i < parts.end; ++i) {
    column.field->is_list() ? write_value(out, child, i)
                            : write_member(plain_text(child.children[0], i), child.children[1], i);
  }
}

void TextRows::append_plain_text(const Column& column, std::size_t index, std::string& text) const {
  if (is_text(column.field->type)) {
    text.append(column.text(index));
  } else if (column.field->is_scalar()) {
    TextSlot slot{};
    fill_slots(column, {index, index + 1}, {}, &slot);
    const std::string_view number = slot.size == 0 ? "NaN" : slot.text().substr(0, slot.size - 1U);
    number.find('e') == std::string_view::npos ? text.append(number) : text.append(without_exponent(number));
  } else {
    TextWriter out;
    column.field->type == Type::Binary ? out.base64(column.text(index)) : write_value(out, column, index);
    out.drop_comma();
    text.append(out.take());
  }
}

std::string TextRows::describe() const {
  std::string lines;
  for (std::size_t c = 0; c < widths_.size(); ++c) {
    const Field& field = context_.inputs[c];
    const std::string length = widths_[c] ? formatted(" [{}]", widths_[c]->width()) : " [any length]";
    lines += formatted("\ninput: {} {}{}", field.name, name_of(field.item_type()), field.is_list() ? length : "");
  }
  return lines;
}

}  // namespace sluice
