#include "pages.hpp"

#include <algorithm>
#include <cstring>

#include "encodings.hpp"
#include "format.hpp"
#include "number_text.hpp"
#include "reply_checks.hpp"
#include "reply_path.hpp"
#include "steps.hpp"

namespace sluice {
namespace {

// A page is kept as its step, its mark, and its items with a comma after each.
constexpr std::size_t kItemsStart = 1 + sizeof(std::size_t);

std::size_t mark_for(std::string_view text) { return std::hash<std::string_view>()(text); }

// A counted page's mark also says whether that page has shown that more follow.
std::size_t mark_for(std::string_view items, bool shows_more) {
  return (mark_for(items) << 1U) | (shows_more ? 1U : 0U);
}

std::size_t mark_of(const std::string& page) {
  std::size_t mark = 0;
  std::memcpy(&mark, &page[1], sizeof mark);
  return mark;
}

bool has_promised_more(const std::string& page) { return (mark_of(page) & 1U) != 0; }

bool has_name(std::string_view path, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, letters_of(path.substr(path.find_last_of(".[") + 1))) != names.end();
}

// Services differ on whether these begin at 0 or at 1.
bool has_doubtful_start(std::string_view path) { return has_name(path, {"start", "startindex"}); }

bool has_mark(const std::string& kept, std::size_t mark) { return is_step(kept, Step::kPage) && mark_of(kept) == mark; }

std::string kept_page(std::size_t mark, std::string_view items) {
  return text_for(Step::kPage).append(reinterpret_cast<const char*>(&mark), sizeof mark).append(items);
}

std::string joined(std::span<const std::string> kept, std::string_view last_items) {
  TextWriter out;
  out.put('[');
  for (const std::string& each : kept) {
    out.put(is_step(each, Step::kPage) ? std::string_view(each).substr(kItemsStart) : "");
  }
  out.put(last_items);
  out.close(']');
  return out.take();
}

std::string_view query_of(std::string_view target) {
  return target.substr(std::min(target.find('?'), target.size() - 1) + 1);
}

std::string encoded(std::string_view text) {
  std::string out;
  percent_encode(text, out);
  return out;
}

// The objects on the path are made where they are missing.
void write_with(const json::Value& object, std::string_view path, std::string_view value, TextWriter& out) {
  const std::size_t dot = object.find(path) != nullptr ? std::string_view::npos : path.find('.');
  const std::string_view name = path.substr(0, dot);
  out.put('{');
  for (auto key = object.begin(); object.is_object() && key != object.end(); ++key) {
    if ((*key).text() != name) {
      out.put(json_quoted((*key).text()) + ':');
      json::write((*key).member(), out);
      out.put(',');
    }
  }
  out.put(json_quoted(name) + ':');
  dot == std::string_view::npos ? out.put(value) : write_with(object[name], path.substr(dot + 1), value, out);
  out.put('}');
}

[[noreturn]] void refuse(const std::string& problem) { throw StreamError(FailureKind::kReply, problem); }

}  // namespace

Pages::Pages(const CodecContext& context, const Links& links, const MorePages& signs)
    : context_(context),
      options_(context.options),
      links_(links),
      signs_(signs),
      encoded_param_(encoded(options_.page_param)),
      is_offset_(has_name(options_.page_param, {"offset", "skip", "startat", "from"}) ||
                 has_doubtful_start(options_.page_param)) {
  if (!options_.next_page.empty()) {
    next_.emplace(options_.next_page);
  }
}

void Pages::begin(Request& request) const {
  if (next_) {
    return;
  }
  std::string target;
  request.target.append_to(target, context_.targets.front());
  if (value_in(request, target)) {
    return;
  }
  if (has_doubtful_start(options_.page_param)) {
    throw StreamError(
        FailureKind::kConfiguration,
        formatted("pageParam '{}' may count from 0 or from 1. Give its first value in the URL, or in params.",
                  options_.page_param));
  }
  const std::string first = is_offset_ ? "0" : "1";
  if (!is_in_query(request, target)) {
    set_in_body(first, first, request);
  } else if (request.target.whole.empty()) {
    request.target.query = encoded_param_ + '=' + first;
  } else {
    request.target.whole += (has_part(target, "?") ? '&' : '?') + encoded_param_ + '=' + first;
  }
}

std::optional<std::string> Pages::read(const Reply& reply, RowSink& sink) const {
  const std::size_t pages = count_of(Step::kPage, sink.kept());
  if (std::ranges::count(options_.null_on, reply.status) != 0) {
    const std::span<const std::string> steps = before_redirects(sink.kept());
    if (pages > 0 && !reply.ok() && (next_ || !is_step(steps.back(), Step::kPage) || has_promised_more(steps.back()))) {
      refuse("that is for a later page, so the list would be only a part. Ask for the row again.");
    }
    return pages > 0 ? joined(sink.kept(), {}) : "null";
  }
  require_answer(reply);
  JsonReply parsed(reply);
  const json::Value& list = parsed.opened(follow(parsed.opened(parsed.root()), options_.reply_path, parsed, context_));
  if (!list.is_array() && !list.is_null()) {
    require_no_failure(list, context_);
    refuse("a page is no list. Set replyPath to where the reply has its list.");
  }
  TextWriter out;
  for (const json::Value& item : list) {
    json::write(item, out);
    out.put(',');
  }
  const std::string items = out.take();
  std::optional<Next> next =
      next_ ? named(reply, parsed, items.empty(), sink) : counted(reply, parsed, items, list.size(), sink);
  if (!next) {
    return pages == 0 && list.is_null() ? "null" : joined(sink.kept(), items);
  }
  // Counted pages may be known to end only by an empty one, which is not among them.
  if (pages + (next_ ? 1 : 0) >= options_.max_pages) {
    refuse(formatted("its list has more than maxPages ({}). Raise that, or ask for larger pages.", options_.max_pages));
  }
  sink.follow_up({std::move(next->request), {}, kept_page(next->mark, items)});
  return std::nullopt;
}

