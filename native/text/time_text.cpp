#include "time_text.hpp"

#include <algorithm>
#include <array>

namespace sluice {
namespace {

namespace chrono = std::chrono;

// Takes pieces from the start of a text. Once one is not there, is_whole() stays false.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool is_whole() const { return is_sound_ && rest_.empty(); }
  [[nodiscard]] bool has_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  bool skip(std::string_view word) {
    const bool is_there = rest_.starts_with(word);
    rest_.remove_prefix(is_there ? word.size() : 0);
    return is_there;
  }

  void expect(std::string_view word) { is_sound_ &= skip(word); }

  int number(int digits, int most) {
    int value = 0;
    for (; digits > 0 && has_digit(); --digits, rest_.remove_prefix(1)) {
      value = (10 * value) + (rest_[0] - '0');
    }
    is_sound_ &= digits == 0 && value <= most;
    return value;
  }

  // Its place from 1.
  template <std::size_t kCount>
  unsigned one_of(const std::array<std::string_view, kCount>& words) {
    const auto found = std::ranges::find_if(words, [&](std::string_view word) { return skip(word); });
    is_sound_ &= found != words.end();
    return static_cast<unsigned>(found - words.begin()) + 1;
  }

 private:
  std::string_view rest_;
  bool is_sound_ = true;
};

chrono::year_month_day read_date(Scanner& in) {
  if (in.has_digit()) {
    const chrono::year year(in.number(4, 9999));
    in.expect("-");
    const chrono::month month(in.number(2, 12));
    in.expect("-");
    return year / month / in.number(2, 31);
  }
  in.one_of(std::to_array<std::string_view>({"Mon, ", "Tue, ", "Wed, ", "Thu, ", "Fri, ", "Sat, ", "Sun, "}));
  const int day = in.number(2, 31);
  const chrono::month month(in.one_of(std::to_array<std::string_view>(
      {" Jan ", " Feb ", " Mar ", " Apr ", " May ", " Jun ", " Jul ", " Aug ", " Sep ", " Oct ", " Nov ", " Dec "})));
  return chrono::year(in.number(4, 9999)) / month / day;
}

chrono::microseconds read_time_of_day(Scanner& in) {
  chrono::microseconds time = chrono::hours(in.number(2, 23));
  in.expect(":");
  time += chrono::minutes(in.number(2, 59));
  if (in.skip(":")) {
    time += chrono::seconds(in.number(2, 59));
    for (int unit = in.skip(".") ? 100'000 : -1; unit >= 0 && in.has_digit(); unit /= 10) {
      time += chrono::microseconds(unit * in.number(1, 9));
    }
  }
  return time;
}

std::optional<chrono::seconds> read_offset(Scanner& in) {
  if (in.skip("Z") || in.skip("z") || in.skip(" GMT") || in.skip(" UTC")) {
    return chrono::seconds(0);
  }
  const bool is_behind = in.skip("-");
  if (!is_behind && !in.skip("+")) {
    return std::nullopt;
  }
  chrono::seconds offset = chrono::hours(in.number(2, 23));
  for (int unit = 60; unit > 0 && (in.skip(":") || in.has_digit()); unit /= 60) {
    offset += chrono::seconds(unit * in.number(2, 59));
  }
  return is_behind ? -offset : offset;
}

}  // namespace

std::optional<WrittenTime> parse_time(std::string_view text) {
  Scanner in(text);
  const chrono::year_month_day date = read_date(in);
  if (!date.ok()) {
    return std::nullopt;
  }
  WrittenTime time{.clock = chrono::local_days(date)};
  if (in.skip("T") || in.skip("t") || in.skip(" ")) {
    time.clock += read_time_of_day(in);
    time.offset = read_offset(in);
  }
  return in.is_whole() ? std::optional(time) : std::nullopt;
}

}  // namespace sluice
