#pragma once

#include <optional>
#include <string>

#include "links.hpp"
#include "more_pages.hpp"
#include "reply_place.hpp"

namespace sluice {

// Reads a list to its end, by the options nextPage and pageParam.
class Pages {
 public:
  static bool are_wanted(const wire::ProtocolConfigT& options) {
    return options.next_page.empty() ? !options.page_param.empty() : options.next_page != "none";
  }

  // The links and the signs must outlive it. The latter are for a reply that lacks what nextPage names.
  Pages(const CodecContext& context, const Links& links, const MorePages& signs);

  // Where pages are counted, has the first request say 1, or 0 for an offset, unless it gives a number of its own.
  void begin(Request& request) const;

  // The lists of all pages as one, in JSON. Nothing if there is another page, whose request the sink then has.
  std::optional<std::string> read(const Reply& reply, RowSink& sink) const;

 private:
  // What asks for a page after this one, and what tells it from all others. Nothing after the last.
  struct Next {
    Request request;
    std::size_t mark = 0;
  };

  [[nodiscard]] std::optional<Next> counted(const Reply& reply, JsonReply& parsed, const std::string& items,
                                            std::size_t count, const RowSink& sink) const;
  [[nodiscard]] std::optional<Next> named(const Reply& reply, JsonReply& parsed, bool is_empty,
                                          const RowSink& sink) const;
  [[nodiscard]] bool is_in_query(const Request& request, std::string_view target) const;
  // The value of pageParam in a request for this target, or nothing.
  [[nodiscard]] std::optional<std::string> value_in(const Request& request, std::string_view target) const;
  void set_in_body(std::string_view text, std::string_view json, Request& request) const;
  [[nodiscard]] Request with_value(std::string_view text, std::string_view json, const Asked& asked) const;

  CodecContext context_;
  const wire::ProtocolConfigT& options_;
  const Links& links_;
  const MorePages& signs_;
  // Empty where pages are counted.
  std::optional<ReplyPlace> next_;
  std::string encoded_param_;
  // By its name, pageParam counts items and not pages.
  bool is_offset_ = false;
};

}  // namespace sluice
