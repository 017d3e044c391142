// The only file that sees Boost.JSON. It uses the parser alone, and leaves numbers unconverted.

#include "json_document.hpp"

#include <boost/container/static_vector.hpp>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/src.hpp>
#include <functional>
#include <limits>
#include <utility>

#include "encodings.hpp"
#include "kernels.hpp"

namespace sluice::json {

// Boost.JSON's handler.
class Builder {
 public:
  using Error = boost::system::error_code;
  using Text = boost::json::string_view;

  static constexpr std::size_t max_array_size = std::numeric_limits<std::uint32_t>::max();
  static constexpr std::size_t max_object_size = max_array_size;
  static constexpr std::size_t max_key_size = max_array_size;
  static constexpr std::size_t max_string_size = max_array_size;

  Builder(std::string_view source, Values& values, std::list<std::string>& unescaped)
      : source_(source), values_(values), unescaped_(unescaped) {}

  static bool on_document_begin(Error& /*error*/) { return true; }
  static bool on_document_end(Error& /*error*/) { return true; }
  static bool on_comment_part(Text /*part*/, Error& /*error*/) { return true; }
  static bool on_comment(Text /*part*/, Error& /*error*/) { return true; }

  bool on_array_begin(Error& error) {
    has_opened_row_ = ++open_arrays_ == 2;
    return open(Kind::kArray, error);
  }

  bool on_object_begin(Error& error) { return open(Kind::kObject, error); }

  bool on_array_end(std::size_t size, Error& /*error*/) {
    --open_arrays_;
    return close(size);
  }

  bool on_object_end(std::size_t size, Error& /*error*/) { return close(size); }

  bool on_key_part(Text part, std::size_t /*size*/, Error& /*error*/) { return gather(part); }
  bool on_string_part(Text part, std::size_t /*size*/, Error& /*error*/) { return gather(part); }
  bool on_number_part(Text part, Error& /*error*/) { return gather(part); }

  bool on_key(Text last, std::size_t /*size*/, Error& error) { return add(Kind::kText, whole(last), error); }
  bool on_string(Text last, std::size_t /*size*/, Error& error) { return add(Kind::kText, whole(last), error); }
  bool on_int64(std::int64_t /*unset*/, Text last, Error& error) { return add(Kind::kNumber, whole(last), error); }
  bool on_uint64(std::uint64_t /*unset*/, Text last, Error& error) { return add(Kind::kNumber, whole(last), error); }
  bool on_double(double /*unset*/, Text last, Error& error) { return add(Kind::kNumber, whole(last), error); }
  bool on_bool(bool value, Error& error) { return add(Kind::kBoolean, value ? "true" : "false", error); }
  bool on_null(Error& error) { return add(Kind::kNull, {}, error); }

  // Whether a list within one list has begun since the last call.
  bool take_opened_row() { return std::exchange(has_opened_row_, false); }

  // Gives the list that has just begun its content, which the parser is not to see.
  void fill_row(std::span<const float> floats) {
    Value& value = values_.back();
    value.text_ = reinterpret_cast<const char*>(floats.data());
    value.size_ = static_cast<std::uint32_t>(floats.size());
    value.kind_ = static_cast<std::uint8_t>(Kind::kFloats);
  }

 private:
  static constexpr std::size_t kChunkBytes = 65536;

  bool add(Kind kind, std::string_view text, Error& error) {
    if (values_.size() == Document::kMaxValues) {
      error = boost::json::error::array_too_large;
      return false;
    }
    Value& value = values_.emplace_back();
    value.text_ = text.data();
    value.size_ = static_cast<std::uint32_t>(text.size());
    value.kind_ = static_cast<std::uint8_t>(kind);
    return true;
  }

  bool open(Kind kind, Error& error) {
    open_.push_back(values_.size());
    return add(kind, {}, error);
  }

  bool close(std::size_t size) {
    Value& value = values_[open_.back()];
    value.size_ += static_cast<std::uint32_t>(size);
    value.extent_ = values_.size() - open_.back();
    open_.pop_back();
    return true;
  }

