#include "placement.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <variant>

#include "encodings.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "rows_in_doubt.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

// However a model's classes are spread, this many are a permutation with a chance under 1e-7.
constexpr std::size_t kBeyondChance = 20;

// A feature's value in a form that is the same however a server writes it back: 7, 7.0 or "7".
using Identity = std::variant<std::monostate, std::int64_t, double, std::string_view>;

Identity identity_of(double number) {
  if (const std::optional<std::int64_t> whole = convert_exactly<std::int64_t>(number)) {
    return *whole;
  }
  return std::isnan(number) ? Identity() : Identity(number);
}

Identity identity_of(std::optional<std::string_view> mark, Type type) {
  if (!mark || type == Type::Text) {
    return mark ? Identity(*mark) : Identity();
  }
  if (type == Type::Bool && (is_word(*mark, "true") || is_word(*mark, "false"))) {
    return std::int64_t{is_word(*mark, "true") ? 1 : 0};
  }
  const bool is_floating = type == Type::Float32 || type == Type::Float64;
  if (const auto whole = is_floating ? std::nullopt : parse_as<std::int64_t>(*mark)) {
    return *whole;
  }
  const std::optional<double> number = parse_as<double>(*mark);
  if (!number) {
    return *mark;
  }
  return identity_of(type == Type::Float32 ? static_cast<double>(static_cast<float>(*number)) : *number);
}

Identity identity_of(const Column& column, std::size_t row) {
  const Type type = column.field->type;
  if (column.is_null(row)) {
    return {};
  }
  if (is_text(type)) {
    return identity_of(column.text(row), type);
  }
  return visit_number(type, [&]<typename T>(T) -> Identity {
    if constexpr (std::is_integral_v<T>) {
      return std::int64_t{column.number<T>(row)};
    } else {
      return identity_of(static_cast<double>(column.number<T>(row)));
    }
  });
}

Order order_by_identity(const Marks& marks, const std::vector<Identity>& rows, Type type, std::string_view key) {
  std::map<Identity, std::size_t> waiting;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!waiting.emplace(rows[row], row).second) {
      throw RowsInDoubt(formatted("two of its rows have the same '{}', which matchOn names.", key),
                        RowsInDoubt::Later::kSmaller);
    }
  }
  Order order(rows.size(), kNoResult);
  for (std::size_t result = 0; result < marks.size(); ++result) {
    const auto found = waiting.extract(identity_of(marks[result], type));
    if (found.empty()) {
      throw StreamError(FailureKind::kReply,
                        formatted("its results do not each have the '{}' of one row. Check matchOn.", key));
    }
    order[found.mapped()] = result;
  }
  return order;
}

// Whether they are a run of numbers out of order, as row numbers from 1 would be.
bool is_shuffled_run(const Marks& marks) {
  std::vector<std::size_t> numbers;
  for (const std::optional<std::string_view>& mark : marks) {
    if (const auto number = parse_as<std::size_t>(mark.value_or(""))) {
      numbers.push_back(*number);
    }
  }
  if (std::ranges::is_sorted(numbers)) {
    return false;
  }
  std::ranges::sort(numbers);
  return std::ranges::adjacent_find(numbers) == numbers.end() && numbers.back() - numbers.front() < marks.size();
}

}  // namespace

std::optional<Order> order_by_index(const Marks& indexes) {
  Order order(indexes.size(), kNoResult);
  std::vector<std::size_t> unmarked;
  bool has_moved = false;
  for (std::size_t result = 0; result < indexes.size(); ++result) {
    if (!indexes[result]) {
      unmarked.push_back(result);
      continue;
    }
    std::optional<std::size_t> row = parse_as<std::size_t>(*indexes[result]);
    row = row ? row : convert_text<std::size_t>(*indexes[result]);
    if (!row || *row >= order.size() || order[*row] != kNoResult) {
      return std::nullopt;
    }
    order[*row] = result;
    has_moved |= *row != result;
  }
  if (!has_moved) {
    return Order();
  }
  if (unmarked.size() == 1) {
    *std::ranges::find(order, kNoResult) = unmarked.front();
  }
  return unmarked.size() <= 1 ? std::optional(order) : std::nullopt;
}

Placement::Placement(const CodecContext& context) : context_(context) {
  const std::string_view option = context.options.match_on;
  const auto has = [&](std::string_view name) {
    return std::ranges::find(context.inputs, name, &Field::name) != context.inputs.end();
  };
  has_index_feature_ = has(kIndexKey);
  const std::size_t joint = has(option) ? std::string_view::npos : option.find('=');
  match_key_ = option.substr(0, joint);
  if (option.empty() || (option == kIndexKey && !has_index_feature_)) {
    return;
  }
  const std::string_view feature = joint == std::string_view::npos ? option : option.substr(joint + 1);
  const bool is_only_one = joint == std::string_view::npos && context.inputs.size() == 1;
  const std::size_t place = is_only_one ? 0 : find_field(context.inputs, feature);
  if (match_key_.empty() || place == context.inputs.size() || !context.inputs[place].is_scalar()) {
    throw StreamError(FailureKind::kConfiguration,
                      formatted("matchOn is '{}', but must be index, or a feature that is no array, struct, map or "
                                "binary. Where the results have it under another key, write KEY=FEATURE.",
                                option));
  }
  matched_ = place;
}

