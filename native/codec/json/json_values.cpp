#include "json_values.hpp"

#include <array>

#include "failure.hpp"
#include "format.hpp"
#include "fraction_text.hpp"
#include "json_reply.hpp"
#include "scores.hpp"

namespace sluice {

void append_value(ColumnBuilder& out, const json::Value& value) {
  switch (value.kind()) {
    case json::Kind::kNumber:
      return append_digits(out, value.text());
    case json::Kind::kText:
      return append_text(out, value.text());
    case json::Kind::kBoolean:
      return append_boolean(out, value.text() == "true");
    default:
      return out.items().push_null();
  }
}

void append_values(ColumnBuilder& out, std::span<const json::Value* const> scalars, Range chosen) {
  std::array<float, 256> run;  // NOLINT(*-member-init): clearing it would cost a row of one score more than all else
  const bool wants_floats = out.field().item_type() == Type::Float32;
  for (std::size_t i = chosen.begin; i < chosen.end;) {
    std::size_t count = 0;
    for (; wants_floats && count < run.size() && i < chosen.end && scalars[i]->kind() == json::Kind::kNumber; ++i) {
      const std::optional<float> fraction = read_fraction(scalars[i]->text());
      if (!fraction) {
        break;
      }
      run[count++] = *fraction;
    }
    if (count == 0) {
      append_value(out, *scalars[i++]);
    } else {
      std::memcpy(out.items().claim(count), run.data(), count * sizeof(float));
    }
  }
  if (out.field().is_list()) {
    out.end_list();
  }
}

void require_no_objects(const json::Value& value) {
  if (value.is_array() && value.size() > 0 && (*value.begin()).is_object()) {
    throw StreamError(
        FailureKind::kReply,
        formatted("the reply holds a list of objects, with the keys {}. Take it as an array of structs in "
                  "outputType. Or lead into it with replyPath, where * stands for each item and 0 for the "
                  "first, as in items.*.name.",
                  listed(keys_of(*value.begin()))));
  }
}

void flatten(const json::Value& value, std::vector<const json::Value*>& scalars) {
  if (value.is_scalar()) {
    scalars.push_back(&value);
  } else if (value.is_array()) {
    require_no_objects(value);
    for (const json::Value& item : value) {
      item.is_scalar() ? scalars.push_back(&item) : flatten(item, scalars);
    }
  } else {
    throw StreamError(
        FailureKind::kReply,
        formatted("the reply holds an object, with the keys {}, where a score is "
                  "expected. Take it as a struct or a map in outputType. With protocol=json, replyPath leads into it.",
                  listed(keys_of(value))));
  }
}

}  // namespace sluice
