#include "placeholders.hpp"

#include <algorithm>
#include <ranges>

#include "encodings.hpp"
#include "format.hpp"

namespace sluice {
namespace {

// Servers take 8 to 64 KiB for all of a request's head.
constexpr std::size_t kMostValueBytes = std::size_t{64} * 1024;

// Between slashes too, since proxies and servers decode %2F.
bool has_dot_segment(std::string_view text) {
  return has_part(text, ".") && std::ranges::any_of(std::views::split(text, '/'), [](const auto& part) {
           const std::string_view segment(part.begin(), part.end());
           return segment == "." || segment == "..";
         });
}

}  // namespace

bool has_no_control(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

Placeholders::Placeholders(const CodecContext& context, const TextRows& values)
    : values_(values), is_used_(context.inputs.size()) {
  for (const std::string_view target : context.targets) {
    note_use(TextTemplate(target, context.inputs));
    for (const auto segment : std::views::split(target.substr(0, target.find('?')), '/')) {
      if (std::ranges::count(segment, '{') != 0) {
        segments_.emplace_back(std::string_view(segment.begin(), segment.end()), context.inputs);
      }
    }
  }
  for (const auto& header : context.options.header_templates) {
    note_use(headers_.emplace_back(header->name, TextTemplate(header->value, context.inputs)).second);
  }
}

void Placeholders::note_use(const TextTemplate& text) {
  for (const TextTemplate::Placeholder& placeholder : text.placeholders()) {
    is_used_[placeholder.column] = true;
    names_.emplace(placeholder.name, placeholder.column);
  }
}

void Placeholders::screen(const Table& table, RowFaults& faults) {
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (std::string fault = fault_of(table, row); !fault.empty()) {
      faults.emplace(row, std::move(fault));
    }
  }
}

std::string_view Placeholders::filled(const TextTemplate& text, const Table& table, std::size_t row) {
  text.fill(scratch_, [&](std::size_t c, std::string& out) { values_.append_plain_text(table.columns[c], row, out); });
  return scratch_;
}

std::string Placeholders::fault_of(const Table& table, std::size_t row) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const Column& column = table.columns[c];
    if (is_used_[c] && is_bytes(column.field->type) && column.text(row).size() > kMostValueBytes) {
      return formatted("'{}' has more than 64 KiB, which no URL or header holds. Send it in the body.",
                       column.field->name);
    }
  }
  for (const TextTemplate& segment : segments_) {
    if (const std::string_view text = filled(segment, table, row); text.empty() || has_dot_segment(text)) {
      return formatted(
          "'{}' is empty or has a part that is '.' or '..', which in a URL's path would lead to another resource. Make "
          "it null, or send it in the query.",
          segment.placeholders().front().name);
    }
  }
  for (const auto& [name, header] : headers_) {
    const std::string_view text = filled(header, table, row);
    const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
    // Servers drop the blanks around a value.
    if (!has_no_control(text) || (!text.empty() && (is_blank(text.front()) || is_blank(text.back())))) {
      return formatted(
          "the header {} would hold a line break or another control character, or a blank at an end. "
          "Remove it, or send the value in the query or the body.",
          name);
    }
  }
  return {};
}

void Placeholders::fill(const Table& table, std::size_t row, Request& request) {
  std::string& values = request.target.values;
  for (const auto& [name, column] : names_) {
    scratch_.clear();
    values_.append_plain_text(table.columns[column], row, scratch_);
    values += '{';
    values += name;
    percent_encode(scratch_, values += '}');
  }
  for (const auto& [name, header] : headers_) {
    request.headers.add({name, filled(header, table, row)});
  }
}

}  // namespace sluice
