#pragma once

// The signs by which a reply says that its list goes on.

#include "json_reply.hpp"

namespace sluice {

// The URL that a Link header gives for the next page, or nothing.
std::string_view next_link(const Reply& reply);

class MorePages {
 public:
  explicit MorePages(const CodecContext& context);

  // The name of what shows, in one row's reply, that a list which the user reads has more pages. Empty if nothing does.
  [[nodiscard]] std::string_view sign_in(const Reply& reply, JsonReply& parsed) const;
  // Throws if something does.
  void require_none(const Reply& reply, JsonReply& parsed) const;
  // The reply says that its page is the last.
  [[nodiscard]] bool is_last(JsonReply& parsed) const;

 private:
  CodecContext context_;
  // All that is read at the end of replyPath.
  Field wanted_;
  bool may_be_paged_ = false;
};

}  // namespace sluice
