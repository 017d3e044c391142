#pragma once

// The option replyPath: keys, places in a list, and `*` for each item of one.

#include <span>
#include <string>

#include "json_reply.hpp"

namespace sluice {

using ReplyPath = std::span<const std::string>;

inline constexpr std::string_view kEach = "*";

bool enters_list(const std::string& step);

// A member, or an item by its place. Null if there is none.
const json::Value* find_step(const json::Value& value, const std::string& step);

// Stops at the list that a `*` stands for, and leaves in `path` what is still to follow, from that `*` on. Where
// `start` is one row's, a failure that it reports on the way may be data.
const json::Value& follow_to_list(const json::Value& start, bool is_one_row, ReplyPath& path, JsonReply& reply,
                                  const CodecContext& context);

// Each `*` gives a list of what the rest of the path leads to. It lasts as long as `reply`.
const json::Value& follow(const json::Value& start, ReplyPath path, JsonReply& reply, const CodecContext& context);

}  // namespace sluice
