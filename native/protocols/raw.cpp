// PUT with rows of little-endian float32; the reply is their scores, with nothing around either.

#include <algorithm>
#include <array>

#include "codec.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "json_document.hpp"
#include "number_text.hpp"
#include "reply_checks.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

struct ReplyType {
  std::string_view name;
  Type type;
};

constexpr auto kReplyTypes = std::to_array<ReplyType>({{"float32", Type::Float32},
                                                       {"float64", Type::Float64},
                                                       {"int32", Type::Int32},
                                                       {"int64", Type::Int64},
                                                       {"bool", Type::Bool}});

Type reply_type_named(std::string_view name) {
  const auto* found = std::ranges::find(kReplyTypes, name, &ReplyType::name);
  if (found == kReplyTypes.end()) {
    throw StreamError(FailureKind::kConfiguration, formatted("there is no replyType '{}'.", name));
  }
  return found->type;
}

// Calls `take(i, value)` for each of `values`, with nothing for a value that float32 would change.
template <typename Take>
void for_each_float(const Column& column, Range values, const Take& take) {
  constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();
  const auto each = [&](const auto& read) {
    for (std::size_t i = values.begin; i < values.end; ++i) {
      take(i, column.items().is_null(i) ? std::optional(kMissing) : read(i));
    }
  };
  if (column.field->item_type() == Type::Decimal) {
    each([&](std::size_t i) { return convert_text<float>(column.items().text(i)); });
  } else {
    visit_number(column.field->item_type(), [&]<typename T>(T) {
      each([&](std::size_t i) { return convert_exactly<float>(column.items().number<T>(i)); });
    });
  }
}

// JSON of just the right length would pass for scores. A few bytes can be both, so there only its type tells.
bool is_json(const Reply& reply) {
  constexpr std::size_t kShortest = 8;
  const std::string_view body = reply.body;
  return reply.header("content-type").starts_with("application/json") ||
         (body.size() >= kShortest && (body.starts_with("{\"") || body.starts_with('[')) &&
          (body.ends_with('}') || body.ends_with(']') || body.ends_with('\n')) && json::Document(body).error().empty());
}

class RawCodec final : public Codec {
 public:
  explicit RawCodec(const CodecContext& context)
      : options_(context.options),
        reply_type_(reply_type_named(options_.reply_type)),
        reply_width_(options_.output_width) {
    for (const Field& field : context.inputs) {
      if (field.item_type() == Type::Text) {
        throw StreamError(FailureKind::kConfiguration, formatted("raw cannot carry the text in '{}'.", field.name));
      }
      widths_.emplace_back(field.is_list() ? options_.width : 1);
    }
    if (context.outputs.size() != 1 || !context.outputs[0].name.empty()) {
      throw StreamError(FailureKind::kConfiguration, "a raw reply has one output, so outputType cannot be a struct.");
    }
    if (reply_width_ == 0 && !context.outputs[0].is_list() && options_.output_index < 0) {
      reply_width_ = 1;
    }
  }