  bool gather(std::string_view part) {
    parts_ += part;
    return true;
  }

  // Text with escapes arrives in pieces, from a buffer of the parser's, and must be copied.
  std::string_view whole(std::string_view last) {
    const std::less<> before;
    if (parts_.empty() && !before(last.data(), source_.data()) &&
        before(last.data(), source_.data() + source_.size())) {
      return last;
    }
    parts_ += last;
    if (unescaped_.empty() || unescaped_.back().capacity() - unescaped_.back().size() < parts_.size()) {
      unescaped_.emplace_back().reserve(std::max(parts_.size(), kChunkBytes));
    }
    const std::string_view chunk = unescaped_.back().append(parts_);
    const std::string_view copy = chunk.substr(chunk.size() - parts_.size());
    parts_.clear();
    return copy;
  }

  std::string_view source_;
  Values& values_;
  std::list<std::string>& unescaped_;
  boost::container::static_vector<std::size_t, Document::kMaxDepth + 1> open_;
  std::string parts_;
  std::size_t open_arrays_ = 0;
  bool has_opened_row_ = false;
};

namespace {

// Gives the parser the text up to each '[' in turn, since only it knows whether that opens a row. Returns the bytes
// read.
std::size_t read_rows(std::string_view text, boost::json::basic_parser<Builder>& parser,
                      std::list<std::vector<float>>& float_lists, Builder::Error& error) {
  std::vector<float> floats;
  std::size_t read = 0;
  for (std::size_t bracket = text.find('['); bracket != std::string_view::npos; bracket = text.find('[', read)) {
    read += parser.write_some(true, text.data() + read, bracket + 1 - read, error);
    if (error || parser.done()) {
      break;
    }
    if (parser.handler().take_opened_row()) {
      const std::string_view items = text.substr(read, text.find(']', read) - read);
      if (kernels().read_floats(items, floats)) {
        parser.handler().fill_row(float_lists.emplace_back(floats));
        read += items.size();
      }
    }
  }
  return read;
}

}  // namespace

const Value* Value::find(std::string_view key) const {
  if (is_object()) {
    for (const Value& candidate : *this) {
      if (candidate.text() == key) {
        return &candidate.member();
      }
    }
  }
  return nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static constexpr Value kNull;
  const Value* found = find(key);
  return found != nullptr ? *found : kNull;
}

Document::Document(std::string_view text, Lists lists) {
  text = without_byte_order_mark(text);
  boost::json::parse_options options;
  options.max_depth = kMaxDepth;
  options.numbers = boost::json::number_precision::none;
  options.allow_infinity_and_nan = true;
  boost::json::basic_parser<Builder> parser(options, text, values_, unescaped_);
  Builder::Error error;
  std::size_t read = lists == Lists::kRowsAsFloats ? read_rows(text, parser, float_lists_, error) : 0;
  if (!error && !parser.done()) {
    read += parser.write_some(false, text.data() + read, text.size() - read, error);
  }
  if (error == boost::json::error::array_too_large) {
    error_ = "more than " + std::to_string(kMaxValues) + " values; lower batchSize";
  } else if (error || read != text.size()) {
    error_ = (error ? error.message() : "more text after the value") + " at byte " + std::to_string(read);
  }
  if (!error_.empty()) {
    values_.assign(1, Value());
  }
}

void write(const Value& value, TextWriter& out) {
  if (value.is_scalar()) {
    value.kind() == Kind::kText ? out.json_text(value.text()) : out.put(value.is_null() ? "null" : value.text());
    return;
  }
  out.put(value.is_object() ? '{' : '[');
  for (const Value& item : value) {
    write(item, out);
    if (value.is_object()) {
      out.put(':');
      write(item.member(), out);
    }
    out.put(',');
  }
  out.close(value.is_object() ? '}' : ']');
}

}  // namespace sluice::json
