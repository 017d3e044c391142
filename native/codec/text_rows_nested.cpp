// Values of any type and depth, one at a time. Runs of scalars within them still go through the kernels.

#include "number_text.hpp"
#include "text_rows.hpp"

namespace sluice {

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

std::string TextRows::plain_text(const Column& column, std::size_t index) const {
  if (is_text(column.field->type)) {
    return std::string(column.text(index));
  }
  if (column.field->is_scalar()) {
    TextSlot slot{};
    fill_slots(column, {index, index + 1}, {}, &slot);
    return slot.size == 0 ? "NaN" : without_exponent(slot.text().substr(0, slot.size - 1U));
  }
  TextWriter out;
  column.field->type == Type::Binary ? out.base64(column.text(index)) : write_value(out, column, index);
  out.drop_comma();
  return out.take();
}

}  // namespace sluice
