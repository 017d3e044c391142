#include "json_scores.hpp"

#include <algorithm>

#include "asked_values.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "json_nested.hpp"
#include "json_reply.hpp"
#include "json_values.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

std::string place_of(std::string_view key) { return key.empty() ? "no key" : "the key " + listed(std::span(&key, 1)); }

// Only the user can say which of two keys holds the score: to trust the first would let one odd row fail all others.
void require_same_key(std::optional<std::string>& seen, std::string_view key) {
  if (!seen) {
    seen = key;
  } else if (*seen != key) {
    throw StreamError(FailureKind::kConfiguration,
                      formatted("one result has {} and another has {}, so one of them is no score. If the scores have "
                                "a key, name it with outputName.",
                                place_of(*seen), place_of(key)));
  }
}

// Flat outputs take a result's values however they are nested. All others must have their own shape.
bool has_own_shape(const Field& output) { return output.is_nested() || output.item_type() == Type::Binary; }

// Whether a list of one object may be just what is asked for, as from a detector that found one box.
bool takes_list(const Field& output, std::string_view wanted) {
  return wanted.empty() && has_own_shape(output) && (output.is_list() || output.type == Type::Json);
}

const json::Value& without_list_of_one(const json::Value& row, bool keeps_list) {
  return !keeps_list && row.is_array() && row.size() == 1 && (*row.begin()).is_object() ? *row.begin() : row;
}

std::optional<std::string_view> mark_of(const json::Value& value) {
  const json::Value& mark = value.is_array() && value.size() == 1 ? *value.begin() : value;
  return mark.is_scalar() && !mark.is_null() ? std::optional(mark.text()) : std::nullopt;
}

// A model that squeezes its result gives a bare value for one row.
template <typename Visit>
void for_each_item(const json::Value& list, const Visit& visit) {
  if (!list.is_array()) {
    visit(list);
    return;
  }
  for (const json::Value& item : list) {
    visit(item);
  }
}

// Of all results, since the first may be an odd one. Most repeat the keys of the one before, which costs no search.
std::vector<std::string_view> all_keys(std::span<const json::Value* const> results) {
  constexpr std::size_t kMostKeys = 1000;
  std::vector<std::string_view> keys;
  for (const json::Value* result : results) {
    std::size_t next = 0;
    for (auto key = result->begin(); result->is_object() && key != result->end(); ++key) {
      if (next >= keys.size() || keys[next] != (*key).text()) {
        next = std::ranges::find(keys, (*key).text()) - keys.begin();
        if (next == kMostKeys) {
          return keys;
        }
        if (next == keys.size()) {
          keys.push_back((*key).text());
        }
      }
      ++next;
    }
  }
  return keys;
}

// For each result.
std::vector<AskedValues> asked_in_columns(const json::Value& columns, std::size_t results,
                                          const CodecContext& context) {
  std::vector<AskedValues> asked(results, AskedValues(context));
  for (const Field& output : context.outputs) {
    const std::string& wanted = wanted_name(output, context.options);
    const json::Value& list = columns[wanted];
    auto item = list.begin();
    for (AskedValues& each : asked) {
      if (list.is_array() && item != list.end()) {
        each.add(wanted, *item, output);
        ++item;
      } else {
        each.add(wanted, {});
      }
    }
  }
  return asked;
}

void append_floats(ColumnBuilder& out, std::span<const float> row) {
  std::memcpy(out.items().claim(row.size()), row.data(), row.size_bytes());
  if (out.field().is_list()) {
    out.end_list();
  }
}

// A server may echo a row within an object of its own, as in "input.id".
void list_inner_keys(const json::Value& object, const std::string& prefix, std::vector<std::string>& keys) {
  for (const json::Value& key : object) {
    if (key.member().is_object()) {
      list_inner_keys(key.member(), prefix + std::string(key.text()) + '.', keys);
    } else if (!prefix.empty() && key.member().is_scalar()) {
      keys.push_back(prefix + std::string(key.text()));
    }
  }
}

const json::Value& member_at(const json::Value& object, std::string_view key) {
  const std::size_t dot = key.find('.');
  return dot == std::string_view::npos || object.find(key) != nullptr
             ? object[key]
             : member_at(object[key.substr(0, dot)], key.substr(dot + 1));
}

}  // namespace

JsonScores::JsonScores(const CodecContext& context) : context_(context), placement_(context) {}