Order Placement::place(const Results& results, const Table& table, Range sent) {
  if (const std::string_view key = match_key_; !key.empty()) {
    std::vector<Identity> rows;
    rows.reserve(sent.size());
    for (std::size_t row = sent.begin; row < sent.end; ++row) {
      rows.push_back(matched_ ? identity_of(table.columns[*matched_], row)
                              : Identity(static_cast<std::int64_t>(row - sent.begin)));
    }
    return order_by_identity(results.marks(key), rows, matched_ ? context_.inputs[*matched_].type : Type::Int64, key);
  }
  if (results.count != sent.size()) {
    refuse_count(results.count, sent.size());
  }
  const bool has_index = std::ranges::find(results.keys, kIndexKey) != results.keys.end();
  Order order = has_index && !has_index_feature_ ? follow_index(results) : Order();
  check_echoes(results, order, table, sent);
  return order;
}

bool Placement::may_be_score(std::string_view key, const Results& results) const {
  return results.keys.size() == 1 || std::ranges::any_of(context_.outputs, [&](const Field& output) {
           return wanted_name(output, context_.options) == key;
         });
}

// Where an index may or may not be the row's, smaller requests give the right scores in either case.
Order Placement::follow_index(const Results& results) {
  const Marks indexes = results.marks(kIndexKey);
  const std::optional<Order> order = order_by_index(indexes);
  const bool is_doubtful = doubts_index_ || may_be_score(kIndexKey, results);
  const auto marked =
      static_cast<std::size_t>(std::ranges::count_if(indexes, [](const auto& index) { return index.has_value(); }));
  trusts_index_ |= order && marked >= kBeyondChance;
  if (order ? !order->empty() && (is_doubtful || !trusts_index_)
            : marked < indexes.size() || is_shuffled_run(indexes)) {
    throw RowsInDoubt(
        "its results have an 'index' that leaves their rows in doubt. If it numbers the rows from 0, set "
        "matchOn=index.",
        order ? RowsInDoubt::Later::kAnySize : RowsInDoubt::Later::kSmaller);
  }
  doubts_index_ |= !order;
  return order.value_or(Order());
}

// An echo may come under any key: `id` for the feature `ids`. Most pairs of a key and a feature are ruled out by the
// first reply, and cost nothing after it.
void Placement::check_echoes(const Results& results, const Order& order, const Table& table, Range sent) {
  constexpr std::size_t kMostKeys = 1000;
  std::string doubt;
  for (const std::string_view key : results.keys) {
    auto known = echoes_.find(key);
    if (known == echoes_.end() && echoes_.size() < kMostKeys) {
      known = echoes_.try_emplace(std::string(key)).first;
      for (std::size_t c = 0; c < table.columns.size(); ++c) {
        const Field& field = *table.columns[c].field;
        // A lone key is the score, and an index has its own rules.
        if (field.is_scalar() && (key == field.name || (results.keys.size() > 1 && key != kIndexKey))) {
          known->second.try_emplace(c);
        }
      }
    }
    const Marks marks = known == echoes_.end() || known->second.empty() ? Marks() : results.marks(key);
    if (std::ranges::none_of(marks, [](const auto& mark) { return mark.has_value(); })) {
      continue;
    }
    for (auto& [c, echo] : known->second) {
      if (!is_reordered(marks, order, table.columns[c], sent, echo) || !doubt.empty()) {
        continue;
      }
      const std::string& feature = table.columns[c].field->name;
      doubt = formatted("its results have {} in another order than the rows. Set matchOn={} to place them by it.",
                        listed({&key, 1}), key == feature ? feature : formatted("{}={}", key, feature));
      if (echo.has_echoed_lone_row && echo.moved.size() == kBeyondChance && !may_be_score(key, results)) {
        throw StreamError(FailureKind::kConfiguration, doubt);
      }
    }
    std::erase_if(known->second, [](const auto& entry) { return entry.second.has_held_other; });
  }
  if (!doubt.empty()) {
    throw RowsInDoubt(doubt, RowsInDoubt::Later::kAnySize);
  }
}

// A server may also round or tidy what it echoes, so only the rows' own values in other places count. An output may
// have a feature's values by chance: a lone row then shows a value that is not its own.
bool Placement::is_reordered(const Marks& marks, const Order& order, const Column& column, Range sent, Echo& echo) {
  std::vector<Identity> unechoed;
  std::vector<Identity> strays;
  for (std::size_t row = 0; row < sent.size(); ++row) {
    const Identity own = identity_of(column, sent.begin + row);
    const Identity echoed = identity_of(marks[result_for(order, row)], column.field->type);
    if (echoed == own) {
      continue;
    }
    unechoed.push_back(own);
    if (echoed == Identity()) {
      continue;
    }
    // The first stray rules out nearly every pair, and spares it the sorting.
    if (strays.empty() && std::ranges::none_of(std::views::iota(sent.begin, sent.end), [&](std::size_t other) {
          return identity_of(column, other) == echoed;
        })) {
      echo.has_held_other = true;
      return false;
    }
    strays.push_back(echoed);
  }
  echo.has_echoed_lone_row |= sent.size() == 1 && unechoed.empty();
  std::ranges::sort(unechoed);
  std::ranges::sort(strays);
  echo.has_held_other = !std::ranges::includes(unechoed, strays);
  if (strays.empty() || echo.has_held_other) {
    return false;
  }
  for (std::size_t i = 0; i < strays.size() && echo.moved.size() < kBeyondChance; ++i) {
    echo.moved.insert(std::hash<Identity>()(strays[i]));
  }
  return true;
}

}  // namespace sluice
