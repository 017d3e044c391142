#pragma once

// The signs by which a reply says that its list goes on.

#include "json_reply.hpp"

namespace sluice {

// The URL that a Link header gives for the next page, or nothing.
std::string_view next_link(const Reply& reply);

class MorePages {
 public:
  explicit MorePages(const CodecContext& context);

  // For one row's reply. Throws if a list that the user reads has more pages.
  void require_none(const Reply& reply, JsonReply& parsed) const;

 private:
  CodecContext context_;
  // All that is read at the end of replyPath.
  Field wanted_;
  bool may_be_paged_ = false;
};

}  // namespace sluice
