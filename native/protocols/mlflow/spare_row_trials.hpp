#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "column.hpp"
#include "message.hpp"

namespace sluice {

// Finds out whether a model takes a spare row. A refusal may as well be for a bad row or a cold start, so it counts
// only once the same rows have passed without the spare one.
class SpareRowTrials {
 public:
  // What it shows if rows pass without their spare row.
  enum class Lesson : std::uint8_t { kNothing, kMayHaveBeenStarting, kRefusesGuess, kTakesOneRow };

  struct Sent {
    std::size_t hash = 0;
    std::size_t rows = 0;
    bool is_padded = true;
    Lesson lesson = Lesson::kNothing;
    // The model had answered before, so it was not starting.
    bool follows_answer = false;
  };

  [[nodiscard]] bool allows(bool is_guess, std::size_t rows) const {
    return (!is_guess || !refuses_guess_) && (rows != 1 || !takes_one_row_);
  }

  // False if this very request has just failed, so that its rows are to be sent unpadded instead.
  bool send_padded(const Table& table, Range rows, const Request& request, bool is_guess);
  void send_unpadded(const Table& table, Range rows, const Request& request);

  // How the rows that a reply is for were sent.
  Sent take_answered(const Table& table, Range rows);
  // True if the rows are to be tried without their spare row.
  bool on_refused(const Request& request, std::size_t rows);
  void try_unpadded(const Sent& sent, Lesson lesson) { failed_.emplace(sent.hash, lesson); }

  void on_padded_passed() { has_taken_spare_ = true; }
  void on_unpadded_passed(Lesson lesson);

 private:
  // The requests that need a spare row, by their first row. A batch keeps its table until all its rows are settled.
  std::map<std::pair<const Table*, std::size_t>, Sent> open_;
  // By the hash of the padded request.
  std::multimap<std::size_t, Lesson> failed_;
  // For the send_unpadded() that follows.
  Lesson next_lesson_ = Lesson::kNothing;
  bool has_answered_ = false;
  bool has_taken_spare_ = false;
  bool refuses_guess_ = false;
  bool takes_one_row_ = false;
};

}  // namespace sluice
