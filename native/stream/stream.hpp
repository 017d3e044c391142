#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "block_scorer.hpp"

namespace sluice {

// One partition's way through the engine: demand out, blocks in, results out. It ends once, by failing or by being
// destroyed. One thread at a time drives it, and any may cancel it. A misuse throws std::invalid_argument.
class Stream {
 public:
  struct Step {
    // A wire::Step, prefixed with its size. Valid until the next one.
    std::span<std::uint8_t> message;
    // Those of its result. They must not outlive the stream.
    std::vector<ColumnBuilder> columns;
  };

  Stream(StreamSetup setup, CodecFactory* make_codec, Network& network);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] const wire::StreamConfigT& config() const { return setup_.config; }

  [[nodiscard]] const std::shared_ptr<Credentials>& credentials() const {
    return setup_.context->settings().credentials;
  }

  // A buffer for the next block, which starts with `keep` bytes of the one lent before.
  std::span<std::byte> lend(std::size_t capacity, std::size_t keep);

  // Takes the lent buffer back, and may do some of the I/O thread's work, but waits for nothing.
  void submit(const wire::Batch& description);

  // Waits at most `longest` for something to do.
  Step next(bool has_input, Duration longest);

  [[nodiscard]] std::string describe() const;

  [[nodiscard]] std::map<unsigned, std::int64_t> statuses() const;

  // Some executor has just had an answer for this scorer.
  void note_job_advance(std::size_t largest_answer, Duration slowest_answer) {
    setup_.context->job_largest_answer = largest_answer;
    setup_.context->job_slowest_answer = slowest_answer;
    setup_.context->job_advanced_at = network_.now();
  }
  void ring_on_news(const std::shared_ptr<Doorbell>& bell) { setup_.context->completions().ring_on_news(bell); }

  void cancel(Failure reason);

 private:
  template <typename Work>
  void guard(const Work& work);
  void end(StreamEnd reason);
  // Gives the time at its end.
  TimePoint poll(bool has_input, TimePoint start);
  Step write_step(TimePoint now);

  StreamSetup setup_;
  Network& network_;
  std::vector<std::string> targets_;
  std::unique_ptr<Codec> codec_;
  FailureMessages messages_;
  Sampler sampler_;
  UsageMeter meter_;
  std::unique_ptr<RowScorer> scorer_;
  std::optional<StreamEnd> end_;

  Bytes lent_;
  std::vector<CallPtr> completed_;
  Demand demand_;

  Duration encode_time_{};
  Duration decode_time_{};
  Duration wait_time_{};
  flatbuffers::FlatBufferBuilder step_;
};

}  // namespace sluice
