#include "more_pages.hpp"

#include <algorithm>
#include <initializer_list>
#include <ranges>

#include "encodings.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "reply_path.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

struct Sign {
  // Empty where there is none.
  std::string_view name;
  // One of a series of records, such as posts, has a link to the next too.
  bool is_mere_link = false;
};

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool has_rel_next(std::string_view parameters) {
  bool is_next = false;
  for (const auto part : std::views::split(parameters, ';')) {
    const std::string_view parameter(part.begin(), part.end());
    const std::string name = letters_of(parameter.substr(0, parameter.find('=')));
    const std::string_view value = parameter.substr(std::min(parameter.find('='), parameter.size()));
    // Some services have the link on their last page too.
    if (name == "results" && letters_of(value) == "false") {
      return false;
    }
    for (const auto word : std::views::split(name == "rel" ? value : std::string_view(), ' ')) {
      is_next |= letters_of({word.begin(), word.end()}) == "next";
    }
  }
  return is_next;
}

Sign sign_in_head(const Reply& reply) {
  for (const std::string_view name : {"X-Next-Page", "X-Next-Cursor", "X-Next-Page-Token", "x-ms-continuation"}) {
    if (!is_among(reply.header(name), {"", "0", "-1", "null"})) {
      return {name};
    }
  }
  return reply.status == 206 ? Sign{"status 206"} : next_link(reply).empty() ? Sign{} : Sign{"Link", true};
}

// What an object, and those in it that are about its page, say of a next one.
class PageFacts {
 public:
  // A user who reads one of them pages by hand.
  PageFacts(const json::Value& object, const Field* wanted) { read(object, wanted, false); }

  [[nodiscard]] bool is_last() const { return is_last_ || (page_ && last_page_ > 0 && *page_ >= last_page_); }

  [[nodiscard]] Sign sign_or(Sign outer) const {
    if (is_last_ || is_read_) {
      return {};
    }
    if (page_ && !last_page_name_.empty()) {
      // Pages may count from 0, and then the last but one is taken for the last.
      return std::max(*page_, 1.0) < last_page_ ? Sign{last_page_name_} : sign_;
    }
    if (page_size_ && (offset_ || page_) && !total_name_.empty()) {
      const double end = offset_ ? *offset_ + *page_size_ : std::max(*page_, 1.0) * *page_size_;
      return end < total_ && *page_size_ > 0 ? Sign{total_name_} : sign_;
    }
    return sign_.name.empty() ? outer : sign_;
  }

 private:
  void read(const json::Value& object, const Field* wanted, bool is_about_page) {
    for (const json::Value& key : object) {
      const std::string name = letters_of(key.text());
      const json::Value& value = key.member();
      const Field* own = wanted;
      if (wanted != nullptr && wanted->type == Type::Struct) {
        const auto member = std::ranges::find(wanted->children, key.text(), &Field::name);
        own = member == wanted->children.end() ? nullptr : &*member;
      }
      if (value.is_object() && is_among(name, {"links", "meta", "metadata", "responsemetadata", "info", "page", "pages",
                                               "pageinfo", "paging", "pagination", "cursor", "cursors"})) {
        read(value, own, true);
      } else if (note(key.text(), name, value, is_about_page)) {
        is_read_ |= own != nullptr;
      }
    }
  }

  // False for a member that is not about pages.
  bool note(std::string_view key, std::string_view name, const json::Value& value, bool is_about_page) {
    const std::string_view text = value.text();
    const bool has_value = value.size() > 0 || !is_among(text, {"", "0", "-1", "false"});
    const bool is_flag = value.kind() == json::Kind::kBoolean;
    const bool means_last = is_among(name, {"last", "islast", "islastpage"});
    if (is_flag && (means_last || is_among(name, {"hasmore", "hasnext", "hasnextpage", "istruncated"}))) {
      is_last_ |= has_value == means_last;
      sign_ = {key};
    } else if (is_among(name, {"nextpage", "nextpagetoken", "nextpageurl", "nextpageuri", "nexttoken", "nextcursor",
                               "nextlink", "odatanextlink", "nextrecordsurl", "nextmarker", "nextoffset",
                               "continuationtoken", "nextcontinuationtoken", "lastevaluatedkey"})) {
      sign_ = has_value ? Sign{key} : sign_;
    } else if (name == "next" || name == "nexturl") {
      const bool is_link = is_about_page || text.starts_with("http") || text.starts_with('/') || text.starts_with('?');
      sign_ = has_value && is_link && sign_.name.empty() ? Sign{key, true} : sign_;
    } else if (name == "page" || name == "currentpage") {
      page_ = parse_as<double>(text);
    } else if (name == "totalpages" || name == "lastpage") {
      last_page_ = parse_as<double>(text).value_or(0);
      last_page_name_ = key;
    } else if (is_among(name, {"offset", "startat", "skip"})) {
      offset_ = parse_as<double>(text);
      // Some services call their cursor an offset.
      sign_ = text.starts_with("itr") ? Sign{key} : sign_;
    } else {
      note_count(key, name, parse_as<double>(text));
      return false;
    }
    return true;
  }

