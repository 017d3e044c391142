#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codec.hpp"
#include "text_rows.hpp"
#include "text_template.hpp"

namespace sluice {

// A row's values in the URL and in headers, where they must stay text. `{+path}` keeps its slashes, `{?a,b}` is a query
// without its nulls, `{id*}` lists a batch's values, and `{=id}` stays in the body too.
class Placeholders {
 public:
  Placeholders(const CodecContext& context, const TextRows& values);

  // Whether a column is out of the body, and whether a null in it leaves no request to make.
  [[nodiscard]] bool takes(std::size_t column) const { return uses_[column].is_placed && !uses_[column].stays; }
  [[nodiscard]] bool needs(std::size_t column) const { return uses_[column].is_needed; }
  [[nodiscard]] bool empty() const { return slots_.empty(); }
  [[nodiscard]] std::optional<std::size_t> listed() const { return listed_; }

  void screen(const Table& table, RowFaults& faults);
  // The first of the rows gives all the values that are not listed.
  void fill(const Table& table, std::span<const std::size_t> rows, Request& request);

 private:
  struct Use {
    bool is_placed = false;
    bool is_needed = false;
    bool stays = false;
    // As one segment of the path, or a part of one.
    bool is_segment = false;
    bool keeps_slashes = false;
  };

  struct Member {
    std::size_t column = 0;
    bool is_listed = false;
    // What goes before each value in a query.
    std::string label;
  };

  struct Slot {
    char sign = 0;
    std::vector<Member> members;
  };

  // Notes the text's placeholders, and gives it with their bare names, and without a query's.
  std::string read(std::string_view text, bool is_path);
  const Slot& add_slot(std::string_view written, bool is_path);
  // Empty if the row can be sent.
  [[nodiscard]] std::string fault_of(const Table& table, std::size_t row);
  [[nodiscard]] std::string fault_in(const Column& column, const Use& use, bool is_listed, std::size_t row) const;
  void append_value(const Column& column, std::size_t row, bool keeps_slashes, std::string& out);
  // Valid until the next call.
  std::string_view filled(const TextTemplate& text, const Table& table, std::size_t row);

  std::span<const Field> inputs_;
  const TextRows& values_;
  bool deletes_;
  std::vector<Use> uses_;
  std::optional<std::size_t> listed_;
  bool lists_with_commas_ = false;
  // By how they are written. Those of headers too make a request's target its own, so that no other follows its
  // redirect.
  std::map<std::string, Slot, std::less<>> slots_;
  // The parts of the URLs' paths that hold one.
  std::vector<TextTemplate> segments_;
  std::vector<std::pair<std::string, TextTemplate>> headers_;
  std::string scratch_;
};

// Whether a header can hold this text.
bool has_no_control(std::string_view text);

}  // namespace sluice