void JsonScores::read_rows(const json::Value& scores, const Table& table, Range sent, RowSink& sink,
                           const Descend& descend) {
  if (scores.is_object()) {
    read_columns(scores, table, sent, sink);
    return;
  }
  const Field& first = context_.outputs.front();
  list_results(scores, sent.size(), descend || takes_list(first, wanted_name(first, context_.options)));
  const Order order = place_results(table, sent);
  for (ColumnBuilder& out : sink.columns()) {
    const std::string_view wanted = wanted_name(out.field(), context_.options);
    if (append_results(order, sent.size(), wanted, out, sink, descend) && wanted.empty()) {
      require_same_key(column_key_, {});
    }
  }
}

void JsonScores::read_row(const json::Value& result, const Table& table, Range sent, RowSink& sink) {
  const Field& first = context_.outputs.front();
  results_.assign(1, &without_list_of_one(result, takes_list(first, wanted_name(first, context_.options))));
  has_objects_ = false;
  const Order order = context_.options.match_on.empty() ? Order() : place_results(table, sent);
  for (ColumnBuilder& out : sink.columns()) {
    append_results(order, 1, wanted_name(out.field(), context_.options), out, sink);
  }
}

void JsonScores::read_placed(std::span<const json::Value* const> results, RowSink& sink) {
  results_.assign(results.begin(), results.end());
  for (ColumnBuilder& out : sink.columns()) {
    append_results({}, results.size(), wanted_name(out.field(), context_.options), out, sink);
  }
}

void JsonScores::read_columns(const json::Value& columns, const Table& table, Range sent, RowSink& sink) {
  const std::size_t rows = sent.size();
  std::vector<const json::Value*> lists;
  for (const json::Value& key : columns) {
    if (key.member().is_array() && key.member().size() == rows) {
      lists.push_back(&key);
    } else if (reports_failure(key.text(), key.member(), context_)) {
      throw reported_failure(key.text(), words_of(columns));
    }
  }
  const std::vector<std::string_view> keys = keys_of(columns);
  const auto marks = [&](std::string_view key) {
    Marks found;
    for_each_item(columns[key], [&](const json::Value& item) { found.push_back(mark_of(item)); });
    return found.size() == results_.size() ? found : Marks(results_.size());
  };
  Order order;
  for (ColumnBuilder& out : sink.columns()) {
    const std::string_view wanted = wanted_name(out.field(), context_.options);
    const json::Value* key = choose(columns, wanted);
    if (key == nullptr) {
      sink.fill(out, rows, [&](std::size_t /*row*/) { out.push_null(); });
      continue;
    }
    list_results(key->member(), rows, takes_list(out.field(), {}));
    order = has_objects_ ? place_results(table, sent) : placement_.place({results_.size(), keys, marks}, table, sent);
    if (append_results(order, rows, {}, out, sink) && wanted.empty()) {
      require_same_key(column_key_, key->text());
    }
  }
  for (const json::Value* key : lists) {
    fail_reported_rows(columns, *key, order, sink);
  }
}

void JsonScores::fail_reported_rows(const json::Value& columns, const json::Value& key, const Order& order,
                                    RowSink& sink) const {
  std::vector<AskedValues> asked;
  std::size_t result = 0;
  for (const json::Value& item : key.member()) {
    if (reports_failure(key.text(), item, context_)) {
      if (asked.empty()) {
        asked = asked_in_columns(columns, key.member().size(), context_);
      }
      const std::size_t row = order.empty() ? result : std::ranges::find(order, result) - order.begin();
      if (row < asked.size() && !asked[result].outweigh(key.text())) {
        sink.fail_at(row, reported_failure(key.text(), words_of(item)));
      }
    }
    ++result;
  }
}

void JsonScores::list_results(const json::Value& list, std::size_t rows, bool keeps_lists) {
  if (!list.is_array() && (rows != 1 || !list.is_scalar() || list.is_null())) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply holds no list of results for its {} rows. With protocol=json, set "
                                "replyPath, or singleRow for a server that takes one row at a time.",
                                rows),
                      words_of(list));
  }
  results_.clear();
  has_objects_ = false;
  for_each_item(list, [&](const json::Value& item) {
    const json::Value& result = without_list_of_one(item, keeps_lists);
    results_.push_back(&result);
    has_objects_ |= result.is_object();
  });
}

Order JsonScores::place_results(const Table& table, Range sent) {
  // A failure seldom says whose it is, and for a lone row it need not.
  if (sent.size() == 1 && results_.size() == 1 && !context_.options.match_on.empty()) {
    require_data(*results_.front(), {}, context_);
  }
  std::vector<std::string_view> keys = has_objects_ ? all_keys(results_) : std::vector<std::string_view>();
  std::vector<std::string> inner_keys;
  if (const auto first = std::ranges::find_if(results_, &json::Value::is_object); first != results_.end()) {
    list_inner_keys(**first, "", inner_keys);
  }
  keys.insert(keys.end(), inner_keys.begin(), inner_keys.end());
  const auto marks = [&](std::string_view key) {
    Marks found;
    found.reserve(results_.size());
    for (const json::Value* result : results_) {
      found.push_back(mark_of(member_at(*result, key)));
    }
    return found;
  };
  return placement_.place({results_.size(), keys, marks}, table, sent);
}

