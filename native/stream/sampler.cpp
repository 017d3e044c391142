#include "sampler.hpp"

#include <utility>

#include "content_coding.hpp"

namespace sluice {
namespace {

constexpr std::size_t kMostReplyBytes = std::size_t{4} << 20U;

void append(std::vector<std::uint8_t>& out, std::string_view bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

}  // namespace

bool Sampler::takes_request(const Call& call) {
  if (config_.sampling != wire::Sampling::Request || call.spec.purpose == Purpose::kMetadata) {
    return false;
  }
  const wire::UrlT& url = *config_.service->urls.front();
  wire::SampleT& sample = unwritten_.emplace();
  sample.rows = static_cast<std::uint32_t>(call.spec.rows);
  sample.method = call.request.method;
  sample.url = call.has_own_host() ? call.request.target.origin
                                   : url.display.substr(0, url.display.find('/', url.display.find("//") + 2));
  call.request.target.append_to(sample.url, url.target);
  sample.headers = call.request.headers.lines();
  append(sample.body, call.request.text);
  append(sample.body, {reinterpret_cast<const char*>(call.request.borrowed.data()), call.request.borrowed.size()});
  return true;
}

void Sampler::note_reply(const Call& call) {
  if (config_.sampling != wire::Sampling::Reply || !config_.server_messages || has_success_ ||
      call.spec.purpose == Purpose::kMetadata || call.attempt.exchange.failure ||
      call.attempt.exchange.reply.status == 0) {
    return;
  }
  Reply reply = call.attempt.exchange.reply;
  has_success_ = reply.ok() && reply.status != 202 && (config_.protocol->poll.empty() || call.spec.has_job);
  try {
    if (reply.ok()) {
      decode_content(reply, config_.max_reply_bytes);
    }
  } catch (const StreamError&) {
    // The stream reports that itself, and the bytes are shown as they came.
  }
  wire::SampleT& sample = unwritten_.emplace();
  sample.rows = static_cast<std::uint32_t>(call.spec.rows);
  sample.status = static_cast<std::uint16_t>(reply.status);
  sample.shown = messages_.excerpt(reply.body);
  append(sample.body, reply.body.size() <= kMostReplyBytes ? messages_.without_secrets(reply.body) : "");
}

flatbuffers::Offset<wire::Sample> Sampler::write_new(flatbuffers::FlatBufferBuilder& builder) {
  if (!unwritten_) {
    return {};
  }
  const auto written = wire::Sample::Pack(builder, &*unwritten_);
  unwritten_.reset();
  return written;
}

}  // namespace sluice
