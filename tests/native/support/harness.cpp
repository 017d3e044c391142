#include "harness.hpp"

#include <utility>

#include "json_nested.hpp"
#include "number_text.hpp"
#include "registry.hpp"
#include "rows_in_doubt.hpp"
#include "scores.hpp"

namespace sluice::testing {
namespace {

constexpr const char* kNoRefusal = "nothing was refused";

Field make_field(const std::string& name, Type type, bool list) {
  Field field{name, list ? Type::List : type};
  field.children.resize(list ? 1 : 0, Field{.type = type});
  return field;
}

void push(ColumnBuilder& column, const std::string& text) {
  if (text == "null") {
    column.push_null();
  } else if (is_text(column.field().type)) {
    column.push_text(text);
  } else {
    visit_number(column.field().type, [&]<typename T>(T) { column.push(parse_as<T>(text).value()); });
  }
}

std::string show_value(const Column& column, std::size_t i) {
  if (column.is_null(i)) {
    return "null";
  }
  const Type type = column.field->type;
  if (is_bytes(type)) {
    return "'" + std::string(column.text(i)) + "'";
  }
  if (type >= Type::Date) {
    return std::to_string(type == Type::Date ? column.number<std::int32_t>(i) : column.number<std::int64_t>(i));
  }
  if (!is_number(type)) {
    std::string parts;
    const Range own = column.parts_of({i, i + 1});
    for (std::size_t part = own.begin; part < own.end; ++part) {
      for (const Column& child : column.children) {
        parts += (parts.empty() ? "" : ",") + show_value(child, part);
      }
    }
    return type == Type::List ? '[' + parts + ']' : type == Type::Map ? '{' + parts + '}' : '(' + parts + ')';
  }
  return visit_number(column.field->type, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return std::to_string(column.number<T>(i));
    } else {
      return digits_of(column.number<T>(i));
    }
  });
}

std::string show(const StreamError& error) {
  return error.what() + (error.server_text().empty() ? "" : " Said: " + error.server_text());
}

}  // namespace

Harness::Harness(std::string protocol, std::string path) : target(std::move(path)) {
  options.name = std::move(protocol);
  options.reply_type = "float32";
}

Harness Harness::fitting(const std::string& protocol) {
  const auto with = [&](const std::vector<Type>& inputs, const Field& output) {
    Harness harness(protocol);
    for (const Type input : inputs) {
      harness.scalars("x", input, {"1", "2"});
    }
    harness.output(output);
    return harness;
  };
  for (const auto& inputs :
       std::vector<std::vector<Type>>{{Type::Float32}, {Type::Text}, {Type::Int64}, {Type::Text, Type::Text}}) {
    for (const Field& output : {typed(Type::Float32), list_of(typed(Type::Float32)), typed(Type::Bool)}) {
      if (with(inputs, output).refusal() == kNoRefusal) {
        return with(inputs, output);
      }
    }
  }
  throw std::logic_error(protocol + " takes none of the usual columns");
}

ColumnBuilder& Harness::add(const std::string& name, Type type, bool list) {
  inputs_.push_back(make_field(name, type, list));
  return columns_.emplace_back(column_fields_.emplace_back(inputs_.back()));
}

Harness& Harness::scalars(const std::string& name, Type type, const Texts& values) {
  ColumnBuilder& column = add(name, type, false);
  for (const std::string& value : values) {
    push(column, value);
  }
  return *this;
}

Harness& Harness::timestamps(const std::string& name, const Texts& values) {
  scalars(name, Type::Text, values);
  inputs_.back().two_clocks = column_fields_.back().two_clocks = true;
  return *this;
}

Harness& Harness::lists(const std::string& name, Type type, const std::vector<Texts>& rows) {
  ColumnBuilder& column = add(name, type, true);
  for (const Texts& row : rows) {
    if (row == Texts{"null list"}) {
      column.push_null();
      continue;
    }
    for (const std::string& value : row) {
      push(column.items(), value);
    }
    column.end_list();
  }
  return *this;
}

Harness& Harness::output(Type type, bool list, const std::string& name) {
  outputs_.push_back(make_field(name, type, list));
  return *this;
}

Harness& Harness::column(const Field& field, const Texts& rows) {
  ColumnBuilder& column = columns_.emplace_back(column_fields_.emplace_back(inputs_.emplace_back(field)));
  for (const std::string& row : rows) {
    append_nested(column, json::Document(row).root());
  }
  return *this;
}