std::optional<Pages::Next> Pages::counted(const Reply& reply, JsonReply& parsed, const std::string& items,
                                          std::size_t count, const RowSink& sink) const {
  const bool is_more_shown = !signs_.sign_in(reply, parsed).empty();
  if (!is_more_shown && (items.empty() || signs_.is_last(parsed))) {
    return std::nullopt;
  }
  const std::size_t mark = mark_for(items, is_more_shown);
  const std::span<const std::string> steps = before_redirects(sink.kept());
  if (!steps.empty() && has_mark(steps.back(), mark)) {
    refuse("a page is the same as the one before. Check that pageParam is the name that the service reads.");
  }
  const std::string written = value_in(*sink.asked().request, target_of(sink.asked())).value_or("1");
  const std::optional<std::uint32_t> page = parse_as<std::uint32_t>(written);
  if (!page) {
    refuse("the request's pageParam is no number of a page. For a cursor, set nextPage too.");
  }
  const std::string number = std::to_string(std::uint64_t{*page} + (is_offset_ ? count : 1));
  return Next{with_value(number, number, sink.asked()), mark};
}

std::optional<Pages::Next> Pages::named(const Reply& reply, JsonReply& parsed, bool is_empty,
                                        const RowSink& sink) const {
  const ReplyPlace::Found found = next_->find(reply, parsed.opened(parsed.root()));
  if (found.says_last) {
    return std::nullopt;
  }
  // Some services end with a cursor of 0 or -1, but an item's id may be any number.
  if (found.text.empty() || (!found.says_more && !found.is_in_item && (found.text == "0" || found.text == "-1"))) {
    if (found.says_more) {
      refuse(formatted("it says that more pages follow, and names none at '{}'. Check nextPage.", options_.next_page));
    }
    // With a mistake in nextPage, each first page would pass for the last.
    if (!found.is_there) {
      signs_.require_none(reply, parsed);
      // A later page may only echo the cursor that it was asked for.
      const bool is_telling = !found.is_in_item && count_of(Step::kPage, sink.kept()) == 0;
      const std::string other = is_telling ? next_->lookalike_in(parsed.opened(parsed.root())) : "";
      if (!other.empty()) {
        refuse(formatted("it has nothing at '{}', but a value at {:?}. Check nextPage.", options_.next_page, other));
      }
    }
    return std::nullopt;
  }
  const std::size_t mark = mark_for(found.text);
  if (std::ranges::any_of(sink.kept(), [&](const std::string& kept) { return has_mark(kept, mark); })) {
    // Some services mark the end by giving the same cursor back.
    if (is_empty && !found.says_more && has_mark(before_redirects(sink.kept()).back(), mark)) {
      return std::nullopt;
    }
    refuse("its pages go in a circle. Check nextPage and pageParam.");
  }
  if (!options_.page_param.empty()) {
    return Next{with_value(found.text, found.json, sink.asked()), mark};
  }
  if (!found.text.starts_with('/') && !has_part(found.text, "?") && !has_part(found.text, "://")) {
    refuse(
        formatted("it has a cursor at '{}', and no URL. Set pageParam to the name that takes it.", options_.next_page));
  }
  return Next{links_.get(found.text, sink.asked(), "its next page's URL"), mark};
}

bool Pages::is_in_query(const Request& request, std::string_view target) const {
  const bool has_members = options_.body == wire::Body::Json || options_.body == wire::Body::Form;
  return request.text.empty() || !has_members || member_of(query_of(target), encoded_param_);
}

std::optional<std::string> Pages::value_in(const Request& request, std::string_view target) const {
  if (const bool in_query = is_in_query(request, target); in_query || options_.body == wire::Body::Form) {
    return std::optional<std::string>(member_of(in_query ? query_of(target) : request.text, encoded_param_));
  }
  const json::Document body(request.text);
  const std::string text = ReplyPlace(options_.page_param).find({}, body.root()).text;
  return text.empty() ? std::nullopt : std::optional(text);
}

void Pages::set_in_body(std::string_view text, std::string_view json, Request& request) const {
  if (options_.body == wire::Body::Form) {
    request.text = with_member(request.text, encoded_param_, encoded(text));
    return;
  }
  TextWriter out;
  write_with(json::Document(request.text).root(), options_.page_param, json, out);
  request.text = out.take();
}

Request Pages::with_value(std::string_view text, std::string_view json, const Asked& asked) const {
  Request request = copy_of(asked);
  if (std::string& target = request.target.whole; is_in_query(request, target)) {
    target = target.substr(0, target.find('?')) + '?' + with_member(query_of(target), encoded_param_, encoded(text));
  } else {
    set_in_body(text, json, request);
  }
  return request;
}

}  // namespace sluice
