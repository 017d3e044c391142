#include "scores.hpp"

#include <algorithm>

#include "decimal_text.hpp"
#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "time_text.hpp"

namespace sluice {
namespace {

void append_decimal(ColumnBuilder& out, std::string_view number) {
  const Field& field = out.field();
  const bool is_finite = std::isfinite(parse_as<double>(number).value_or(NAN));
  const auto digits = is_finite ? as_decimal(number, field.precision, field.scale) : std::nullopt;
  digits ? out.push_text(*digits) : refuse_score(field.type);
}

void append_time(ColumnBuilder& out, std::string_view text) {
  const Type wanted = out.field().type;
  const std::optional<WrittenTime> time = parse_time(text);
  if (!time) {
    throw StreamError(
        FailureKind::kReply,
        formatted("the reply holds text that is no {} of ISO 8601. Take it as a string.", name_of(wanted)),
        std::string(text));
  }
  const auto clock = time->clock.time_since_epoch();
  const auto days = std::chrono::floor<std::chrono::days>(clock);
  if (wanted == Type::Date ? days != clock : wanted == Type::WallClock && time->offset) {
    refuse_score(wanted);
  }
  const std::int64_t micros = (clock - time->offset.value_or(std::chrono::seconds())).count();
  wanted == Type::Date ? out.push(static_cast<std::int32_t>(days.count()))
                       : out.push((2 * micros) + (time->offset ? 0 : 1));
}

void append_base64(ColumnBuilder& out, std::string_view text) {
  std::vector<std::byte> bytes;
  if (!decode_base64(text, bytes)) {
    throw StreamError(FailureKind::kReply, "the reply holds text that is not base64. Take it as a string.",
                      std::string(text));
  }
  out.push_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

void refuse_score(Type wanted) {
  throw StreamError(FailureKind::kReply,
                    formatted("the reply holds a value that would change as a {}. Score a DataFrame with an "
                              "outputType that fits it.",
                              name_of(wanted)));
}

void refuse_count(std::size_t found, std::size_t rows) {
  throw StreamError(FailureKind::kReply, formatted("the reply holds {} results for {} rows.", found, rows));
}

void append_digits(ColumnBuilder& out, std::string_view number) {
  const Type wanted = out.field().item_type();
  if (is_text(wanted)) {
    return wanted == Type::Text ? out.items().push_text(number) : append_decimal(out.items(), number);
  }
  if (!is_number(wanted)) {
    refuse_score(wanted);
  }
  visit_number(wanted, [&]<typename To>(To) {
    const std::optional<To> converted = convert_text<To>(number);
    if (!converted || (wanted == Type::Bool && *converted > To{1})) {
      refuse_score(wanted);
    }
    out.items().push(*converted);
  });
}

void append_boolean(ColumnBuilder& out, bool value) {
  if (out.field().item_type() == Type::Text) {
    out.items().push_text(value ? "true" : "false");
  } else {
    append_digits(out, value ? "1" : "0");
  }
}

void append_text(ColumnBuilder& out, std::string_view text) {
  if (const Type wanted = out.field().item_type(); wanted == Type::Text) {
    out.items().push_text(text);
  } else if (wanted == Type::Binary) {
    append_base64(out.items(), text);
  } else if (wanted >= Type::Date) {
    append_time(out.items(), text);
  } else if (parse_as<double>(text)) {
    append_digits(out, text);
  } else if (out.field().item_type() == Type::Bool && (is_word(text, "true") || is_word(text, "false"))) {
    append_boolean(out, is_word(text, "true"));
  } else {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply holds text where a {} is expected. For labels, score a DataFrame with "
                                "outputType={}.",
                                name_of(out.field().item_type()), out.field().is_list() ? "array<string>" : "string"),
                      std::string(text));
  }
}

void append_utf8(ColumnBuilder& out, std::string_view text) {
  if (out.field().item_type() == Type::Binary) {
    return out.items().push_text(text);
  }
  if (!is_utf8(text)) {
    throw StreamError(FailureKind::kReply, "the reply holds text that is not UTF-8. Have the server write that.");
  }
  append_text(out, text);
}

void require_same_width(std::size_t& seen, std::size_t width) {
  if (seen != 0 && seen != width) {
    throw StreamError(FailureKind::kConfiguration,
                      formatted("one row has {} values and another has {}. Set outputWidth to the right number.",
                                std::min(seen, width), std::max(seen, width)));
  }
  seen = width;
}

std::string digits_of(double value) { return formatted("{}", value); }

std::string digits_of(float value) { return formatted("{}", value); }

Range chosen_values(std::size_t width, const Field& output, const wire::ProtocolConfigT& options) {
  // In a struct, the options are about those outputs that have several values.
  if (width == 1 && !output.name.empty()) {
    return {0, 1};
  }
  if (options.output_width != 0 && width != options.output_width) {
    throw StreamError(FailureKind::kReply, formatted("the reply holds {} values a row, but outputWidth is {}.", width,
                                                     options.output_width));
  }
  if (output.is_list()) {
    return {0, width};
  }
  if (options.output_index < 0 && width != 1) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply holds {} values a row. Take one with outputIndex, or all with an array as "
                                "outputType.",
                                width));
  }
  const std::size_t index = options.output_index < 0 ? 0 : static_cast<std::size_t>(options.output_index);
  if (index >= width) {
    throw StreamError(
        FailureKind::kReply,
        formatted("outputIndex is {} and counts from 0, but the reply holds {} values a row.", index, width));
  }
  return {index, index + 1};
}

std::size_t choose_output(std::string_view wanted, std::span<const std::string_view> names) {
  if (names.empty()) {
    throw StreamError(FailureKind::kReply, "the reply holds no output.");
  }
  if (wanted.empty() && names.size() > 1) {
    throw StreamError(FailureKind::kReply,
                      formatted("the model gives the outputs {}. Take one with outputName, or several with a struct "
                                "or a map as outputType.",
                                listed(names)));
  }
  const auto found = wanted.empty() ? names.begin() : std::ranges::find(names, wanted);
  if (found == names.end()) {
    std::ranges::for_each(names, [&](std::string_view name) { require_same_case(name, wanted); });
    throw StreamError(FailureKind::kReply,
                      formatted("the model gives no output '{}', only {}. Change outputName, or the field's name in "
                                "outputType.",
                                wanted, listed(names)));
  }
  return found - names.begin();
}

void require_same_case(std::string_view key, std::string_view wanted, std::span<const Field> siblings) {
  if (is_word(key, wanted) && std::ranges::find(siblings, key, &Field::name) == siblings.end()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply has '{0}' and no '{1}', which differs in letter case. Write {0} in "
                                "outputType, outputName or replyPath.",
                                key, wanted));
  }
}

void require_no_name(std::string_view wanted) {
  if (!wanted.empty()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the model gives one output without a name, so there is no '{}'. Use neither "
                                "outputName nor a struct as outputType.",
                                wanted));
  }
}

std::string listed(std::span<const std::string_view> names) {
  constexpr std::size_t kMostNames = 30;
  constexpr std::size_t kMostBytes = 80;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    const std::string quoted = formatted("{:?}", names[i].substr(0, kMostBytes));
    const char* last_joint = i + 1 == names.size() ? " and " : ", ";
    text += formatted("{}'{}'", i == 0 ? "" : last_joint, quoted.substr(1, quoted.size() - 2));
  }
  return names.size() > kMostNames ? formatted("{} and {} more", text, names.size() - kMostNames) : text;
}

}  // namespace sluice
