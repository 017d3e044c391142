#include "json_codec.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "asked_values.hpp"
#include "encodings.hpp"
#include "reply_text.hpp"
#include "scores.hpp"

namespace sluice {

JsonCodec::JsonCodec(const CodecContext& context, RowFormat usual, std::string_view missing)
    : context_(context),
      options_(context.options),
      format_(options_.row_format == RowFormat::Auto ? usual : options_.row_format),
      values_(context, {.flat = format_ == RowFormat::Array, .missing = json_missing(options_, missing)}),
      scores_(context),
      more_pages_(context) {
  std::vector<std::string> labels;
  for (const Field& field : context.inputs) {
    labels.push_back(quoted_names_.emplace_back(json_quoted(field.name)) + ':');
  }
  if (format_ == RowFormat::Record) {
    values_.set_labels(std::move(labels));
  }
}

void JsonCodec::set_envelope(std::string before, std::string after) {
  before_ = std::move(before);
  after_ = std::move(after);
}

void JsonCodec::encode(const Table& table, Range rows, Request& request) {
  out_.put(before_);
  if (options_.single_row) {
    write_row(table, rows, rows.begin);
    out_.drop_comma();
  } else if (format_ == RowFormat::Columns) {
    write_columns(table, rows);
  } else if (format_ == RowFormat::Split) {
    out_.put(R"({"columns":[)");
    for (const std::string& name : quoted_names_) {
      out_.put(name);
      out_.put(',');
    }
    out_.close(']');
    out_.put(R"(,"data":)");
    write_rows(table, rows);
    out_.put('}');
  } else {
    write_rows(table, rows);
  }
  out_.put(after_);
  post_json(out_, request);
  if (!options_.method.empty()) {
    request.method = options_.method;
  }
}

StatusRules JsonCodec::status_rules() const {
  StatusRules rules;
  for (const unsigned status : options_.null_on) {
    rules.push_back({status, AttemptOutcome::kSuccess});
  }
  // Even a web page is an answer then.
  if (options_.reply_format != wire::ReplyFormat::Json) {
    rules.push_back({200, AttemptOutcome::kSuccess});
  }
  return rules;
}

DataTest JsonCodec::data_test() const { return data_test_for(context_); }

Usage JsonCodec::decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) {
  if (std::ranges::count(options_.null_on, reply.status) != 0) {
    sink.leave_null();
    return {};
  }
  if (options_.reply_format == wire::ReplyFormat::Status) {
    append_digits(sink.columns().front(), std::to_string(reply.status));
    return {};
  }
  if (options_.reply_format != wire::ReplyFormat::Json) {
    read_whole_body(reply, table, sent, sink);
    return {};
  }
  require_answer(reply);
  const auto is_floats = [](const Field& output) { return output.item_type() == Type::Float32 && !output.is_nested(); };
  // A path through a list, or a reply that is one row, changes which lists are the rows.
  const bool rows_are_floats = std::ranges::all_of(context_.outputs, is_floats) && !options_.single_row &&
                               std::ranges::none_of(options_.reply_path, enters_list);
  JsonReply parsed(reply, rows_are_floats ? json::Lists::kRowsAsFloats : json::Lists::kAsWritten);
  ReplyPath rest = options_.reply_path;
  const json::Value& scores = find_scores(parsed, rest);
  if (options_.single_row) {
    more_pages_.require_none(reply, parsed);
    scores_.read_row(follow(scores, rest, parsed, context_), table, sent, sink);
  } else if (rest.size() <= 1) {
    scores_.read_rows(scores, table, sent, sink);
  } else {
    // Results are placed first, since the path may lead away from what says whose they are.
    scores_.read_rows(scores, table, sent, sink, [&](const json::Value& result) -> const json::Value& {
      return follow(result, rest.subspan(1), parsed, context_);
    });
  }
  // Any other JSON shows where it ends.
  if (may_be_cut(reply) && parsed.root().kind() == json::Kind::kNumber && reply.body.back() > ' ') {
    open_ends_.confirm(table, sent, 0, reply.body, sink);
  }
  return {};
}