Harness& Harness::output(Field field) {
  outputs_.push_back(std::move(field));
  return *this;
}

Codec& Harness::codec() {
  if (!codec_) {
    if (inputs_.empty()) {
      if (options.name == "rerank") {
        scalars("query", Type::Text, {"q"});
      }
      scalars("x", takes_text(options.name) ? Type::Text : Type::Float32, {"1"});
    }
    if (outputs_.empty()) {
      output(Type::Float64);
    }
    codec_ =
        make_codec({.options = options, .inputs = inputs_, .outputs = outputs_, .targets = {&target, 1}, .now = [this] {
                      return now;
                    }});
  }
  return *codec_;
}

Texts Harness::metadata(const Texts& bodies) {
  Texts targets;
  while (const std::optional<RelativeTarget> next = codec().metadata_target()) {
    const std::string reply = targets.size() < bodies.size() ? bodies[targets.size()] : "";
    next->append_to(targets.emplace_back(), target);
    codec().accept_metadata({.status = reply.empty() ? 404U : 200U, .body = reply});
  }
  return targets;
}

const Table& Harness::table() {
  table_ = {.rows = columns_.front().rows(), .columns = views_of(columns_)};
  return table_;
}

RowFaults Harness::screen() {
  metadata({});
  RowFaults faults;
  codec().screen(table(), faults);
  return faults;
}

Request Harness::encode(std::optional<Range> rows) {
  const RowFaults faults = screen();
  const Range chosen = rows.value_or(Range{0, table().rows});
  if (const auto fault = faults.lower_bound(chosen.begin); fault != faults.end() && fault->first < chosen.end) {
    throw std::logic_error("a bad row would be sent: " + fault->second);
  }
  Request request;
  codec().encode(table(), chosen, request);
  return request;
}

std::string Harness::body(std::optional<Range> rows) {
  Request request = encode(rows);
  return request.text.append(
      std::string_view(reinterpret_cast<const char*>(request.borrowed.data()), request.borrowed.size()));
}

std::vector<Texts> Harness::decode_columns(const Reply& reply, Range rows) {
  metadata({});
  // Most tests of replies give no rows of their own, but a codec may look at those that were sent.
  for (ColumnBuilder& column : columns_) {
    while (column.rows() < rows.end) {
      column.field().type == Type::Text ? column.push_text("a") : column.push_null();
    }
  }
  RowSink sink(outputs_);
  usage = codec().decode(reply, table(), rows, sink);
  std::vector<Texts> shown;
  for (const Column& column : views_of(sink.columns())) {
    if (column.length != rows.size()) {
      throw std::logic_error("the codec gave the wrong number of rows");
    }
    Texts& texts = shown.emplace_back();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      texts.push_back(show_value(column, row));
    }
    for (const std::size_t row : column.field->name.empty() ? std::vector<std::size_t>() : sink.nulls()) {
      texts.at(row) = "no struct";
    }
    for (const auto& [row, why] : sink.unscored()) {
      const char* fate = why.only_once ? "<retried once: " : why.should_retry ? "<retried: " : "<failed: ";
      texts.at(row) = fate + show(why.error) + '>';
    }
  }
  return shown;
}

Texts Harness::outcomes(const Reply& reply, Range rows) { return decode_columns(reply, rows).front(); }

std::string Harness::decode(const Reply& reply, Range rows) {
  std::string text;
  try {
    for (const Texts& column : decode_columns(reply, rows)) {
      for (std::size_t row = 0; row < column.size(); ++row) {
        text += (text.empty() ? "" : row == 0 ? " | " : " ") + column[row];
      }
    }
  } catch (const RowsInDoubt& doubt) {
    return "doubt: " + show(doubt);
  } catch (const StreamError& error) {
    return (error.kind() == FailureKind::kReply ? "error: " : "fatal: ") + show(error);
  }
  return text;
}

std::string Harness::decode(const std::string& reply, std::size_t rows, const std::string& headers) {
  return decode({.status = 200, .headers = Headers::parse(headers), .body = reply}, Range{0, rows});
}

std::string Harness::refusal(const Texts& bodies) {
  try {
    metadata(bodies);
  } catch (const StreamError& error) {
    return error.what();
  }
  return kNoRefusal;
}

}  // namespace sluice::testing
