#pragma once

// Which of a reply's results is for which row. A result goes by what it says of itself, and else by its position.

#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec.hpp"

namespace sluice {

inline constexpr std::string_view kIndexKey = "index";
inline constexpr std::size_t kNoResult = std::numeric_limits<std::size_t>::max();

// What each result has under one key, as it is written. Nothing for a null, or where the key is left out.
using Marks = std::vector<std::optional<std::string_view>>;

// For each row, the place of its result or kNoResult. Empty where each result is in its row's place.
using Order = std::vector<std::size_t>;

inline std::size_t result_for(const Order& order, std::size_t row) { return order.empty() ? row : order[row]; }

// Nothing unless the indexes say where each result belongs. A result without one must be in its row's place, or be
// the only such.
std::optional<Order> order_by_index(const Marks& indexes);

class Placement {
 public:
  struct Results {
    std::size_t count = 0;
    std::span<const std::string_view> keys;
    std::function<Marks(std::string_view key)> marks;
  };

  // Throws unless matchOn is the index, a feature, KEY=FEATURE, or a key for the only feature.
  explicit Placement(const CodecContext& context);

  // Throws where the results cannot be placed: RowsInDoubt, if those of smaller requests can.
  Order place(const Results& results, const Table& table, Range sent);

  // Whether a key says which row a result is for, so that it is no score.
  [[nodiscard]] bool is_mark(std::string_view key) const { return key == kIndexKey || key == match_key_; }

 private:
  // What the results have held under one key, beside one feature.
  struct Echo {
    // A value of none of the rows, so the key is no echo of the feature.
    bool has_held_other = false;
    bool has_echoed_lone_row = false;
    // Hashes of the values that came back in another row's place.
    std::set<std::size_t> moved;
  };

  [[nodiscard]] bool may_be_score(std::string_view key, const Results& results) const;
  Order follow_index(const Results& results);
  void check_echoes(const Results& results, const Order& order, const Table& table, Range sent);
  // True if the marks are the rows' own values in another order.
  static bool is_reordered(const Marks& marks, const Order& order, const Column& column, Range sent, Echo& echo);

  CodecContext context_;
  // The key and the feature that matchOn names.
  std::string_view match_key_;
  std::optional<std::size_t> matched_;
  bool has_index_feature_ = false;
  // An index has been seen that counts something else, such as classes.
  bool doubts_index_ = false;
  // A reply has numbered more rows than classes could by chance.
  bool trusts_index_ = false;
  // For each key, the features that it may still be an echo of, by their place.
  std::map<std::string, std::map<std::size_t, Echo>, std::less<>> echoes_;
};

}  // namespace sluice
