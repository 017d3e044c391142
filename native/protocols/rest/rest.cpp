// A request for each row, or for the ids of many. Features fill the placeholders in the URL and the headers, and the
// rest are the body.

#include <algorithm>

#include "answers.hpp"
#include "detours.hpp"
#include "form.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "placeholders.hpp"

namespace sluice {

CodecFactory make_json_codec;

namespace {

using wire::Body;

class RestCodec final : public Codec {
 public:
  explicit RestCodec(const CodecContext& context)
      : options_(context.options),
        values_(context, {.missing = json_missing(options_, "null")}),
        placeholders_(context, values_),
        links_(context),
        detours_(context.options, links_),
        id_column_(Lookups::id_column(context, placeholders_.listed())) {
    if (const std::string_view target = context.targets.front(); has_url_column(context)) {
      url_column_ = find_field(context.inputs, target.substr(1, target.size() - 2));
    }
    for (std::size_t c = 0; c < context.inputs.size(); ++c) {
      if (const Field& field = context.inputs[c]; !placeholders_.takes(c)) {
        body_columns_.push_back(c);
        body_fields_.push_back(c == id_column_ ? Field{field.name, Type::List, {field}} : field);
      }
    }
    if (options_.body == Body::Raw && body_fields_.size() != 1) {
      throw StreamError(FailureKind::kConfiguration, "body=raw needs exactly one feature that is in no placeholder.");
    }
    has_body_ = !body_fields_.empty() || !options_.params.empty();
    if (options_.method.empty()) {
      options_.method = has_body_ ? "POST" : "GET";
    }
    if (options_.body == Body::Form || options_.body == Body::Multipart) {
      form_.emplace(options_, values_);
    }
    options_.single_row = true;
    options_.row_format = RowFormat::Record;
    const CodecContext reading{options_, context.inputs, context.outputs, context.targets, context.learned};
    answers_.emplace(reading, values_, links_, id_column_, placeholders_.listed().has_value());
    options_.match_on.clear();
    writer_ = make_json_codec({options_, body_fields_, context.outputs, context.targets});
    content_type_ = choose_content_type();
  }

  [[nodiscard]] std::size_t max_rows() const override { return id_column_ ? answers_->lookups().most_rows() : 1; }

  std::size_t rows_that_fit(const Table& table, Range rows) override {
    return id_column_ ? answers_->lookups().rows_that_fit(table, rows) : 1;
  }

  [[nodiscard]] bool needs_value(std::size_t column) const override {
    return placeholders_.needs(column) || column == id_column_ ||
           (options_.body == Body::Raw && !placeholders_.takes(column));
  }

  [[nodiscard]] bool needs_any_value() const override { return !options_.states_on_null; }

  void screen(const Table& table, RowFaults& faults) override {
    values_.screen(table, faults);
    placeholders_.screen(table, faults);
    for (std::size_t row = 0; url_column_ && row < table.rows; ++row) {
      const Column& urls = table.columns[*url_column_];
      RelativeTarget target;
      if (const std::string_view fault = links_.aim_at(urls.text(row), target); !fault.empty()) {
        faults.emplace(row, formatted("'{}' {}", urls.field->name, fault));
      }
    }
    if (form_) {
      form_->screen(body_of(table), faults);
    }
  }

  void encode(const Table& table, Range rows, Request& request) override {
    request.method = options_.method;
    const std::vector<std::size_t> ids =
        id_column_ ? answers_->lookups().distinct(table, rows) : std::vector<std::size_t>();
    placeholders_.fill(table, id_column_ ? std::span(ids) : std::span<const std::size_t>(&rows.begin, 1), request);
    if (url_column_) {
      links_.aim_at(table.columns[*url_column_].text(rows.begin), request.target);
    }
    if (has_body_) {
      id_column_ ? write_ids(table, ids, request) : write_body(body_of(table), rows, request);
      if (!request.headers.find("Content-Type")) {
        request.headers.add({"Content-Type", content_type_});
      }
    }
    answers_->begin(request);
  }

