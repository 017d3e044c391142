#include "column.hpp"

#include <algorithm>
#include <array>

namespace sluice {
namespace {

void require(bool holds) {
  if (!holds) {
    throw std::invalid_argument("the batch's description does not fit its bytes");
  }
}

template <typename T>
std::span<const T> slice(std::span<const std::byte> bytes, const wire::Span& span) {
  require(std::size_t{span.offset()} + span.length() <= bytes.size() && span.offset() % alignof(std::uint64_t) == 0);
  return {reinterpret_cast<const T*>(bytes.data() + span.offset()), span.length() / sizeof(T)};
}

// Returns the last offset.
std::size_t check_offsets(std::span<const std::uint32_t> offsets, std::size_t count) {
  require(offsets.size() == count + 1 && offsets.front() == 0 && std::ranges::is_sorted(offsets));
  return offsets.back();
}

}  // namespace

std::string_view name_of(Type type) {
  static constexpr std::array<std::string_view, 9> kNames{"boolean", "tinyint", "smallint", "int",    "bigint",
                                                          "float",   "double",  "string",   "decimal"};
  return kNames.at(static_cast<std::size_t>(type));
}

Table view_table(const wire::Batch& batch, std::span<const Field> fields, std::span<const std::byte> bytes) {
  require(batch.rows() > 0 && batch.columns() != nullptr && batch.columns()->size() == fields.size());
  Table table{.rows = batch.rows(), .columns = {}};
  table.columns.reserve(fields.size());
  for (const wire::Column* spans : *batch.columns()) {
    const Field& field = fields[table.columns.size()];
    const Column column{.field = &field,
                        .values = slice<std::byte>(bytes, spans->values()),
                        .text_offsets = slice<std::uint32_t>(bytes, spans->text_offsets()),
                        .nulls = slice<std::uint8_t>(bytes, spans->nulls()),
                        .list_offsets = slice<std::uint32_t>(bytes, spans->list_offsets()),
                        .list_nulls = slice<std::uint8_t>(bytes, spans->list_nulls())};
    const std::size_t count = field.list ? check_offsets(column.list_offsets, table.rows) : table.rows;
    require(column.values.size() ==
            (is_text(field.type) ? check_offsets(column.text_offsets, count) : count * value_size(field.type)));
    table.columns.push_back(column);
  }
  return table;
}

}  // namespace sluice
