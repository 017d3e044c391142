// A line of comma-separated values for each row, in both directions.

#include "failure.hpp"
#include "format.hpp"
#include "json_scores.hpp"
#include "number_text.hpp"
#include "scores.hpp"
#include "text_rows.hpp"

namespace sluice {
namespace {

// As it stands in the reply, with its quotes if it has any.
using Cell = std::string_view;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string_view without_quotes(Cell cell) { return cell.starts_with('"') ? cell.substr(1, cell.size() - 2) : cell; }

std::string text_of(Cell cell) {
  const std::string_view inner = without_quotes(cell);
  std::string text;
  for (std::size_t i = 0; i < inner.size(); i += inner[i] == '"' && cell.starts_with('"') ? 2 : 1) {
    text += inner[i];
  }
  return text;
}

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, [](char c, char lower) { return c == lower || c == lower - 'a' + 'A'; });
}

bool is_score(Cell cell) {
  const std::string_view text = trimmed(without_quotes(cell));
  return text.empty() || parse_as<double>(text) || is_word(text, "true") || is_word(text, "false");
}

void append_cell(ColumnBuilder& out, Cell cell) {
  const std::string_view text = trimmed(without_quotes(cell));
  if (out.field().item_type() == Type::Text ? cell.empty() : text.empty()) {
    out.items().push_null();
  } else if (out.field().item_type() == Type::Text || !is_score(cell)) {
    append_text(out, text_of(cell));
  } else if (is_word(text, "true") || is_word(text, "false")) {
    append_boolean(out, is_word(text, "true"));
  } else {
    append_digits(out, text);
  }
}

// Lines that all have the same number of cells.
struct Grid {
  std::vector<Cell> cells;
  std::size_t width = 0;

  [[nodiscard]] std::size_t lines() const { return width == 0 ? 0 : cells.size() / width; }
};

[[noreturn]] void refuse_grid(std::string_view problem, std::string_view body) {
  throw StreamError(FailureKind::kReply, formatted("the reply cannot be read as CSV: {}.", problem), std::string(body));
}

std::size_t end_of_cell(std::string_view body, std::size_t at) {
  while (at < body.size() && body[at] == '"') {
    at = body.find('"', at + 1);
    if (at++ == std::string_view::npos) {
      refuse_grid("a quote is never closed", body);
    }
  }
  while (at < body.size() && body[at] != ',' && body[at] != '\n') {
    ++at;
  }
  return at;
}

// An empty line is a missing score, except at the end once there are lines for all `rows`.
Grid parse_grid(std::string_view body, std::size_t rows) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  body.remove_prefix(body.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  const std::size_t blank_tail = body.find_last_not_of("\r\n") + 1;
  Grid grid;
  std::size_t in_line = 0;
  for (std::size_t at = 0; at < body.size() || in_line != 0;) {
    if (in_line == 0 && grid.lines() >= rows && at >= blank_tail) {
      break;
    }
    const std::size_t end = end_of_cell(body, at);
    const bool ends_line = end == body.size() || body[end] == '\n';
    Cell cell = body.substr(at, end - at);
    cell.remove_suffix(ends_line && cell.ends_with('\r') ? 1 : 0);
    if (cell.starts_with('"') && !cell.ends_with('"')) {
      refuse_grid("text follows a closing quote", body);
    }
    if (grid.cells.size() == json::Document::kMaxValues) {
      refuse_grid("it holds too many values; lower batchSize", {});
    }
    grid.cells.push_back(cell);
    ++in_line;
    if (ends_line) {
      if (grid.width != 0 && grid.width != in_line) {
        refuse_grid("its lines differ in their number of values", body);
      }
      grid.width = std::exchange(in_line, 0);
    }
    at = end + 1;
  }
  return grid;
}

std::string missing_cell(const CodecContext& context) {
  TextWriter out;
  if (!context.options.missing_value.empty()) {
    out.csv_text(context.options.missing_value);
  }
  return out.take();
}

class CsvCodec final : public Codec {
 public:
  explicit CsvCodec(const CodecContext& context)
      : options_(context.options),
        values_(context, {.csv = true, .flat = true, .missing = missing_cell(context)}),
        json_scores_(options_) {}

  [[nodiscard]] std::size_t max_rows() const override { return options_.single_row ? 1 : values_.max_rows(); }

  void screen(const Table& table, RowFaults& faults) override { values_.screen(table, faults); }

