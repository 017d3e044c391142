#include <algorithm>

#include "fuzzing.hpp"
#include "reply_reader.hpp"

namespace sluice::testing {
namespace {

// Low enough for an input to exceed it.
constexpr std::size_t kMostBodyBytes = 2048;

std::optional<Reply> read_in_steps(std::string_view sent, std::size_t step, bool is_for_head) {
  using enum ReplyReader::State;
  Reply reply;
  ReplyReader reader;
  reader.expect(reply, kMostBodyBytes, is_for_head);
  ReplyReader::State state = kReading;
  while (!sent.empty() && state == kReading) {
    const std::span<char> space = reader.space();
    require(!space.empty() && reader.expected_bytes() >= reply.body.size(), "a reader must have room to go on");
    const std::size_t size = sent.copy(space.data(), std::min(step, space.size()));
    sent.remove_prefix(size);
    state = reader.received(size);
  }
  require(!reply.ok() || reply.body.size() <= kMostBodyBytes, "a body must keep to its limit");
  require(state != kMalformed || reader.is_tls_record() || !reader.problem().empty(), "a refusal must have a reason");
  reply.ended_by_close = state == kReading && reader.ends_at_close();
  require(!reply.ended_by_close || !reader.can_reuse(), "an unfinished reply must end its connection");
  return state == kDone || reply.ended_by_close ? std::optional(reply) : std::nullopt;
}

}  // namespace

std::optional<Reply> read_reply(std::string_view sent, std::size_t step, bool is_for_head) {
  std::optional<Reply> whole = read_in_steps(sent, sent.size(), is_for_head);
  if (const std::optional<Reply> cut = read_in_steps(sent, step, is_for_head); whole && cut) {
    require(whole->status == cut->status && whole->headers == cut->headers && whole->body == cut->body,
            "a reply must not depend on how it is cut");
  }
  return whole;
}

}  // namespace sluice::testing