  bool leads_on(const Reply& reply, bool is_pending, RowSink& sink) override {
    return detours_.lead_on(reply, is_pending, sink);
  }

  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override {
    answers_->read(reply, table, sent, sink);
    return {};
  }

  // Here a row can name a resource that is not there, or one that already is.
  [[nodiscard]] StatusRules status_rules() const override {
    StatusRules rules = answers_->reader().status_rules();
    Detours::add_rules(rules);
    if (placeholders_.listed()) {
      rules.push_back({414, AttemptOutcome::kTooLarge});
      rules.push_back({431, AttemptOutcome::kTooLarge});
    }
    rules.push_back({409, AttemptOutcome::kRejection});
    if (!placeholders_.empty()) {
      rules.push_back({404, AttemptOutcome::kRejection});
    }
    return rules;
  }

  [[nodiscard]] DataTest data_test() const override { return answers_->reader().data_test(); }

  [[nodiscard]] std::string describe() const override {
    const std::string body = has_body_ ? content_type_.substr(0, content_type_.find(';')) : "no body";
    return formatted("protocol: rest, {} with {}{}", options_.method, body, values_.describe());
  }

 private:
  [[nodiscard]] std::string choose_content_type() const {
    if (form_ && (options_.body == Body::Multipart || options_.content_type.empty())) {
      return form_->content_type();
    }
    if (!options_.content_type.empty()) {
      return options_.content_type;
    }
    if (options_.body == Body::Raw && body_fields_.front().type == Type::Binary) {
      return "application/octet-stream";
    }
    const bool is_text = options_.body == Body::Raw && body_fields_.front().is_scalar();
    return std::string(is_text ? "text/plain; charset=utf-8" : kJsonContentType.value);
  }

  // Valid until the next call.
  const Table& body_of(const Table& table) {
    body_.rows = table.rows;
    body_.columns.resize(body_columns_.size());
    std::ranges::transform(body_columns_, body_.columns.begin(),
                           [&](std::size_t c) -> const Column& { return table.columns[c]; });
    return body_;
  }

  // As one row, which has the list of them in its id's place.
  void write_ids(const Table& table, std::span<const std::size_t> rows, Request& request) {
    std::vector<ColumnBuilder> columns(body_fields_.begin(), body_fields_.end());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Column& own = table.columns[body_columns_[i]];
      if (body_columns_[i] != id_column_) {
        columns[i].push_from(own, rows.front());
        continue;
      }
      for (const std::size_t row : rows) {
        columns[i].children().front().push_from(own, row);
      }
      columns[i].end_list();
    }
    write_body({1, views_of(columns)}, {0, 1}, request);
    // Nothing may point into those columns.
    request.text.append(reinterpret_cast<const char*>(request.borrowed.data()), request.borrowed.size());
    request.borrowed = {};
  }

  void write_body(const Table& body, Range row, Request& request) {
    if (form_) {
      request.text = form_->write(body, row.begin);
    } else if (options_.body == Body::Json && body.columns.empty()) {
      request.text = options_.params;
    } else if (options_.body == Body::Json) {
      written_.clear();
      writer_->encode(body, row, written_);
      request.text.swap(written_.text);
    } else if (const Column& column = body.columns.front(); is_bytes(column.field->type)) {
      request.borrowed = std::as_bytes(std::span(column.text(row.begin)));
    } else {
      values_.append_plain_text(column, row.begin, request.text);
    }
  }

  wire::ProtocolConfigT options_;
  TextRows values_;
  Placeholders placeholders_;
  Links links_;
  Detours detours_;
  std::optional<std::size_t> id_column_;
  std::optional<std::size_t> url_column_;
  std::vector<std::size_t> body_columns_;
  std::vector<Field> body_fields_;
  bool has_body_ = false;
  std::optional<Form> form_;
  // It knows only the body's features.
  std::unique_ptr<Codec> writer_;
  std::optional<Answers> answers_;
  std::string content_type_;
  Table body_;
  Request written_;
};

}  // namespace

std::unique_ptr<Codec> make_rest_codec(const CodecContext& context) { return std::make_unique<RestCodec>(context); }

}  // namespace sluice
