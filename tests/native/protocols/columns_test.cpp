#include <gmock/gmock.h>

#include "column_builder.hpp"
#include "column_io.hpp"
#include "packed.hpp"

namespace sluice {
namespace {

using ::testing::ElementsAre;

// [[true, null], null, [], [false, true]]
class ListOfBooleans : public ::testing::Test {
 protected:
  ListOfBooleans() {
    builder.items().push<std::uint8_t>(1);
    builder.items().push_null();
    builder.end_list();
    builder.push_null();
    builder.end_list();
    builder.items().push<std::uint8_t>(0);
    builder.items().push<std::uint8_t>(1);
    builder.end_list();
    const std::vector<Column> columns{builder.view()};
    bytes.resize(packed_size(columns).bytes);
    describe_columns(columns, arrays.data());
    testing::pack_into(columns, bytes.data());
  }

  Column read() {
    flatbuffers::FlatBufferBuilder message;
    message.Finish(wire::CreateBatchDirect(message, 4, &arrays));
    return view_table(*flatbuffers::GetRoot<wire::Batch>(message.GetBufferPointer()), {&field, 1}, bytes).columns[0];
  }

  Field field{"flags", Type::List, std::vector(1, Field{.type = Type::Bool})};
  ColumnBuilder builder{field};
  std::vector<wire::Column> arrays{2};
  std::vector<std::byte> bytes;
};

TEST_F(ListOfBooleans, HasArrowsLayout) {
  constexpr std::byte kFourBits{0b1111};
  const Column lists = read();
  EXPECT_EQ(lists.validity[0] & kFourBits, std::byte{0b1101});
  EXPECT_THAT(lists.offsets, ElementsAre(0, 2, 2, 2, 4));
  EXPECT_EQ(lists.items().validity[0] & kFourBits, std::byte{0b1101});
  EXPECT_THAT(lists.items().values, ElementsAre(std::byte{0b1001}));
}

TEST_F(ListOfBooleans, IsRefusedWhereItsArraysDoNotFit) {
  arrays[1] = wire::Column(3, arrays[1].validity(), {}, arrays[1].values());
  EXPECT_THROW(read(), std::invalid_argument);
  arrays.pop_back();
  EXPECT_THROW(read(), std::invalid_argument);
}

}  // namespace
}  // namespace sluice
