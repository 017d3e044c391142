#include "column_io.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sluice {
namespace {

constexpr std::size_t kAlignment = 8;

std::size_t padded(std::size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

void require(bool holds) {
  if (!holds) {
    throw std::invalid_argument("the batch's description does not fit its bytes");
  }
}

class TableReader {
 public:
  TableReader(const wire::Batch& batch, std::span<const std::byte> bytes) : batch_(batch), bytes_(bytes) {}

  [[nodiscard]] bool is_done() const { return next_ == batch_.columns()->size(); }

  Column read(const Field& field, std::size_t length) {
    require(!is_done());
    const wire::Column& spans = *batch_.columns()->Get(next_++);
    Column column{.field = &field,
                  .length = length,
                  .validity = slice<std::byte>(spans.validity()),
                  .offsets = slice<std::uint32_t>(spans.offsets()),
                  .values = slice<std::byte>(spans.values())};
    require(spans.length() == length && (column.validity.empty() || column.validity.size() == bitmap_bytes(length)));
    if (field.type == Type::Struct) {
      require(column.offsets.empty());
      for (const Field& member : field.children) {
        column.children.push_back(read(member, length));
      }
    } else if (!field.children.empty()) {
      column.children.push_back(read(field.children.front(), last_offset(column)));
    } else if (is_bytes(field.type)) {
      require(column.values.size() == last_offset(column));
    } else {
      require(column.values.size() ==
              (field.type == Type::Bool ? bitmap_bytes(length) : length * value_size(field.type)));
    }
    return column;
  }

 private:
  template <typename T>
  [[nodiscard]] std::span<const T> slice(const wire::Span& span) const {
    require(std::size_t{span.offset()} + span.length() <= bytes_.size() && span.offset() % kAlignment == 0);
    return {reinterpret_cast<const T*>(bytes_.data() + span.offset()), span.length() / sizeof(T)};
  }

  static std::size_t last_offset(const Column& column) {
    const auto offsets = column.offsets;
    require(offsets.size() == column.length + 1 && offsets.front() == 0 && std::ranges::is_sorted(offsets));
    return offsets.back();
  }

  const wire::Batch& batch_;
  std::span<const std::byte> bytes_;
  flatbuffers::uoffset_t next_ = 0;
};

// Calls `visit` with each array's length and buffers, depth first.
template <typename Visit>
void for_each_array(std::span<const Column> columns, const Visit& visit) {
  for (const Column& column : columns) {
    visit(column.length, std::array{column.validity, std::as_bytes(column.offsets), column.values});
    for_each_array(column.children, visit);
  }
}

}  // namespace

Table view_table(const wire::Batch& batch, std::span<const Field> fields, std::span<const std::byte> bytes) {
  require(batch.columns() != nullptr);
  TableReader reader(batch, bytes);
  Table table{.rows = batch.rows(), .columns = {}};
  table.columns.reserve(fields.size());
  for (const Field& field : fields) {
    table.columns.push_back(reader.read(field, table.rows));
  }
  require(reader.is_done());
  return table;
}

PackedSize packed_size(std::span<const Column> columns) {
  PackedSize size;
  for_each_array(columns, [&](std::size_t /*length*/, const auto& buffers) {
    ++size.arrays;
    for (const std::span<const std::byte> buffer : buffers) {
      size.bytes += padded(buffer.size());
    }
  });
  return size;
}

void describe_columns(std::span<const Column> columns, wire::Column* descriptions) {
  std::size_t end = 0;
  for_each_array(columns, [&](std::size_t length, const auto& buffers) {
    std::array<wire::Span, 3> spans;
    std::ranges::transform(buffers, spans.begin(), [&](std::span<const std::byte> buffer) {
      const std::size_t offset = std::exchange(end, end + padded(buffer.size()));
      return wire::Span(static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(buffer.size()));
    });
    *descriptions++ = wire::Column(static_cast<std::uint32_t>(length), spans[0], spans[1], spans[2]);
  });
}

void pack_columns(std::span<const Column> columns,
                  const std::function<void(std::size_t offset, std::span<const std::byte> buffer)>& put) {
  std::size_t end = 0;
  for_each_array(columns, [&](std::size_t /*length*/, const auto& buffers) {
    for (const std::span<const std::byte> buffer : buffers) {
      if (!buffer.empty()) {
        put(std::exchange(end, end + padded(buffer.size())), buffer);
      }
    }
  });
}

}  // namespace sluice
