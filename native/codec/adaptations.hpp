#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "clock.hpp"

namespace sluice {

// What replies have shown of a server's cache of prompts. Hold the mutex.
struct PromptCacheNotes {
  std::mutex mutex;
  bool has_reply = false;
  bool bills_writes = false;
  bool takes_marks = false;
  bool refuses_marks = false;
  // The rows that have passed without marks, after they were refused with them.
  unsigned passed_controls = 0;
  // By how many the writes that nothing has read outweigh the reads.
  int wasted_writes = 0;
  // When each start was last answered.
  std::map<std::uint64_t, TimePoint> stored;
  // The hashes of some whole prompts, and the share of recent ones that were among them.
  std::vector<std::uint64_t> prompts;
  std::size_t prompts_seen = 0;
  double repeated_share = 0;
};

// What replies have shown of how many ids a server looks up at once.
struct LookupNotes {
  // The most results in one reply, and the furthest place in a request at which an id has had one.
  std::atomic<std::size_t> most_results = 0;
  std::atomic<std::size_t> reach = 0;
  // Since most_results last grew: all replies, and those that were doubted and have proved whole.
  std::atomic<std::size_t> replies = 0;
  std::atomic<std::size_t> needless_checks = 0;
  // One has proved to be cut short.
  std::atomic<bool> has_cap = false;
};

// What codecs have learned of a server. All streams with the same columns and options share it, so that each task does
// not pay for it again.
struct Adaptations {
  // The server does not take a protocol's usual form of request, but its other one.
  std::atomic<bool> needs_other_form = false;
  // How many of a chat request's ways to give the schema, and the cap, have been given up.
  std::atomic<unsigned> schema_form = 0;
  std::atomic<unsigned> cap_form = 0;
  // The schema's form has had an answer, so a later refusal is about its row.
  std::atomic<bool> has_answered = false;
  std::atomic<std::size_t> most_rows = std::numeric_limits<std::size_t>::max();
  LookupNotes lookups;
  PromptCacheNotes prompt_cache;
};

}  // namespace sluice
