#pragma once

#include <optional>

#include "call.hpp"
#include "failure_messages.hpp"
#include "wire.hpp"

namespace sluice {

// Keeps the request that `preview` shows, or the reply that `check` does.
class Sampler {
 public:
  // Both must outlive it.
  Sampler(const wire::StreamConfigT& config, const FailureMessages& messages) : config_(config), messages_(messages) {}

  // True if the call is only to be shown, and its stream must end.
  bool takes_request(const Call& call);

  // Keeps the first reply that was a success, and until then the last.
  void note_reply(const Call& call);

  // Null unless it has changed.
  flatbuffers::Offset<wire::Sample> write_new(flatbuffers::FlatBufferBuilder& builder);

 private:
  const wire::StreamConfigT& config_;
  const FailureMessages& messages_;
  std::optional<wire::SampleT> unwritten_;
  bool has_success_ = false;
};

}  // namespace sluice
