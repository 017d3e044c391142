// A line of comma-separated values for each row, in both directions.

#include <deque>
#include <iterator>

#include "asked_values.hpp"
#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "grid.hpp"
#include "json_reply.hpp"
#include "json_scores.hpp"
#include "number_text.hpp"
#include "placement.hpp"
#include "reply_checks.hpp"
#include "reply_text.hpp"
#include "scores.hpp"
#include "text_rows.hpp"

namespace sluice {
namespace {

bool is_score(Cell cell) {
  const std::string_view text = bare(cell);
  return text.empty() || parse_as<double>(text) || is_word(text, "true") || is_word(text, "false");
}

void append_cell(ColumnBuilder& out, Cell cell) {
  const std::string_view text = bare(cell);
  if (out.field().item_type() == Type::Text ? cell.empty() : text.empty()) {
    out.items().push_null();
  } else if (out.field().item_type() == Type::Text || !is_score(cell)) {
    append_utf8(out, text_of(cell));
  } else if (is_word(text, "true") || is_word(text, "false")) {
    append_boolean(out, is_word(text, "true"));
  } else {
    append_digits(out, text);
  }
}

// A writer of CSV would have quoted a cell that starts as an object does.
bool is_json_not_csv(const Reply& reply) {
  return reply.header("content-type").starts_with("application/json") || reply.body.starts_with("{\"");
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
      : context_(context),
        options_(context.options),
        values_(context, {.csv = true, .flat = true, .missing = missing_cell(context)}),
        json_scores_(context),
        placement_(context) {}

  [[nodiscard]] std::size_t max_rows() const override { return options_.single_row ? 1 : values_.max_rows(); }

  void screen(const Table& table, RowFaults& faults) override { values_.screen(table, faults); }

  void encode(const Table& table, Range rows, Request& request) override {
    if (options_.csv_header) {
      write_header(table);
    }
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t start = out_.size();
      values_.write_cells(out_, table, rows, row,
                          [&](const Column& list) { values_.write_values(out_, list, list.items_of(row)); });
      // Readers drop a line that holds nothing.
      if (out_.size() == start + 1) {
        out_.drop_comma();
        out_.csv_text({});
      }
      out_.close('\n');
    }
    request.method = options_.method.empty() ? "POST" : options_.method;
    request.headers.add({"Content-Type", "text/csv"});
    out_.take(request.text);
  }

  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override {
    require_answer(reply);
    if (is_json_not_csv(reply)) {
      read_json(reply, table, sent, sink);
      return {};
    }
    const std::size_t rows = sent.size();
    const Field& first = context_.outputs.front();
    std::string converted;
    Grid grid = parse_grid(utf8_body(reply, converted), rows);
    // Some servers put all the scores on one line.
    if (grid.lines() == 1 && grid.width == rows && !first.is_list() && options_.output_index < 0) {
      grid.width = 1;
    }
    const bool has_header = grid.lines() == rows + 1 && starts_with_header(grid, first);
    if (grid.lines() != rows && !has_header) {
      refuse_lines(grid.lines(), rows);
    }
    // A header and one result too few would shift every score. Smaller requests tell that from an odd first row.
    if (!has_header && rows > 1 && wanted_name(first, options_).empty() && starts_with_header(grid, first)) {
      throw StreamError(FailureKind::kReply, "the reply holds text where its first score should be.", reply.body);
    }
    std::vector<std::string_view> names;
    if (has_header) {
      std::ranges::transform(grid.line(0), std::back_inserter(names), bare);
      grid.cells.erase(grid.cells.begin(), grid.cells.begin() + static_cast<std::ptrdiff_t>(grid.width));
    }
    const Order order = place(grid, names, table, sent);
    read_grid(grid, names, order, sink);
    if (reply.ended_by_close && !reply.body.ends_with('\n')) {
      const std::size_t last = order.empty() ? rows - 1 : std::ranges::max_element(order) - order.begin();
      open_ends_.confirm(table, sent, last, formatted("{} {}", grid.width, grid.cells.back()), sink);
    }
    reply_width_ = grid.width;
    return {};
  }

