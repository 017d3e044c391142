#include "form.hpp"

#include <algorithm>
#include <random>

#include "encodings.hpp"
#include "format.hpp"
#include "json_document.hpp"
#include "number_text.hpp"
#include "placeholders.hpp"

namespace sluice {
namespace {

// No row can foresee it, so no row is searched for it.
std::string random_boundary() {
  std::random_device random;
  return formatted("sluice-{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// With backslashes, which servers undo. The percent signs that browsers send would stay in the name.
void append_quoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    out.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
  }
  out += '"';
}

// A list's own items, or else the value itself.
template <typename Visit>
void for_each_value(const Column& column, std::size_t row, const Visit& visit) {
  const bool is_list = column.field->is_list();
  const Column& values = is_list ? column.children.front() : column;
  const Range own = is_list ? column.parts_of({row, row + 1}) : Range{row, row + 1};
  for (std::size_t i = own.begin; i < own.end; ++i) {
    if (!values.is_null(i)) {
      visit(values, i);
    }
  }
}

}  // namespace

Form::Form(const wire::ProtocolConfigT& options, const TextRows& values)
    : values_(values),
      file_type_(options.content_type.empty() ? "application/octet-stream" : options.content_type),
      boundary_(options.body == wire::Body::Multipart ? random_boundary() : "") {
  const json::Document params(options.params);
  for (const json::Value& key : params.root()) {
    TextWriter value;
    if (key.member().kind() == json::Kind::kNumber) {
      value.put(without_exponent(key.member().text()));
    } else {
      key.member().is_scalar() ? value.put(key.member().text()) : json::write(key.member(), value);
    }
    if (!key.member().is_null()) {
      add(key.text(), value.take(), nullptr, constants_);
    }
  }
}

std::string Form::content_type() const {
  return boundary_.empty() ? "application/x-www-form-urlencoded" : "multipart/form-data; boundary=" + boundary_;
}

std::optional<Form::File> Form::file_at(const Column& items, std::size_t index, std::string_view field) const {
  File file{.name = field, .type = file_type_};
  const bool is_struct = items.field->type == Type::Struct;
  bool has_bytes = false;
  for (const Column& member : is_struct ? std::span(items.children) : std::span(&items, 1)) {
    const bool is_name = is_word(member.field->name, "filename");
    if (member.field->type == Type::Binary && !std::exchange(has_bytes, true)) {
      file.bytes = member.text(index);
      file.is_null = member.is_null(index);
    } else if (member.field->type != Type::Text || !(is_name || is_word(member.field->name, "contentType"))) {
      return std::nullopt;
    } else if (!member.text(index).empty()) {
      (is_name ? file.name : file.type) = member.text(index);
    }
  }
  return has_bytes && !boundary_.empty() ? std::optional(file) : std::nullopt;
}

void Form::screen(const Table& table, RowFaults& faults) const {
  for (std::size_t row = 0; !boundary_.empty() && row < table.rows; ++row) {
    for (const Column& column : table.columns) {
      for_each_value(column, row, [&](const Column& values, std::size_t index) {
        const std::optional<File> file = file_at(values, index, {});
        if (file && file->is_null) {
          faults.emplace(row,
                         formatted("'{}' is a file whose bytes are null. Make all of it null.", column.field->name));
        } else if (file && !(has_no_control(file->name) && has_no_control(file->type))) {
          faults.emplace(row, formatted("'{}' has a line break or another control character in its filename or "
                                        "contentType. Remove it.",
                                        column.field->name));
        }
      });
    }
  }
}

void Form::add(std::string_view field, std::string_view value, const File* file, std::string& out) const {
  if (boundary_.empty()) {
    out.append(out.empty() ? 0 : 1, '&');
    percent_encode(field, out);
    percent_encode(value, out += '=');
    return;
  }
  if (!has_no_control(field)) {
    throw StreamError(FailureKind::kConfiguration, "a field's name holds a line break. Rename it with sendAs.");
  }
  constexpr std::size_t kHeadBytes = 1024;
  // An image is copied once, and its buffer not doubled for the few bytes that follow it.
  out.reserve(out.size() + value.size() + kHeadBytes);
  append_quoted(field, out.append("--").append(boundary_).append("\r\nContent-Disposition: form-data; name="));
  if (file != nullptr) {
    append_quoted(file->name, out.append("; filename="));
    out.append("\r\nContent-Type: ").append(file->type);
  }
  out.append("\r\n\r\n").append(value).append("\r\n");
}

std::string Form::write(const Table& table, std::size_t row) const {
  std::string out = constants_;
  for (const Column& column : table.columns) {
    const std::string& field = column.field->name;
    for_each_value(column, row, [&](const Column& values, std::size_t index) {
      const std::optional<File> file = file_at(values, index, field);
      file ? add(field, file->bytes, &*file, out) : add(field, values_.plain_text(values, index), nullptr, out);
    });
  }
  if (!boundary_.empty()) {
    out.append("--").append(boundary_).append("--\r\n");
  }
  return out;
}

}  // namespace sluice
