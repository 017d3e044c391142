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

// Servers merge slashes, and take a path that ends in one for its collection.
bool has_empty_segment(std::string_view text) {
  return text.starts_with('/') || text.ends_with('/') || has_part(text, "//");
}

}  // namespace

bool has_no_control(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

Placeholders::Placeholders(const CodecContext& context, const TextRows& values)
    : inputs_(context.inputs), values_(values), deletes_(context.options.method == "DELETE"), uses_(inputs_.size()) {
  for (const std::string_view target : context.targets) {
    const std::size_t query = std::min({target.find('?'), target.find("{?"), target.size()});
    // What is not a path is a whole URL, which has rules of its own.
    const std::string path = read(target.substr(0, query), target.starts_with('/'));
    read(target.substr(query), false);
    for (const auto segment : std::views::split(path, '/')) {
      if (target.starts_with('/') && std::ranges::count(segment, '{') != 0) {
        segments_.emplace_back(std::string_view(segment.begin(), segment.end()), inputs_);
      }
    }
  }
  for (const auto& header : context.options.header_templates) {
    headers_.emplace_back(header->name, TextTemplate(read(header->value, false), inputs_));
  }
}

std::string Placeholders::read(std::string_view text, bool is_path) {
  std::string bare;
  while (!text.empty()) {
    const std::size_t close = text.front() == '{' && !text.starts_with("{{") ? text.find('}') : std::string_view::npos;
    const std::size_t size = close != std::string_view::npos ? close + 1 : text.starts_with("{{") ? 2 : 1;
    if (close == std::string_view::npos) {
      bare += text.substr(0, size);
    } else if (const Slot& slot = add_slot(text.substr(0, size), is_path); slot.sign != '?') {
      bare += '{' + inputs_[slot.members.front().column].name + '}';
    }
    text.remove_prefix(size);
  }
  return bare;
}

const Placeholders::Slot& Placeholders::add_slot(std::string_view written, bool is_path) {
  std::string_view names = written.substr(1, written.size() - 2);
  Slot slot{.sign = names.find_first_of("+?=") == 0 ? names.front() : '\0'};
  names.remove_prefix(slot.sign != 0 ? 1 : 0);
  do {
    std::string_view name = names.substr(0, slot.sign == '?' ? names.find(',') : std::string_view::npos);
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    Member& member = slot.members.emplace_back(Member{.is_listed = name.ends_with('*')});
    name.remove_suffix(member.is_listed ? 1 : 0);
    member.column = TextTemplate(formatted("{{{}}}", name), inputs_).placeholders().front().column;
    percent_encode(name, member.label);
    Use& use = uses_[member.column];
    use = {true, use.is_needed || slot.sign != '?' || member.is_listed, use.stays || slot.sign == '=',
           use.is_segment || (is_path && slot.sign != '+'), use.keeps_slashes || (is_path && slot.sign == '+')};
    listed_ = member.is_listed ? member.column : listed_;
    lists_with_commas_ |= member.is_listed && slot.sign != '?';
  } while (!names.empty());
  return slots_.emplace(written, std::move(slot)).first->second;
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

std::string Placeholders::fault_in(const Column& column, const Use& use, bool is_listed, std::size_t row) const {
  const std::string_view text = column.text(row);
  const std::string& name = column.field->name;
  if (text.size() > kMostValueBytes) {
    return formatted("'{}' has more than 64 KiB, which no URL or header holds. Send it in the body.", name);
  }
  if (is_listed && (text.empty() || (lists_with_commas_ && column.field->type == Type::Text && has_part(text, ",")))) {
    return formatted("'{}' is empty or has a comma, which a list in a URL cannot hold. Send the ids in the body.",
                     name);
  }
  if (deletes_ && use.is_segment && has_part(text, "/")) {
    return formatted(
        "'{0}' has a slash, for which many servers would delete another resource. If it is a path, write {{+{0}}}.",
        name);
  }
  return {};
}

std::string Placeholders::fault_of(const Table& table, std::size_t row) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const Column& column = table.columns[c];
    if (uses_[c].is_placed && is_bytes(column.field->type) && !column.is_null(row)) {
      if (std::string fault = fault_in(column, uses_[c], listed_ == c, row); !fault.empty()) {
        return fault;
      }
    }
  }
  for (const TextTemplate& segment : segments_) {
    const std::string_view text = filled(segment, table, row);
    const auto keeps_slashes = [&](const auto& each) { return uses_[each.column].keeps_slashes; };
    if (text.empty() || has_dot_segment(text) ||
        (std::ranges::any_of(segment.placeholders(), keeps_slashes) && has_empty_segment(text))) {
      return formatted(
          "'{}' is empty or has a part that is empty, '.' or '..', which in a URL's path would lead to another "
          "resource. Make it null, or send it in the query.",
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

void Placeholders::append_value(const Column& column, std::size_t row, bool keeps_slashes, std::string& out) {
  scratch_.clear();
  values_.append_plain_text(column, row, scratch_);
  std::string_view rest = scratch_;
  for (std::size_t slash = 0; keeps_slashes && (slash = rest.find('/')) != std::string_view::npos;) {
    percent_encode(rest.substr(0, slash), out);
    out += '/';
    rest.remove_prefix(slash + 1);
  }
  percent_encode(rest, out);
}

void Placeholders::fill(const Table& table, std::span<const std::size_t> rows, Request& request) {
  std::string& values = request.target.values;
  for (const auto& [written, slot] : slots_) {
    const std::size_t start = (values += written).size();
    for (const Member& member : slot.members) {
      const Column& column = table.columns[member.column];
      const std::size_t before = values.size();
      for (const std::size_t row : rows.first(member.is_listed ? rows.size() : 1)) {
        if (column.is_null(row)) {
          continue;
        }
        if (slot.sign == '?') {
          values.append(1, values.size() == start ? '?' : '&').append(member.label) += '=';
        } else if (values.size() > start) {
          values += ',';
        }
        append_value(column, row, slot.sign == '+', values);
      }
      request.listed_bytes += member.is_listed ? values.size() - before : 0;
    }
  }
  for (const auto& [name, header] : headers_) {
    request.headers.add({name, filled(header, table, rows.front())});
  }
}

}  // namespace sluice
