#include "json_scores.hpp"

#include <algorithm>
#include <array>

#include "failure.hpp"
#include "format.hpp"
#include "fraction_text.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

// Home-made servers report failures under these with status 200, and that must not become a score or a label.
constexpr auto kErrorKeys =
    std::to_array<std::string_view>({"error", "errors", "error_code", "error_message", "detail", "message"});

std::string place_of(std::string_view key) { return key.empty() ? "no key" : "the key " + listed(std::span(&key, 1)); }

void append_floats(ColumnBuilder& out, std::span<const float> row) {
  std::memcpy(out.items().claim(row.size()), row.data(), row.size_bytes());
  if (out.field().is_list()) {
    out.end_list();
  }
}

}  // namespace

json::Document parse_reply(std::string_view text, json::Lists lists) {
  json::Document document(text, lists);
  if (!document.error().empty()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply cannot be read as JSON ({}). Check the URL and protocol.", document.error()),
                      std::string(text));
  }
  return document;
}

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

void flatten(const json::Value& value, std::vector<const json::Value*>& scalars) {
  if (value.is_scalar()) {
    scalars.push_back(&value);
  } else if (value.is_array()) {
    for (const json::Value& item : value) {
      item.is_scalar() ? scalars.push_back(&item) : flatten(item, scalars);
    }
  } else {
    throw StreamError(FailureKind::kReply, formatted("the reply holds an object, with the keys {}, where a score is "
                                                     "expected. With protocol=json, replyPath leads into it.",
                                                     listed(keys_of(value))));
  }
}

std::vector<std::string_view> keys_of(const json::Value& object) {
  std::vector<std::string_view> keys;
  for (const json::Value& key : object) {
    keys.push_back(key.text());
  }
  return keys;
}

void JsonScores::read_rows(const json::Value& scores, std::size_t rows, std::span<ColumnBuilder> outputs) {
  for (ColumnBuilder& out : outputs) {
    const std::string_view wanted = wanted_name(out.field(), options_);
    if (scores.is_object()) {
      append_rows(choose(scores, wanted, out.field(), reply_keys_), rows, {}, out);
    } else {
      require_same_key({}, out.field(), reply_keys_);
      append_rows(scores, rows, wanted, out);
    }
  }
}

void JsonScores::read_row(const json::Value& row, std::span<ColumnBuilder> outputs) {
  for (ColumnBuilder& out : outputs) {
    append_one(row, wanted_name(out.field(), options_), out);
  }
}

const json::Value& JsonScores::choose(const json::Value& object, std::string_view wanted, const Field& output,
                                      FirstKeys& first) {
  if (description_.empty()) {
    description_ = "\noutputs: " + listed(keys_of(object));
  }
  if (const json::Value* named = wanted.empty() ? nullptr : object.find(wanted)) {
    return *named;
  }
  const std::vector<std::string_view> keys = keys_of(object);
  const std::string_view only = keys[choose_output(wanted, keys)];
  if (std::ranges::find(kErrorKeys, only) != kErrorKeys.end()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply holds an error in place of a score. If '{0}' is the score, set "
                                "outputName={0}.",
                                only),
                      std::string(object[only].text()));
  }
  require_same_key(only, output, first);
  return object[only];
}

void JsonScores::require_same_key(std::string_view key, const Field& output, FirstKeys& first) {
  const std::string& earlier = first.try_emplace(output.name, key).first->second;
  if (key != earlier) {
    throw StreamError(FailureKind::kReply,
                      formatted("one result has {} and another has {}, so one of them is no score. Look in the "
                                "server's log for a failure that it reports with status 200.",
                                place_of(earlier), place_of(key)));
  }
}

void JsonScores::append_rows(const json::Value& list, std::size_t rows, std::string_view wanted, ColumnBuilder& out) {
  // A model that squeezes its result gives a bare value for one row.
  if (rows == 1 && list.is_scalar() && !list.is_null()) {
    append_one(list, wanted, out);
    return;
  }
  if (!list.is_array()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply holds no list of results for its {} rows. With protocol=json, set "
                                "replyPath, or singleRow for a server that takes one row at a time.",
                                rows),
                      std::string(list.text()));
  }
  if (list.size() != rows) {
    refuse_count(list.size(), rows);
  }
  for (const json::Value& row : list) {
    append_one(row, wanted, out);
  }
}

void JsonScores::append_one(const json::Value& row, std::string_view wanted, ColumnBuilder& out) {
  const json::Value* value = row.is_array() && row.size() == 1 && (*row.begin()).is_object() ? &*row.begin() : &row;
  if (value->is_object()) {
    value = &choose(*value, wanted, out.field(), row_keys_);
  } else if (!value->is_null()) {
    require_no_name(wanted);
    require_same_key({}, out.field(), row_keys_);
  }
  if (value->is_null()) {
    out.push_null();
    return;
  }
  const bool is_floats = value->kind() == json::Kind::kFloats;
  if (!is_floats) {
    scalars_.clear();
    flatten(*value, scalars_);
  }
  const std::size_t width = is_floats ? value->size() : scalars_.size();
  if (description_.empty()) {
    description_ = formatted("\noutput: without a name [{}]", width);
  }
  const Range chosen = chosen_values(width, out.field(), options_);
  is_floats ? append_floats(out, value->floats().subspan(chosen.begin, chosen.size()))
            : append_values(out, scalars_, chosen);
}

}  // namespace sluice
