#include "text_rows.hpp"

#include <utility>

#include "format.hpp"

namespace sluice {

TextRows::TextRows(const CodecContext& context, Style style)
    : context_(context),
      style_(std::move(style)),
      is_matrix_(style_.flat && !has_text(context.inputs) && !context.options.csv_header),
      booleans_as_digits_(is_matrix_ && (style_.csv || std::ranges::any_of(context.inputs, [](const Field& field) {
                                           return field.item_type() != Type::Bool;
                                         }))) {
  for (const Field& field : context.inputs) {
    const bool is_fixed = field.is_list() && (style_.flat || context.options.width != 0);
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
  const Column& items = column.items();
  const std::string_view missing = style_.missing;
  const auto each = [&](std::string_view null, const auto& write) {
    for (std::size_t i = values.begin; i < values.end; ++i) {
      items.is_null(i) ? out.put(null) : write(i);
      out.put(',');
    }
  };
  const std::string_view absent = style_.csv ? missing : "null";
  switch (items.field->type) {
    case Type::Text:
      each(absent, [&](std::size_t i) { style_.csv ? out.csv_text(items.text(i)) : out.json_text(items.text(i)); });
      break;
    case Type::Decimal:
      each(missing, [&](std::size_t i) { out.put(items.text(i)); });
      break;
    case Type::Bool:
      if (!booleans_as_digits_) {
        each(absent, [&](std::size_t i) { out.put(items.number<std::uint8_t>(i) != 0 ? "true" : "false"); });
        break;
      }
      [[fallthrough]];
    default:
      visit_number(items.field->type, [&]<typename T>(T) {
        if constexpr (std::is_floating_point_v<T>) {
          if (!items.has_null(values)) {
            out.numbers(items.numbers<T>(values), missing);
            return;
          }
        }
        each(missing, [&](std::size_t i) { out.number(items.number<T>(i), missing); });
      });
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