// A request that may have changed a record is not sent again to find out.
bool JsonCodec::may_be_cut(const Reply& reply) const {
  return reply.ended_by_close && (!options_.reads_records || options_.method == "GET");
}

void JsonCodec::read_whole_body(const Reply& reply, const Table& table, Range sent, RowSink& sink) {
  ColumnBuilder& out = sink.columns().front();
  require_result(reply);
  std::string converted;
  const Type type = out.field().type;
  const std::string_view body =
      type == Type::Binary ? std::string_view(reply.body) : without_byte_order_mark(utf8_body(reply, converted));
  append_utf8(out, type == Type::Binary || type == Type::Text ? body : trimmed(body));
  if (may_be_cut(reply)) {
    open_ends_.confirm(table, sent, 0, std::to_string(std::hash<std::string>()(reply.body)), sink);
  }
}

// A text that holds JSON is opened, unless it may be the very score that was asked for.
const json::Value& JsonCodec::find_scores(JsonReply& reply, ReplyPath& rest) const {
  const Field& output = context_.outputs.front();
  const bool wants_text =
      (output.type == Type::Text || output.type == Type::Json) && wanted_name(output, options_).empty();
  const bool is_score = wants_text && options_.single_row && rest.empty();
  const json::Value& root = is_score ? reply.root() : reply.opened(reply.root());
  const bool has_path = !rest.empty();
  const json::Value* inner =
      has_path ? &follow_to_list(root, options_.single_row, rest, reply, context_) : scores_in(root);
  if (inner == nullptr || inner == &root) {
    return root;
  }
  if (!has_path) {
    require_no_failure(root, context_);
  }
  return wants_text && (options_.single_row || !inner->text().starts_with('[')) ? *inner : reply.opened(*inner);
}

std::string JsonCodec::describe() const {
  static constexpr std::array kFormats{"auto", "array", "record", "split", "columns"};
  return "protocol: " + options_.name + ", rowFormat " + kFormats.at(static_cast<std::size_t>(format_)) +
         (max_rows() == 1 ? ", one row a request" : "") + values_.describe() + scores_.describe();
}

void JsonCodec::write_nested(const Column& column, Range values, std::span<const std::size_t> shape) {
  out_.put('[');
  if (shape.size() == 1) {
    values_.write_values(out_, column, values);
  } else {
    const std::size_t step = values.size() / shape.front();
    for (std::size_t i = 0; i < shape.front(); ++i) {
      write_nested(column, {values.begin + (i * step), values.begin + ((i + 1) * step)}, shape.subspan(1));
    }
  }
  out_.close(']');
  out_.put(',');
}

void JsonCodec::write_row(const Table& table, Range rows, std::size_t row) {
  const Column& first = table.columns.front();
  if (!row_shape_.empty()) {
    write_nested(first, first.items_of(row), row_shape_);
    return;
  }
  const bool is_record = format_ == RowFormat::Record;
  // Text models take a list of texts, not a matrix.
  const bool is_bare = format_ == RowFormat::Array && table.columns.size() == 1 &&
                       (!first.field->holds_numbers() || first.field->is_nested());
  if (is_record) {
    out_.put('{');
    out_.put(constants_);
  } else if (!is_bare) {
    out_.put('[');
  }
  values_.write_cells(out_, table, rows, row, [&](const Column& list) {
    format_ == RowFormat::Array && !is_bare && list.field->children.front().is_scalar()
        ? values_.write_values(out_, list, list.items_of(row))
        : values_.write_value(out_, list, row);
  });
  if (!is_bare) {
    out_.close(is_record ? '}' : ']');
    out_.put(',');
  }
}

void JsonCodec::write_rows(const Table& table, Range rows) {
  out_.put('[');
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    write_row(table, rows, row);
  }
  out_.close(']');
}

void JsonCodec::write_columns(const Table& table, Range rows) {
  out_.put('{');
  out_.put(constants_);
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    out_.put(quoted_names_[c]);
    out_.put(":[");
    if (table.columns[c].field->is_list()) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        values_.write_value(out_, table.columns[c], row);
      }
    } else {
      values_.write_values(out_, table.columns[c], rows);
    }
    out_.close(']');
    out_.put(',');
  }
  out_.close('}');
}

}  // namespace sluice
