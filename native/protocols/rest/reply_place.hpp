#pragma once

#include <string>
#include <string_view>

#include "json_document.hpp"
#include "message.hpp"

namespace sluice {

// Where a reply names what comes next: `header:NAME`, or a path with dots, in which -1 is a list's last item.
class ReplyPlace {
 public:
  struct Found {
    // The reply has the place, if only with a null.
    bool is_there = false;
    // Empty if it names nothing. `json` is the same as it is written in a body.
    std::string text;
    std::string json;
    // It belongs to an item of a list, as an id does.
    bool is_in_item = false;
    // What a flag such as hasNextPage says on the way there.
    bool says_last = false;
    bool says_more = false;
  };

  explicit ReplyPlace(std::string_view option);

  [[nodiscard]] bool is_header() const { return is_header_; }
  [[nodiscard]] Found find(const Reply& reply, const json::Value& root) const;
  // The path of a value that has the place's name in another style, or in another object. Empty if there is none.
  [[nodiscard]] std::string lookalike_in(const json::Value& root) const;

 private:
  bool is_header_;
  std::string name_;
};

}  // namespace sluice