  [[nodiscard]] std::string describe() const override {
    return "protocol: csv" + values_.describe() +
           (reply_width_ != 0 ? formatted("\noutput: [{}]", reply_width_) : json_scores_.describe());
  }

 private:
  void read_json(const Reply& reply, const Table& table, Range sent, RowSink& sink) {
    JsonReply parsed(reply);
    json_scores_.read_rows(parsed.opened(parsed.root()), table, sent, sink);
    if (reply.ended_by_close && parsed.root().kind() == json::Kind::kNumber && reply.body.back() > ' ') {
      open_ends_.confirm(table, sent, 0, reply.body, sink);
    }
  }

  Order place(const Grid& grid, std::vector<std::string_view> names, const Table& table, Range sent) {
    // pandas gives its index no name.
    std::ranges::replace(names, std::string_view(), kIndexKey);
    std::deque<std::string> texts;
    const auto marks = [&](std::string_view key) {
      const std::size_t column = std::ranges::find(names, key) - names.begin();
      Marks found(grid.lines());
      for (std::size_t line = 0; column < names.size() && line < found.size(); ++line) {
        if (const Cell cell = grid.line(line)[column]; !cell.empty()) {
          found[line] = cell.starts_with('"') ? texts.emplace_back(text_of(cell)) : cell;
        }
      }
      return found;
    };
    return placement_.place({grid.lines(), names, marks}, table, sent);
  }

  [[nodiscard]] AskedValues asked_in(std::span<const Cell> line, std::span<const std::string_view> names) const {
    AskedValues asked(context_);
    for (const Field& output : context_.outputs) {
      const std::string& wanted = wanted_name(output, options_);
      const std::size_t column = std::ranges::find(names, wanted) - names.begin();
      asked.add(wanted, column < names.size() ? bare(line[column]) : "");
    }
    return asked;
  }

  void read_grid(const Grid& grid, std::span<const std::string_view> names, const Order& order, RowSink& sink) const {
    const std::size_t rows = grid.lines();
    for (std::size_t column = 0; column < names.size(); ++column) {
      for (std::size_t row = 0; row < rows; ++row) {
        const std::span<const Cell> line = grid.line(result_for(order, row));
        if (reports_failure(names[column], bare(line[column]), context_) &&
            !asked_in(line, names).outweigh(names[column])) {
          sink.fail_at(row, reported_failure(names[column], text_of(line[column])));
        }
      }
    }
    const auto is_there = [&](const Field& output) { return std::ranges::find(names, output.name) != names.end(); };
    for (ColumnBuilder& out : sink.columns()) {
      if (!is_there(out.field()) && std::ranges::any_of(context_.outputs, is_there)) {
        for (const std::string_view name : names) {
          require_same_case(name, out.field().name, context_.outputs);
        }
        sink.fill(out, rows, [&](std::size_t /*row*/) { out.push_null(); });
        continue;
      }
      const Range own = columns_for(out.field(), names, grid.width);
      const Range chosen = chosen_values(own.size(), out.field(), options_);
      sink.fill(out, rows, [&](std::size_t row) {
        const std::span<const Cell> line = grid.line(result_for(order, row));
        append_row(out, chosen, [&](std::size_t i) { append_cell(out, line[own.begin + i]); });
      });
    }
  }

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
           (output.item_type() != Type::Text && std::ranges::none_of(grid.line(0), is_score));
  }

  [[nodiscard]] Range columns_for(const Field& output, std::span<const std::string_view> header,
                                  std::size_t width) const {
    const std::string& wanted = wanted_name(output, options_);
    if (header.empty()) {
      require_no_name(wanted);
    }
    if (header.empty() || (wanted.empty() && (output.is_list() || options_.output_index >= 0))) {
      return {0, width};
    }
    const std::size_t place = choose_output(wanted, header);
    return {place, place + 1};
  }

  CodecContext context_;
  const wire::ProtocolConfigT& options_;
  TextRows values_;
  JsonScores json_scores_;
  Placement placement_;
  OpenEnds open_ends_;
  TextWriter out_;
  std::size_t reply_width_ = 0;
};

}  // namespace

std::unique_ptr<Codec> make_csv_codec(const CodecContext& context) { return std::make_unique<CsvCodec>(context); }

}  // namespace sluice
