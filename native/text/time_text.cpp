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

chrono::year_month_day read_iso_date(Scanner& in) {
  const chrono::year year(in.number(4, 9999));
  in.expect("-");
  const chrono::month month(in.number(2, 12));
  in.expect("-");
  return year / month / in.number(2, 31);
}

chrono::month read_month(Scanner& in) {
  return chrono::month(in.one_of(std::to_array<std::string_view>(
      {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"})));
}

int read_day(Scanner& in) {
  const int first = in.number(1, 9);
  return in.has_digit() ? (10 * first) + in.number(1, 9) : first;
}

// "Sun, 06 Nov 1994", or an obsolete form: "Sunday, 06-Nov-94", or "Sun Nov  6 08:49:37 1994" with its `time`.
chrono::year_month_day read_http_date(Scanner& in, WrittenTime& time) {
  in.one_of(std::to_array<std::string_view>({"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
                                             "Sunday", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}));
  if (in.skip(" ")) {
    const chrono::month month = read_month(in);
    in.expect(" ");
    in.skip(" ");
    const int day = read_day(in);
    in.expect(" ");
    time.clock += read_time_of_day(in);
    in.expect(" ");
    return chrono::year(in.number(4, 9999)) / month / day;
  }
  in.expect(", ");
  const int day = read_day(in);
  const bool has_dashes = in.skip("-");
  in.expect(has_dashes ? "" : " ");
  const chrono::month month = read_month(in);
  in.expect(has_dashes ? "-" : " ");
  const int year = in.number(has_dashes ? 2 : 4, 9999);
  return chrono::year(!has_dashes ? year : year + (year < 69 ? 2000 : 1900)) / month / day;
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
  WrittenTime time{};
  const chrono::year_month_day date = in.has_digit() ? read_iso_date(in) : read_http_date(in, time);
  if (in.skip("T") || in.skip("t") || in.skip(" ")) {
    time.clock += read_time_of_day(in);
    time.offset = read_offset(in);
  }
  if (!date.ok() || !in.is_whole()) {
    return std::nullopt;
  }
  time.clock += chrono::local_days(date).time_since_epoch();
  return time;
}

}  // namespace sluice