bool JsonScores::append_results(const Order& order, std::size_t rows, std::string_view wanted, ColumnBuilder& out,
                                RowSink& sink, const Descend& descend) {
  bool has_scored = false;
  sink.fill(out, rows, [&](std::size_t row) {
    const std::size_t place = result_for(order, row);
    if (place == kNoResult) {
      throw StreamError(FailureKind::kReply, "the reply holds no result for the row.");
    }
    try {
      const json::Value& result = *results_[place];
      const bool descends = descend && !result.is_null();
      const json::Value& own =
          descends ? without_list_of_one(descend(result), takes_list(out.field(), wanted)) : result;
      append_result(own, wanted, out);
      // Without `wanted`, a result is one member of the struct and not all of it.
      if (own.is_null() && !wanted.empty() && !out.field().name.empty() && &out == sink.columns().data()) {
        sink.null_at(row);
      }
    } catch (const ScoresTooLarge&) {
      throw;
    } catch (const StreamError& error) {
      const bool is_member = !out.field().name.empty() && !has_own_shape(out.field()) && context_.outputs.size() > 1;
      throw StreamError(error.kind(), error.what() + (is_member ? place_note(out.field().name) : ""),
                        words_of(*results_[place]));
    }
    has_scored |= !results_[place]->is_null();
  });
  return has_scored;
}

void JsonScores::append_result(const json::Value& result, std::string_view wanted, ColumnBuilder& out) {
  const json::Value* value = &result;
  std::string_view key;
  // A map or a variant shows all that a result holds, so no error hides in it.
  const bool takes_object =
      wanted.empty() && !out.field().is_list() &&
      (out.field().type == Type::Binary ? result.find("b64") != nullptr : out.field().is_nested());
  if (result.is_object() && !takes_object) {
    require_data(result, {}, context_);
    const json::Value* chosen = choose(result, wanted);
    value = chosen != nullptr ? &chosen->member() : nullptr;
    key = chosen != nullptr ? chosen->text() : key;
  } else if (!wanted.empty() && !result.is_null()) {
    require_no_objects(result);
    require_no_name(wanted);
  }
  if (value == nullptr || value->is_null()) {
    out.push_null();
    return;
  }
  has_own_shape(out.field()) ? append_nested(out, *value) : append_score(*value, out);
  if (wanted.empty()) {
    require_same_key(result_key_, key);
  }
}

void JsonScores::append_score(const json::Value& value, ColumnBuilder& out) {
  const bool is_floats = value.kind() == json::Kind::kFloats;
  if (!is_floats) {
    scalars_.clear();
    flatten(value, scalars_);
  }
  const std::size_t width = is_floats ? value.size() : scalars_.size();
  if (description_.empty()) {
    description_ = formatted("\noutput: without a name [{}]", width);
  }
  const Range chosen = chosen_values(width, out.field(), context_.options);
  is_floats ? append_floats(out, value.floats().subspan(chosen.begin, chosen.size()))
            : append_values(out, scalars_, chosen);
}

const json::Value* JsonScores::choose(const json::Value& object, std::string_view wanted) {
  if (description_.empty()) {
    description_ = "\noutputs: " + listed(keys_of(object));
  }
  const json::Value* found = nullptr;
  std::size_t candidates = 0;
  for (const json::Value& key : object) {
    if (!wanted.empty() && key.text() == wanted) {
      return &key;
    }
    if (wanted.empty() && (object.size() == 1 || !(is_error_key(key.text()) || placement_.is_mark(key.text())))) {
      found = &key;
      ++candidates;
    }
  }
  if (candidates == 1) {
    // Beside a score these two may say anything, but alone they are how web frameworks report a failure.
    if (const std::string_view key = found->text(); is_error_key(key) || is_message_key(key)) {
      throw reported_failure(key, words_of(object));
    }
    return found;
  }
  require_same_case(object, wanted, context_.outputs);
  if (!wanted.empty() && std::ranges::any_of(context_.outputs, [&](const Field& output) {
        return !output.name.empty() && object.find(output.name) != nullptr;
      })) {
    return nullptr;
  }
  try {
    choose_output(wanted, keys_of(object));
  } catch (const StreamError& error) {
    throw StreamError(error.kind(), error.what(), words_of(object));
  }
  return nullptr;
}

}  // namespace sluice