  // These are worth reading for their own sake, and show more pages only together with a place.
  void note_count(std::string_view key, std::string_view name, std::optional<double> count) {
    if (is_among(name, {"limit", "maxresults", "perpage", "pagesize"})) {
      page_size_ = count;
    } else if (count && is_among(name, {"total", "totalcount", "totalresults", "totalitems", "totalelements"})) {
      total_ = *count;
      total_name_ = key;
    }
  }

  Sign sign_;
  bool is_last_ = false;
  bool is_read_ = false;
  std::optional<double> page_;
  double last_page_ = 0;
  std::string_view last_page_name_;
  std::optional<double> offset_;
  std::optional<double> page_size_;
  double total_ = 0;
  std::string_view total_name_;
};

bool holds_list(const Field& field) {
  return field.is_list() || field.type == Type::Json || std::ranges::any_of(field.children, holds_list);
}

// Goes to each list that is read, with the nearest sign in the objects around it.
class ListSearch {
 public:
  explicit ListSearch(JsonReply& reply) : reply_(reply) {}

  // The name of the first sign that such a list goes on.
  [[nodiscard]] std::string_view found() const { return found_; }

  void visit(const json::Value& value, ReplyPath path, const Field& wanted, Sign around) {
    if (!found_.empty() || (path.empty() && !holds_list(wanted))) {
      return;
    }
    const json::Value& inner = path.empty() && wanted.type == Type::Json ? value : reply_.opened(value);
    if (inner.is_array()) {
      visit_list(inner, path, wanted, around);
    } else if (inner.is_object()) {
      visit_object(inner, path, wanted, around);
    }
  }

 private:
  void visit_list(const json::Value& list, ReplyPath path, const Field& wanted, Sign around) {
    if (!path.empty() && path.front() != kEach) {
      if (const json::Value* item = find_step(list, path.front())) {
        visit(*item, path.subspan(1), wanted, {});
      }
      return;
    }
    // Some services link on from every page, until one is empty.
    if (!around.name.empty() && wanted.type != Type::Struct && (!around.is_mere_link || list.size() > 0)) {
      found_ = around.name;
      return;
    }
    for (const json::Value& item : list) {
      visit(item, path.subspan(path.empty() ? 0 : 1), wanted.is_list() ? wanted.children.front() : wanted, {});
    }
  }

  void visit_object(const json::Value& object, ReplyPath path, const Field& wanted, Sign around) {
    Sign sign = PageFacts(object, path.empty() && !wanted.is_list() ? &wanted : nullptr).sign_or(around);
    sign = sign.is_mere_link && object.find("id") != nullptr ? Sign{} : sign;
    if (!path.empty()) {
      return visit(object[path.front()], path.subspan(1), wanted, sign);
    }
    if (wanted.type == Type::Struct) {
      for (const Field& member : wanted.children) {
        const bool is_attribute = wanted.children.size() > 1 && !member.is_nested();
        visit(object[member.name], {}, member, sign.is_mere_link && is_attribute ? Sign{} : sign);
      }
    } else if (wanted.is_list() && object.size() == 1) {
      visit((*object.begin()).member(), {}, wanted, sign);
    }
  }

  JsonReply& reply_;
  std::string_view found_;
};

}  // namespace

std::string_view next_link(const Reply& reply) {
  std::string_view next;
  reply.headers.for_each([&](const Header& header) {
    for (const auto part : std::views::split(is_word(header.name, "link") ? header.value : std::string_view(), '<')) {
      const std::string_view link(part.begin(), part.end());
      const std::size_t end = std::min(link.find('>'), link.size());
      next = next.empty() && has_rel_next(link.substr(end)) ? link.substr(0, end) : next;
    }
  });
  return next;
}

MorePages::MorePages(const CodecContext& context) : context_(context), wanted_(context.outputs.front()) {
  if (!wanted_name(wanted_, context.options).empty()) {
    wanted_ = {.type = Type::Struct, .children = {context.outputs.begin(), context.outputs.end()}};
    for (Field& member : wanted_.children) {
      member.name = std::string(wanted_name(member, context.options));
    }
  }
  may_be_paged_ = context.options.next_page.empty() && holds_list(wanted_);
}

std::string_view MorePages::sign_in(const Reply& reply, JsonReply& parsed) const {
  ListSearch search(parsed);
  if (may_be_paged_) {
    search.visit(parsed.root(), context_.options.reply_path, wanted_, sign_in_head(reply));
  }
  return search.found();
}

// Further from the list, it may be about another.
bool MorePages::is_last(JsonReply& parsed) const {
  const json::Value& root = parsed.opened(parsed.root());
  return context_.options.reply_path.size() == 1 && root.is_object() && PageFacts(root, nullptr).is_last();
}

void MorePages::require_none(const Reply& reply, JsonReply& parsed) const {
  if (const std::string_view sign = sign_in(reply, parsed); !sign.empty()) {
    throw StreamError(FailureKind::kReply,
                      formatted("the reply's {} shows that its list has more pages. With protocol=rest, have nextPage "
                                "name where the reply gives the next one. Or set nextPage=none to take only this one.",
                                listed({&sign, 1})));
  }
}

}  // namespace sluice