  Request encode(const Table& table, Range rows) override {
    if (options_.csv_header) {
      write_header(table);
    }
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t start = out_.size();
      for (const Column& column : table.columns) {
        values_.write_values(out_, column, column.items_of(row));
      }
      // Readers drop a line that holds nothing.
      if (out_.size() == start + 1) {
        out_.drop_comma();
        out_.csv_text({});
      }
      out_.close('\n');
    }
    return {.method = options_.method.empty() ? "POST" : options_.method,
            .headers = {{"Content-Type", "text/csv"}},
            .text = out_.take()};
  }

  Usage decode(const Reply& reply, const Table& /*table*/, Range sent, RowSink& sink) override {
    const std::size_t rows = sent.size();
    const std::span<ColumnBuilder> outputs = sink.columns();
    if (trimmed(reply.header("content-type")).starts_with("application/json")) {
      json_scores_.read_rows(parse_reply(reply.body).root(), rows, outputs);
      return {};
    }
    Grid grid = parse_grid(reply.body, rows);
    // Some servers put all the scores on one line.
    if (grid.lines() == 1 && grid.width == rows && !outputs.front().field().is_list() && options_.output_index < 0) {
      grid.width = 1;
    }
    const bool has_header = grid.lines() == rows + 1 && starts_with_header(grid, outputs.front().field());
    if (grid.lines() != rows && !has_header) {
      refuse_lines(grid.lines(), rows);
    }
    const std::span<const Cell> cells = std::span(grid.cells).subspan(has_header ? grid.width : 0);
    for (ColumnBuilder& out : outputs) {
      const Range own = columns_for(out.field(), std::span(grid.cells).first(has_header ? grid.width : 0), grid.width);
      const Range chosen = chosen_values(own.size(), out.field(), options_);
      for (std::size_t row = 0; row < rows; ++row) {
        append_row(out, chosen, [&](std::size_t i) { append_cell(out, cells[(row * grid.width) + own.begin + i]); });
      }
    }
    reply_width_ = grid.width;
    return {};
  }

  [[nodiscard]] std::string describe() const override {
    return "protocol: csv" + values_.describe() +
           (reply_width_ != 0 ? formatted("\noutput: [{}]", reply_width_) : json_scores_.describe());
  }

 private:
  void write_header(const Table& table) {
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const Field& field = *table.columns[c].field;
      for (std::size_t i = 0; i < (field.is_list() ? values_.width(c) : 1); ++i) {
        out_.csv_text(field.is_list() ? formatted("{}_{}", field.name, i) : field.name);
        out_.put(',');
      }
    }
    out_.close('\n');
  }

  [[noreturn]] void refuse_lines(std::size_t lines, std::size_t rows) const {
    std::string_view cure;
    if (lines == rows + 1) {
      cure = " If its first line is a header, name the score's column: outputName=0 reads the one that pandas adds.";
    } else if (lines + 1 == rows && !options_.csv_header) {
      cure = " If the server takes the first line for a header, set csvHeader=true.";
    }
    throw StreamError(FailureKind::kReply, formatted("the reply holds {} results for {} rows.{}", lines, rows, cure));
  }

  // A spare line of labels looks like a header, so for labels it is one only where a name is asked for.
  [[nodiscard]] bool starts_with_header(const Grid& grid, const Field& output) const {
    return !wanted_name(output, options_).empty() ||
           (output.item_type() != Type::Text &&
            std::ranges::none_of(std::span(grid.cells).first(grid.width), is_score));
  }

  [[nodiscard]] Range columns_for(const Field& output, std::span<const Cell> header, std::size_t width) const {
    const std::string& wanted = wanted_name(output, options_);
    if (header.empty()) {
      require_no_name(wanted);
    }
    if (header.empty() || (wanted.empty() && (output.is_list() || options_.output_index >= 0))) {
      return {0, width};
    }
    std::vector<std::string_view> names;
    for (const Cell cell : header) {
      names.push_back(trimmed(without_quotes(cell)));
    }
    const std::size_t place = choose_output(wanted, names);
    return {place, place + 1};
  }

  const wire::ProtocolConfigT& options_;
  TextRows values_;
  JsonScores json_scores_;
  TextWriter out_;
  std::size_t reply_width_ = 0;
};

}  // namespace

std::unique_ptr<Codec> make_csv_codec(const CodecContext& context) { return std::make_unique<CsvCodec>(context); }

}  // namespace sluice
