#include "json_nested.hpp"

#include <array>
#include <unordered_set>
#include <variant>
#include <vector>

#include "format.hpp"
#include "json_reply.hpp"
#include "json_values.hpp"
#include "number_text.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

// Spark's parser refuses more, and would fail the task.
constexpr std::size_t kMostVariantBytes = std::size_t{16} << 20U;
constexpr std::size_t kMostVariantKeyBytes = 50'000;
constexpr std::size_t kMostVariantDigits = 1000;

[[noreturn]] void refuse(const std::string& problem) { throw StreamError(FailureKind::kReply, problem); }

void require_kind(bool fits, const json::Value& value, const Field& field) {
  static constexpr std::array kKinds{"null", "a boolean", "a number", "text", "a list", "an object", "a list"};
  if (!fits) {
    refuse(formatted("the reply holds {} where outputType has {}. Change that part of it.",
                     kKinds.at(static_cast<std::size_t>(value.kind())), name_of(field.type)));
  }
}

// Adds to `bytes` at least what the value takes in Spark.
bool fits_variant(const json::Value& value, std::size_t& bytes) {
  constexpr std::size_t kMostOverhead = 32;
  bytes += kMostOverhead + value.text().size();
  std::unordered_set<std::string_view> keys;
  for (const json::Value& item : value) {
    const bool is_bad_key =
        value.is_object() && (item.text().size() > kMostVariantKeyBytes || !keys.insert(item.text()).second);
    bytes += value.is_object() ? item.text().size() : 0;
    if (is_bad_key || !fits_variant(value.is_object() ? item.member() : item, bytes)) {
      return false;
    }
  }
  return bytes <= kMostVariantBytes &&
         (value.kind() != json::Kind::kNumber ||
          (value.text().size() <= kMostVariantDigits && std::isfinite(parse_as<double>(value.text()).value_or(NAN))));
}

// Goes on from the last key found and wraps around, so members in the type's own order cost no search.
const json::Value* find_from(const json::Value& object, json::Value::Iterator& at, std::string_view key) {
  for (std::size_t left = object.size(); left > 0; --left) {
    at = at == object.end() ? object.begin() : at;
    const json::Value& candidate = *at;
    ++at;
    if (candidate.text() == key) {
      return &candidate.member();
    }
  }
  return nullptr;
}

class NestedReader {
 public:
  void read(ColumnBuilder& out, const json::Value& value) {
    const Field& field = out.field();
    if (value.is_null()) {
      out.push_null();
    } else if (field.is_list()) {
      require_kind(value.is_array(), value, field);
      read_list(out, value);
    } else if (field.type == Type::Struct || field.type == Type::Map) {
      require_kind(value.is_object(), value, field);
      field.type == Type::Struct ? read_struct(out, value) : read_map(out, value);
    } else if (field.type == Type::Json) {
      read_variant(out, value);
    } else {
      const json::Value* wrapped = field.type == Type::Binary ? value.find("b64") : nullptr;
      const json::Value& scalar = wrapped != nullptr ? *wrapped : value;
      require_kind(scalar.is_scalar(), scalar, field);
      append_value(out, scalar);
    }
  }

  // After a throw, that of the value at fault.
  [[nodiscard]] std::string path(std::string text) const {
    for (const Step& step : path_) {
      const auto* key = std::get_if<std::string_view>(&step);
      text += key == nullptr ? formatted("[{}]", std::get<std::size_t>(step))
                             : formatted("{}{}", text.empty() ? "" : ".", *key);
    }
    return text;
  }

 private:
  using Step = std::variant<std::size_t, std::string_view>;

  void read_at(Step step, ColumnBuilder& out, const json::Value& value) {
    path_.push_back(step);
    read(out, value);
    path_.pop_back();
  }

  void read_list(ColumnBuilder& out, const json::Value& list) {
    std::size_t index = 0;
    for (const json::Value& item : list) {
      read_at(index++, out.children().front(), item);
    }
    out.end_list();
  }

  void read_struct(ColumnBuilder& out, const json::Value& object) {
    json::Value::Iterator at = object.begin();
    for (ColumnBuilder& member : out.children()) {
      const std::string_view name = member.field().name;
      const json::Value* found = find_from(object, at, name);
      if (found == nullptr) {
        require_same_case(object, name, out.field().children);
      }
      found != nullptr ? read_at(name, member, *found) : member.push_null();
    }
    out.end_struct();
  }

  void read_map(ColumnBuilder& out, const json::Value& object) {
    ColumnBuilder& entries = out.children().front();
    ColumnBuilder& keys = entries.children()[0];
    const std::size_t first = keys.rows();
    for (const json::Value& key : object) {
      read_at(key.text(), keys, key);
      read_at(key.text(), entries.children()[1], key.member());
      entries.end_struct();
    }
    require_distinct(keys.view(), {first, keys.rows()});
    out.end_list();
  }

  // By their values, since "1" and "1.0" are one number.
  static void require_distinct(const Column& keys, Range own) {
    const Type type = keys.field->type;
    const std::size_t size = value_size(type);
    std::unordered_set<std::string_view> seen;
    for (std::size_t i = own.begin; own.size() > 1 && i < own.end; ++i) {
      const std::string_view bytes =
          size == 0            ? keys.text(i)
          : type == Type::Bool ? (bit_at(keys.values, i) ? "1" : "0")
                               : std::string_view(reinterpret_cast<const char*>(&keys.values[i * size]), size);
      if (!seen.insert(bytes).second) {
        refuse("the reply holds an object with one key twice, which no map can hold.");
      }
    }
  }

  static void read_variant(ColumnBuilder& out, const json::Value& value) {
    if (std::size_t bytes = 0; !fits_variant(value, bytes)) {
      refuse(
          "the reply holds what no variant can: NaN, an infinity, a key twice, or more than 16 MiB. Take it as another "
          "type.");
    }
    TextWriter writer;
    json::write(value, writer);
    out.push_text(writer.take());
  }

  std::vector<Step> path_;
};

}  // namespace

void append_nested(ColumnBuilder& out, const json::Value& value) {
  NestedReader reader;
  try {
    reader.read(out, value);
  } catch (const ScoresTooLarge&) {
    throw;
  } catch (const StreamError& error) {
    throw StreamError(error.kind(), error.what() + place_note(reader.path(out.field().name)), error.server_text());
  }
}

std::string place_note(std::string_view path) {
  return path.empty() ? "" : formatted(" The value is at {}.", listed({&path, 1}));
}

}  // namespace sluice
