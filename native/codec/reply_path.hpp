#pragma once

// The option replyPath: keys, places in a list, and `*` for each item of one.

#include <span>
#include <string>

#include "json_reply.hpp"

namespace sluice {

using ReplyPath = std::span<const std::string>;

bool enters_list(const std::string& step);

// Stops at the list that a `*` stands for, and leaves in `path` what is still to follow, from that `*` on.
const json::Value& follow_to_list(const json::Value& start, ReplyPath& path, JsonReply& reply,
                                  const CodecContext& context);

// Each `*` gives a list of what the rest of the path leads to. It lasts as long as `reply`.
const json::Value& follow(const json::Value& start, ReplyPath path, JsonReply& reply, const CodecContext& context);

}  // namespace sluice
