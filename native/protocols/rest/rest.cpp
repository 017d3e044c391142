// One request for each row. Features fill the placeholders in the URL and the headers, and the rest are the body.

#include <algorithm>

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
        placeholders_(context, values_) {
    for (std::size_t c = 0; c < context.inputs.size(); ++c) {
      if (!placeholders_.uses(c)) {
        body_columns_.push_back(c);
        body_fields_.push_back(context.inputs[c]);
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
    writer_ = make_json_codec({options_, body_fields_, context.outputs, context.targets});
    reader_options_ = options_;
    reader_options_.params.clear();
    reader_options_.reads_records = true;
    reader_ = make_json_codec({reader_options_, context.inputs, context.outputs, context.targets});
    content_type_ = choose_content_type();
  }

  [[nodiscard]] std::size_t max_rows() const override { return 1; }

  [[nodiscard]] bool needs_value(std::size_t column) const override {
    return placeholders_.uses(column) || options_.body == Body::Raw;
  }

  [[nodiscard]] bool needs_any_value() const override { return !options_.states_on_null; }

  void screen(const Table& table, RowFaults& faults) override {
    values_.screen(table, faults);
    placeholders_.screen(table, faults);
    if (form_) {
      form_->screen(body_of(table), faults);
    }
  }

  void encode(const Table& table, Range rows, Request& request) override {
    request.method = options_.method;
    placeholders_.fill(table, rows.begin, request);
    if (has_body_) {
      write_body(body_of(table), rows, request);
      if (!request.headers.find("Content-Type")) {
        request.headers.add({"Content-Type", content_type_});
      }
    }
  }

  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override {
    return reader_->decode(reply, table, sent, sink);
  }

  // Here a row can name a resource that is not there, or one that already is.
  [[nodiscard]] StatusRules status_rules() const override {
    StatusRules rules = reader_->status_rules();
    rules.push_back({409, AttemptOutcome::kRejection});
    if (!placeholders_.empty()) {
      rules.push_back({404, AttemptOutcome::kRejection});
    }
    return rules;
  }

  [[nodiscard]] DataTest data_test() const override { return reader_->data_test(); }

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
  std::vector<std::size_t> body_columns_;
  std::vector<Field> body_fields_;
  bool has_body_ = false;
  std::optional<Form> form_;
  // The one knows only the body's features, and the other all that a reply may echo.
  std::unique_ptr<Codec> writer_;
  wire::ProtocolConfigT reader_options_;
  std::unique_ptr<Codec> reader_;
  std::string content_type_;
  Table body_;
  Request written_;
};

}  // namespace

std::unique_ptr<Codec> make_rest_codec(const CodecContext& context) { return std::make_unique<RestCodec>(context); }

}  // namespace sluice