  void screen(const Table& table, RowFaults& faults) override {
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const Column& column = table.columns[c];
      if (column.field->is_list()) {
        widths_[c].screen(column, table.rows, faults);
      }
      for (std::size_t row = 0; column.field->item_type() != Type::Float32 && row < table.rows; ++row) {
        for_each_float(column, column.items_of(row), [&](std::size_t /*i*/, std::optional<float> value) {
          if (!value) {
            faults.emplace(row, formatted("'{}' holds a number that would change as float32, which is all that raw "
                                          "carries. Cast it to float to accept that, or use another protocol.",
                                          column.field->name));
          }
        });
      }
    }
  }

  void encode(const Table& table, Range rows, Request& request) override {
    request.method = "PUT";
    request.headers = headers_;
    const Column& first = table.columns.front();
    if (table.columns.size() == 1 && first.field->item_type() == Type::Float32 && !first.items().may_have_null()) {
      const Range values = first.items_of(rows);
      request.borrowed = first.items().values.subspan(values.begin * sizeof(float), values.size() * sizeof(float));
    } else {
      gather(table, rows, request.text);
    }
  }

  Usage decode(const Reply& reply, const Table& /*table*/, Range sent, RowSink& sink) override {
    require_answer(reply);
    const std::size_t rows = sent.size();
    const std::size_t size = value_size(reply_type_);
    const std::size_t width = reply_width_ != 0 ? reply_width_ : reply.body.size() / (rows * size);
    if (width == 0 || reply.body.size() != rows * width * size) {
      refuse_length(reply, rows);
    }
    if (is_json(reply)) {
      throw StreamError(FailureKind::kReply, "the reply is JSON, but raw expects binary scores. Set protocol.",
                        reply.body);
    }
    ColumnBuilder& out = sink.columns().front();
    const Range chosen = chosen_values(width, out.field(), options_);
    require_same_width(seen_width_, width);
    const auto values = std::as_bytes(std::span(reply.body));
    if (out.field().item_type() == reply_type_ && reply_type_ != Type::Bool && width == 1 && !out.field().is_list()) {
      std::memcpy(out.items().claim(rows), values.data(), values.size());
      return {};
    }
    visit_number(reply_type_, [&]<typename T>(T) {
      sink.fill(out, rows, [&](std::size_t row) {
        append_row(out, chosen, [&](std::size_t i) { append_number(out, load<T>(values, (row * width) + i)); });
      });
    });
    return {};
  }

  [[nodiscard]] std::string describe() const override {
    return formatted("protocol: raw\ninput: float32 [{}]\noutput: {} [{}]", row_width(), options_.reply_type,
                     std::max(reply_width_, seen_width_));
  }

 private:
  [[nodiscard]] std::size_t row_width() const {
    std::size_t total = 0;
    for (const WidthRule& rule : widths_) {
      total += rule.width();
    }
    return total;
  }

  void gather(const Table& table, Range rows, std::string& body) const {
    const std::size_t row_bytes = row_width() * sizeof(float);
    body.resize(rows.size() * row_bytes);
    char* column_start = body.data();
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const std::size_t width = widths_[c].width();
      char* at = column_start;
      std::size_t left_in_row = width;
      for_each_float(table.columns[c], table.columns[c].items_of(rows), [&](std::size_t, std::optional<float> value) {
        if (left_in_row == 0) {
          at += row_bytes - (width * sizeof(float));
          left_in_row = width;
        }
        const float screened = value.value_or(0.0F);
        std::memcpy(at, &screened, sizeof screened);
        at += sizeof screened;
        --left_in_row;
      });
      column_start += width * sizeof(float);
    }
  }

  // The length alone cannot tell two float32 from one float64.
  [[nodiscard]] std::string readings_of(std::size_t row_bytes) const {
    std::string readings;
    for (const auto& [name, type] : kReplyTypes) {
      const bool is_likely = type == reply_type_ || type == Type::Float32 || type == Type::Float64;
      if (is_likely && row_bytes % value_size(type) == 0) {
        readings += formatted("{}{} {}", readings.empty() ? "" : " or ", row_bytes / value_size(type), name);
      }
    }
    return readings;
  }

  [[noreturn]] void refuse_length(const Reply& reply, std::size_t rows) const {
    const std::size_t bytes = reply.body.size();
    const std::size_t size = value_size(reply_type_);
    const std::size_t values = rows * std::max<std::size_t>(reply_width_, 1);
    std::string message = formatted("the reply has {} bytes, but {} rows need {} values of {}, which is {} bytes.",
                                    bytes, rows, values, options_.reply_type, values * size);
    for (const ReplyType& other : kReplyTypes) {
      if (bytes == values * value_size(other.type)) {
        message += formatted(" replyType={} would fit.", other.name);
      }
    }
    if (reply_width_ == 1 && bytes > rows * size && bytes % (rows * size) == 0) {
      message += formatted(" It may hold {} values a row: name the type with replyType, and take one with outputIndex.",
                           readings_of(bytes / rows));
    }
    const bool is_readable = std::ranges::all_of(
        reply.body, [](unsigned char c) { return (c >= ' ' && c < 0x80) || c == '\n' || c == '\r'; });
    throw StreamError(FailureKind::kReply, message, is_readable ? reply.body : std::string());
  }

  const wire::ProtocolConfigT& options_;
  const Headers headers_{{"Content-Type", "application/octet-stream"}};
  Type reply_type_;
  // Values for each row; 0 where the options allow any number.
  std::size_t reply_width_;
  std::size_t seen_width_ = 0;
  std::vector<WidthRule> widths_;
};

}  // namespace

std::unique_ptr<Codec> make_raw_codec(const CodecContext& context) { return std::make_unique<RawCodec>(context); }

}  // namespace sluice
