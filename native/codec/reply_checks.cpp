#include "reply_checks.hpp"

#include "web_page.hpp"

namespace sluice {

void require_result(const Reply& reply) {
  if (reply.status == 202) {
    throw StreamError(FailureKind::kReply, "that only accepts the work. Use a route that answers with the scores.",
                      reply.body);
  }
  if (reply.status == 204 || reply.status == 205) {
    throw StreamError(FailureKind::kReply, "that holds no score. If none is expected, put the status into nullOn.");
  }
}

void require_answer(const Reply& reply) {
  require_result(reply);
  if (is_web_page(reply.body)) {
    throw StreamError(FailureKind::kReply, "the reply is a web page. Check the URL and the credentials.", reply.body);
  }
}

void OpenEnds::confirm(const Table& table, Range sent, std::size_t place, std::string_view end, RowSink& sink) {
  // Rows that were settled in another way leave their entry behind.
  constexpr std::size_t kMostEntries = 65536;
  if (ends_.size() == kMostEntries) {
    ends_.clear();
  }
  const auto [entry, is_first] = ends_.try_emplace({&table, sent.begin + place}, end);
  if (!is_first && entry->second == end) {
    ends_.erase(entry);
    return;
  }
  entry->second = end;
  sink.retry_at(place, {FailureKind::kReply,
                        "the reply may have lost its end, and no second one agreed with it. Have the server send "
                        "Content-Length, or end its replies with a line break."});
}

}  // namespace sluice
