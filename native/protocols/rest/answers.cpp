#include "answers.hpp"

#include <algorithm>

#include "reply_checks.hpp"
#include "reply_path.hpp"
#include "rows_in_doubt.hpp"
#include "steps.hpp"

namespace sluice {

CodecFactory make_json_codec;

namespace {

wire::ProtocolConfigT for_reading(wire::ProtocolConfigT options) {
  options.params.clear();
  options.reads_records = true;
  return options;
}

// A list within a page's items may still have pages of its own.
wire::ProtocolConfigT for_joined_pages(wire::ProtocolConfigT options) {
  options.reply_path.clear();
  options.next_page.clear();
  options.match_on.clear();
  return options;
}

wire::ProtocolConfigT for_signs(const wire::ProtocolConfigT& options) {
  wire::ProtocolConfigT own;
  own.reply_path = options.reply_path;
  own.next_page = options.next_page == "none" ? "none" : "";
  return own;
}

}  // namespace

Answers::Answers(const CodecContext& context, const TextRows& values, const Links& links,
                 std::optional<std::size_t> id_column, bool lists_in_url)
    : options_(for_reading(context.options)),
      context_{options_, context.inputs, context.outputs, context.targets, context.learned},
      joined_options_(for_joined_pages(options_)),
      sign_options_(for_signs(options_)),
      signs_({sign_options_, context.inputs, {&any_list_, 1}, context.targets}) {
  if (id_column) {
    lookups_.emplace(context_, values, *id_column, lists_in_url);
    options_.match_on.clear();
  }
  if (Pages::are_wanted(options_)) {
    pages_.emplace(context_, links, signs_);
    joined_reader_ = make_json_codec(with(joined_options_));
  }
  reader_ = make_json_codec(context_);
}

CodecContext Answers::with(const wire::ProtocolConfigT& options) const {
  return {options, context_.inputs, context_.outputs, context_.targets};
}

void Answers::begin(Request& request) const {
  if (pages_) {
    pages_->begin(request);
  }
}

void Answers::read(const Reply& reply, const Table& table, Range sent, RowSink& sink) {
  const bool is_null = std::ranges::count(options_.null_on, reply.status) != 0;
  const bool is_first_page = count_of(Step::kPage, sink.kept()) == 0;
  if (is_null && is_first_page && !reply.ok() && count_of(Step::kPoll, sink.kept()) > 0) {
    throw StreamError(FailureKind::kReply, "that is for the row's job, which it had accepted. Check poll.");
  }
  if (is_null && is_first_page && !reply.ok() && sent.size() > 1) {
    throw RowsInDoubt("that may be for any of its ids. Set batchSize=1.", RowsInDoubt::Later::kAnySize);
  }
  if (is_null && is_first_page) {
    for (std::size_t row = 0; row < sent.size(); ++row) {
      sink.leave_null();
    }
  } else if (!pages_) {
    lookups_ ? read_lookup(*lookups_, reply, table, sent, sink) : void(reader_->decode(reply, table, sent, sink));
  } else if (std::optional<std::string> list = pages_->read(reply, sink)) {
    const Reply whole{.status = 200, .body = std::move(*list)};
    lookups_ ? lookups_->write(lookups_->place(JsonReply(whole).root(), table, sent), sink)
             : void(joined_reader_->decode(whole, table, sent, sink));
  }
}

void Answers::read_lookup(Lookups& lookups, const Reply& reply, const Table& table, Range sent, RowSink& sink) {
  require_answer(reply);
  JsonReply parsed(reply);
  const json::Value& results =
      parsed.opened(follow(parsed.opened(parsed.root()), options_.reply_path, parsed, context_));
  std::vector<const json::Value*> placed = lookups.place(results, table, sent);
  if (std::ranges::count(placed, nullptr) > 0) {
    // An id that is left out may have failed, or be on a later page.
    require_no_failure(parsed.root(), context_);
    try {
      signs_.require_none(reply, parsed);
    } catch (const StreamError& sign) {
      throw RowsInDoubt(sign.what(), RowsInDoubt::Later::kSmaller);
    }
  }
  // Any other method may change data, and so is not repeated just to find out.
  if (options_.method == "GET" && sink.asked().may_be_halved) {
    lookups.require_whole(results, placed, table, sent);
  }
  lookups.write(std::move(placed), sink);
}

}  // namespace sluice
