#include "lookups.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "encodings.hpp"
#include "format.hpp"
#include "json_reply.hpp"
#include "number_text.hpp"
#include "reply_place.hpp"
#include "rows_in_doubt.hpp"

namespace sluice {
namespace {

// With the rest of a URL, that passes what servers and proxies usually take.
constexpr std::size_t kMostListedBytes = 1800;

// Tells the reader of scores which key is none.
wire::ProtocolConfigT marking(wire::ProtocolConfigT options, const std::string& key, const Field& id) {
  options.match_on = id.is_scalar() ? key + '=' + id.name : "";
  return options;
}

std::string written(const json::Value& value) {
  TextWriter out;
  json::write(value, out);
  return out.take();
}

}  // namespace

std::optional<std::size_t> Lookups::id_column(const CodecContext& context, std::optional<std::size_t> listed) {
  const std::string_view option = context.options.match_on;
  if (listed || option.empty()) {
    return listed;
  }
  const std::size_t column =
      context.inputs.size() == 1 ? 0 : find_field(context.inputs, option.substr(option.find('=') + 1));
  if (column == context.inputs.size()) {
    throw StreamError(FailureKind::kConfiguration, "matchOn names no feature. Write KEY=FEATURE.");
  }
  return column;
}

Lookups::Lookups(const CodecContext& context, const TextRows& values, std::size_t column, bool is_in_url)
    : context_(context),
      values_(values),
      column_(column),
      is_in_url_(is_in_url),
      key_(context.options.match_on.empty() ? context.inputs[column].name
                                            : context.options.match_on.substr(0, context.options.match_on.find('='))),
      score_options_(marking(context.options, key_, context.inputs[column])),
      scores_({score_options_, context.inputs, context.outputs, context.targets}),
      cap_(context.learned->lookups) {}

std::string Lookups::identity_of(std::string_view id) const {
  const Type type = context_.inputs[column_].type;
  if (type == Type::Bool) {
    return is_word(id, "true") || id == "1" ? "true" : "false";
  }
  if ((!is_number(type) && type != Type::Decimal) || !std::isfinite(parse_as<double>(id).value_or(NAN))) {
    return std::string(id);
  }
  std::string digits = id.find_first_of("eE") == std::string_view::npos ? std::string(id) : without_exponent(id);
  if (has_part(digits, ".")) {
    digits.erase(digits.find_last_not_of('0') + 1);
    digits.erase(digits.size() - (digits.ends_with('.') ? 1 : 0));
  }
  return digits;
}

std::string Lookups::id_at(const Table& table, std::size_t row) const {
  return identity_of(values_.plain_text(table.columns[column_], row));
}

std::size_t Lookups::rows_that_fit(const Table& table, Range rows) const {
  const auto is_as_first = [&](const Column& column, std::size_t row) {
    return &column == &table.columns[column_] ||
           (column.is_null(row) || column.is_null(rows.begin)
                ? column.is_null(row) == column.is_null(rows.begin)
                : values_.plain_text(column, row) == values_.plain_text(column, rows.begin));
  };
  std::set<std::string> seen;
  std::string listed;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (const auto [id, is_new] = seen.insert(is_in_url_ ? id_at(table, row) : ""); is_new && is_in_url_) {
      // The longer way to list them has the name before each.
      percent_encode(*id, listed.append(context_.inputs[column_].name).append("=&"));
    }
    const bool is_alike =
        std::ranges::all_of(table.columns, [&](const Column& each) { return is_as_first(each, row); });
    if (row > rows.begin && (!is_alike || listed.size() > kMostListedBytes)) {
      return row - rows.begin;
    }
  }
  return rows.size();
}

std::vector<std::size_t> Lookups::distinct(const Table& table, Range rows) const {
  std::set<std::string> seen;
  std::vector<std::size_t> firsts;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (seen.insert(id_at(table, row)).second) {
      firsts.push_back(row);
    }
  }
  return firsts;
}

std::vector<const json::Value*> Lookups::place(const json::Value& results, const Table& table, Range sent) const {
  std::map<std::string, const json::Value*> by_id;
  std::vector<const json::Value* const*> own;
  for (std::size_t row = sent.begin; row < sent.end; ++row) {
    own.push_back(&by_id[id_at(table, row)]);
  }
  if (results.is_scalar() && !results.is_null()) {
    throw StreamError(FailureKind::kReply, "it holds no list of results, and no object of them. Check replyPath.");
  }
  const ReplyPlace key(key_);
  for (const json::Value& item : results) {
    if (item.is_null()) {
      continue;
    }
    const std::string id = results.is_object() ? std::string(item.text()) : key.find({}, item).text;
    const json::Value& result = results.is_object() ? item.member() : item;
    const auto found = by_id.find(identity_of(id));
    // A service that ignores the ids, or spells them in its own way, must not leave each row a null.
    if (found == by_id.end()) {
      require_no_failure(results.is_object() ? results : item, context_);
      throw StreamError(FailureKind::kReply,
                        results.is_object()
                            ? "it has a key that is none of the ids. Set replyPath to where the results are."
                            : formatted("a result has none of the ids under '{}'. Check matchOn and the URL.", key_));
    }
    if (found->second != nullptr && written(*found->second) != written(result)) {
      throw StreamError(FailureKind::kReply, "it has several results for one id. Ask for one row at a time.");
    }
    found->second = &result;
  }
  std::vector<const json::Value*> placed(own.size());
  std::ranges::transform(own, placed.begin(), [](const json::Value* const* each) { return *each; });
  return placed;
}

void Lookups::require_whole(const json::Value& results, std::span<const json::Value* const> placed, const Table& table,
                            Range sent) {
  ResultCap::Lookup lookup{.results = results.size()};
  for (std::size_t row = 0; row < sent.size(); ++row) {
    if (lookup.ids.emplace(id_at(table, sent.begin + row), placed[row] != nullptr).second && placed[row] != nullptr) {
      lookup.reach = lookup.ids.size();
    }
  }
  if (cap_.doubts(lookup)) {
    throw RowsInDoubt("it may have been cut short. Lower batchSize.", RowsInDoubt::Later::kAnySize);
  }
}

void Lookups::write(std::vector<const json::Value*> placed, RowSink& sink) {
  static constexpr json::Value kNull;
  std::ranges::replace(placed, nullptr, &kNull);
  scores_.read_placed(placed, sink);
}

}  // namespace sluice
