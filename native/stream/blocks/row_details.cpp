#include "row_details.hpp"

#include <cmath>

#include "block.hpp"
#include "encodings.hpp"

namespace sluice {
namespace {

const Field& details_field() {
  static const auto* const field =
      new Field{"",
                Type::Struct,
                {{"status", Type::Int32},
                 {"attempts", Type::Int32},
                 {"latencyMs", Type::Float64},
                 {"cached", Type::Bool},
                 {"inputTokens", Type::Int64},
                 {"outputTokens", Type::Int64},
                 {"finishReason", Type::Text},
                 {"cost", Type::Float64},
                 {"cachedInputTokens", Type::Int64},
                 {"reasoningTokens", Type::Int64},
                 {"confidence", Type::Float64},
                 {"deployment", Type::Text},
                 {"headers", Type::Map, {{"", Type::Struct, {{"key", Type::Text}, {"value", Type::Text}}}}}}};
  return *field;
}

template <typename T>
void push(ColumnBuilder& out, const std::optional<T>& value) {
  value ? out.push(*value) : out.push_null();
}

// Above 0 for any rows.
double weight_of(const Table& table, Range rows) {
  std::size_t bytes = rows.size();
  for (const Column& column : table.columns) {
    bytes += is_bytes(column.field->type) ? column.parts_of(rows).size() : 0;
  }
  return static_cast<double>(bytes);
}

// A header that comes several times is one, with commas between its values.
std::shared_ptr<const Headers> headers_named(std::span<const std::string> names, const Reply& reply) {
  if (names.empty() || reply.status == 0) {
    return nullptr;
  }
  auto kept = std::make_shared<Headers>();
  for (const std::string& name : names) {
    std::optional<std::string> all;
    reply.headers.for_each([&](Header header) {
      if (is_word(header.name, name)) {
        all = (all ? *all + ", " : "") + std::string(header.value);
      }
    });
    if (all) {
      kept->add_parsed({name, is_utf8(*all) ? *all : to_utf8(*all, "ISO-8859-1").value_or("")});
    }
  }
  return kept;
}

void push(ColumnBuilder& out, const Headers& headers) {
  ColumnBuilder& entries = out.children().front();
  headers.for_each([&](Header header) {
    entries.children()[0].push_text(header.name);
    entries.children()[1].push_text(header.value);
    entries.end_struct();
  });
  out.end_list();
}

}  // namespace

void RowDetails::note_call(const Call& call, std::span<const std::string> header_names, const Block& block,
                           Range sent) {
  const CallState& state = call.state();
  const Continuation* before = call.continuation.get();
  const Duration latency =
      call.attempt.ended_at - call.attempt.sent.at + (before != nullptr ? before->latency : Duration{});
  const std::shared_ptr<const Headers> headers = headers_named(header_names, call.attempt.exchange.reply);
  for (std::size_t i = sent.begin; i < sent.end; ++i) {
    Row& row = rows_[block.original_row(i)];
    row.status = state.status != 0 ? std::optional(static_cast<std::int32_t>(state.status)) : std::nullopt;
    row.attempts = static_cast<std::int32_t>(state.sends + (before != nullptr ? before->sends : 0));
    row.latency_ms = 1000 * to_seconds(latency);
    row.headers = headers;
  }
}

void RowDetails::note_usage(const Usage& usage, std::optional<double> cost, const Block& block, Range sent) {
  const Table& table = block.input()->table;
  const double whole = weight_of(table, sent);
  for (std::size_t i = sent.begin; i < sent.end; ++i) {
    // Rounding the running total keeps the sum exact.
    const auto add_share = [&](std::optional<std::int64_t>& own, const std::optional<std::uint32_t>& all) {
      if (all) {
        const auto until = [&](std::size_t end) {
          return std::llround(*all * weight_of(table, {sent.begin, end}) / whole);
        };
        own = own.value_or(0) + until(i + 1) - until(i);
      }
    };
    Row& row = rows_[block.original_row(i)];
    add_share(row.input_tokens, usage.input_tokens);
    add_share(row.output_tokens, usage.output_tokens);
    if (usage.input_tokens) {
      add_share(row.cached_input_tokens, usage.cached_input_tokens);
      add_share(row.reasoning_tokens, usage.reasoning_tokens);
    }
    if (cost) {
      row.cost = row.cost.value_or(0) + (*cost * weight_of(table, {i, i + 1}) / whole);
    }
    row.finish_reason = usage.finish_reason;
    row.confidence = usage.confidence;
  }
}

ColumnBuilder RowDetails::column(Range rows) const {
  ColumnBuilder out(details_field());
  const std::span<ColumnBuilder> members = out.children();
  for (const Row& row : std::span(rows_).subspan(rows.begin, rows.size())) {
    push(members[0], row.status);
    push(members[1], row.attempts);
    push(members[2], row.latency_ms);
    members[3].push_null();
    push(members[4], row.input_tokens);
    push(members[5], row.output_tokens);
    row.finish_reason.empty() ? members[6].push_null() : members[6].push_text(row.finish_reason);
    push(members[7], row.cost);
    push(members[8], row.cached_input_tokens);
    push(members[9], row.reasoning_tokens);
    push(members[10], row.confidence);
    members[11].push_null();
    row.headers ? push(members[12], *row.headers) : members[12].push_null();
    out.end_struct();
  }
  return out;
}

}  // namespace sluice
