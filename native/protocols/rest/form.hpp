#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codec.hpp"
#include "text_rows.hpp"

namespace sluice {

// A row as the fields of a form, URL-encoded or in parts. A list is its field several times, and a null is left out.
// In parts, bytes are a file, and so is a struct of bytes with a `filename` and a `contentType`.
class Form {
 public:
  Form(const wire::ProtocolConfigT& options, const TextRows& values);

  [[nodiscard]] std::string content_type() const;
  void screen(const Table& table, RowFaults& faults) const;
  [[nodiscard]] std::string write(const Table& table, std::size_t row) const;

 private:
  struct File {
    std::string_view name;
    std::string_view type;
    std::string_view bytes;
    bool is_null = false;
  };

  [[nodiscard]] std::optional<File> file_at(const Column& items, std::size_t index, std::string_view field) const;
  void add(std::string_view field, std::string_view value, const File* file, std::string& out) const;

  const TextRows& values_;
  std::string file_type_;
  // Empty for a URL-encoded form.
  std::string boundary_;
  // The option `params`, as it is sent.
  std::string constants_;
};

}  // namespace sluice
