#include "spare_row_trials.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace sluice {
namespace {

std::size_t hash_of(const Request& request) { return std::hash<std::string>()(request.text); }

}  // namespace

bool SpareRowTrials::send_padded(const Table& table, Range rows, const Request& request, bool is_guess) {
  const std::size_t hash = hash_of(request);
  if (const auto failure = failed_.extract(hash)) {
    next_lesson_ = failure.mapped();
    return false;
  }
  const Lesson lesson = is_guess ? Lesson::kRefusesGuess : rows.size() == 1 ? Lesson::kTakesOneRow : Lesson::kNothing;
  open_[{&table, rows.begin}] = {.hash = hash, .rows = rows.size(), .lesson = lesson, .follows_answer = has_answered_};
  return true;
}

void SpareRowTrials::send_unpadded(const Table& table, Range rows, const Request& request) {
  open_[{&table, rows.begin}] = {.hash = hash_of(request),
                                 .rows = rows.size(),
                                 .is_padded = false,
                                 .lesson = std::exchange(next_lesson_, Lesson::kNothing)};
}

SpareRowTrials::Sent SpareRowTrials::take_answered(const Table& table, Range rows) {
  has_answered_ = true;
  const auto found = open_.extract({&table, rows.begin});
  return found ? found.mapped() : Sent{};
}

bool SpareRowTrials::on_refused(const Request& request, std::size_t rows) {
  const std::size_t hash = hash_of(request);
  std::vector<decltype(open_)::iterator> equal;
  for (auto each = open_.begin(); each != open_.end(); ++each) {
    if (each->second.hash == hash && each->second.rows == rows) {
      equal.push_back(each);
    }
  }
  if (equal.empty()) {
    return false;
  }
  const auto latest = std::ranges::max(equal, {}, [](const auto& each) { return each->second.follows_answer; });
  const Sent sent = latest->second;
  // Of several equal requests, any may still be out.
  if (equal.size() == 1) {
    open_.erase(latest);
  }
  // Several rows with a text that the model knows are halved like any others.
  if (!sent.is_padded || sent.lesson == Lesson::kNothing) {
    return false;
  }
  try_unpadded(sent, sent.follows_answer ? sent.lesson : Lesson::kMayHaveBeenStarting);
  return true;
}

void SpareRowTrials::on_unpadded_passed(Lesson lesson) {
  refuses_guess_ |= lesson == Lesson::kRefusesGuess;
  takes_one_row_ |= lesson == Lesson::kTakesOneRow && !has_taken_spare_;
}

}  // namespace sluice
