// MLflow's /invocations, which Databricks Model Serving speaks too.

#include "json_codec.hpp"
#include "number_text.hpp"
#include "rows_in_doubt.hpp"
#include "spare_row.hpp"
#include "spare_row_trials.hpp"

namespace sluice {
namespace {

const char* key_for(RowFormat format) {
  switch (format) {
    case RowFormat::Split:
      return "dataframe_split";
    case RowFormat::Record:
      return "dataframe_records";
    default:
      return "inputs";
  }
}

// A row's dimensions in the shape that follows `lead`, such as 2 and 3 in "(-1, 2, 3)". Empty unless all are fixed.
std::vector<std::size_t> row_shape_after(std::string_view lead, std::string_view text) {
  const std::size_t start = text.rfind(lead);
  text = start == std::string_view::npos ? "" : text.substr(start, text.find(')', start) - start);
  std::vector<std::size_t> shape;
  for (std::size_t at = text.find(", "); at != std::string_view::npos && shape.size() < json::Document::kMaxDepth;) {
    const std::size_t end = text.find(", ", at + 2);
    const auto length = parse_as<std::size_t>(text.substr(at + 2, end - at - 2)).value_or(0);
    if (length == 0) {
      return {};
    }
    shape.push_back(length);
    at = end;
  }
  return shape;
}

bool fills(std::size_t values, std::span<const std::size_t> shape) {
  for (const std::size_t length : shape) {
    values = values % length == 0 ? values / length : 0;
  }
  return values == 1;
}

class MlflowCodec final : public JsonCodec {
 public:
  // A null in place of NaN would give a model without a signature an array of objects.
  explicit MlflowCodec(const CodecContext& context)
      : JsonCodec(context, is_one_vector(context.inputs) ? RowFormat::Array : RowFormat::Split, "NaN"),
        spare_row_(context.inputs.size()) {
    const std::string params = params_members(options()).empty() ? "" : R"("params":)" + options().params + ',';
    set_envelope('{' + params + json_quoted(key_for(format())) + ':', "}");
  }

  void encode(const Table& table, Range rows, Request& request) override {
    const std::optional<SpareRow::Padded> padded = pad(table, rows);
    if (padded && trials_.allows(padded->is_guess, rows.size())) {
      JsonCodec::encode(padded->table, {0, padded->table.rows}, request);
      if (trials_.send_padded(table, rows, request, padded->is_guess)) {
        return;
      }
      request.clear();
    }
    JsonCodec::encode(table, rows, request);
    if (padded) {
      trials_.send_unpadded(table, rows, request);
    }
  }

  Usage decode(const Reply& reply, const Table& table, Range rows, RowSink& sink) override {
    const std::optional<SpareRow::Padded> padded = pad(table, rows);
    const SpareRowTrials::Sent sent = trials_.take_answered(table, rows);
    if (padded && sent.is_padded) {
      decode_padded(reply, padded->table, sent, sink);
      return {};
    }
    JsonCodec::decode(reply, table, rows, sink);
    if (padded && sink.unscored().size() < rows.size()) {
      trials_.on_unpadded_passed(sent.lesson);
      for (std::size_t row = 0; sent.lesson == Lesson::kMayHaveBeenStarting && row < rows.size(); ++row) {
        sink.retry_at(row, {FailureKind::kReply, "the row has a null text, and passed only without a spare row."});
      }
    }
    spare_row_.learn(table, rows);
    return {};
  }

  bool adapt(const Request& sent, std::size_t rows, const Reply& rejection) override {
    const bool is_too_large = rejection.status == 413 && rows > 1;
    return (!is_too_large && trials_.on_refused(sent, rows)) || nest_as_asked(sent, rejection);
  }

 private:
  using Lesson = SpareRowTrials::Lesson;

  [[nodiscard]] const json::Value* scores_in(const json::Value& root) const override {
    return root.find("predictions");
  }

  // A spare row would share the value that matchOn goes by.
  [[nodiscard]] std::optional<SpareRow::Padded> pad(const Table& table, Range rows) const {
    const bool is_frame = format() == RowFormat::Split || format() == RowFormat::Record;
    const bool can_place = options().match_on.empty() || options().match_on == kIndexKey;
    return is_frame && can_place ? spare_row_.pad(table, rows) : std::nullopt;
  }

  void decode_padded(const Reply& reply, const Table& padded, const SpareRowTrials::Sent& sent, RowSink& sink) {
    const std::size_t rows = padded.rows - 1;
    RowSink all(context().outputs);
    try {
      JsonCodec::decode(reply, padded, {0, padded.rows}, all);
    } catch (const StreamError& error) {
      if (rows > 1 || error.kind() != FailureKind::kReply) {
        throw;
      }
      // A lone row cannot be halved, but it can lose its spare one.
      trials_.try_unpadded(sent, dynamic_cast<const RowsInDoubt*>(&error) != nullptr ? Lesson::kNothing : sent.lesson);
      sink.retry(error);
      return;
    }
    trials_.on_padded_passed();
    spare_row_.learn(padded, {0, padded.rows});
    for (std::size_t c = 0; c < all.columns().size(); ++c) {
      all.columns()[c].truncate(rows);
      std::swap(sink.columns()[c], all.columns()[c]);
    }
    for (const std::size_t row : all.nulls()) {
      if (row < rows) {
        sink.null_at(row);
      }
    }
    for (const auto& [row, why] : all.unscored()) {
      if (row < rows) {
        sink.fail_at(row, why.error);
      }
    }
  }

  // MLflow tells a tensor's shape only when it refuses another.
  bool nest_as_asked(const Request& sent, const Reply& rejection) {
    std::vector<std::size_t> wanted = row_shape_after("does not match expected shape (", rejection.body);
    const std::size_t rows_at = sent.text.rfind(kFirstRow);
    const bool was_flat = rows_at != std::string::npos && sent.text[rows_at + kFirstRow.size()] != '[';
    if (!is_one_vector(context().inputs) || context().inputs[0].is_nested() || !was_flat || wanted.size() < 2 ||
        !fills(vector_width(), wanted)) {
      return false;
    }
    set_row_shape(std::move(wanted));
    return true;
  }

  static constexpr std::string_view kFirstRow = R"("inputs":[[)";

  SpareRow spare_row_;
  SpareRowTrials trials_;
};

}  // namespace

std::unique_ptr<Codec> make_mlflow_codec(const CodecContext& context) { return std::make_unique<MlflowCodec>(context); }

}  // namespace sluice
