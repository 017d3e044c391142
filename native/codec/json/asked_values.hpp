#pragma once

// A record may tell of a failure of its own, as a payment does. It is data if it holds what the user asked for.

#include <cstddef>
#include <string_view>

#include "reply_path.hpp"

namespace sluice {

// Counts the values that the user asked a record for by name.
class AskedValues {
 public:
  explicit AskedValues(const CodecContext& context, std::string_view ignored = {})
      : context_(context), ignored_(ignored) {}

  // A value that is not there is empty.
  void add(std::string_view name, std::string_view text);
  void add(std::string_view name, const json::Value& value, const Field& field);

  // Whether they are data beside a failure under this key.
  [[nodiscard]] bool outweigh(std::string_view key) const;

 private:
  [[nodiscard]] bool counts(std::string_view name) const;

  const CodecContext& context_;
  std::string_view ignored_;
  std::size_t filled_ = 0;
  std::size_t zeros_ = 0;
  std::size_t empty_ = 0;
};

// Throws if one row's `record` reports a failure, and does not hold what is asked for at the end of `path`.
void require_data(const json::Value& record, ReplyPath path, const CodecContext& context);

// The same rule, for the errors that may pass. It keeps a copy of what it needs.
DataTest data_test_for(const CodecContext& context);

}  // namespace sluice
