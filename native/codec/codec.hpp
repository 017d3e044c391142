#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "adaptations.hpp"
#include "column.hpp"
#include "error_table.hpp"
#include "message.hpp"
#include "row_sink.hpp"
#include "screening.hpp"

namespace sluice {

// What a codec is made from. All of it outlives the codec.
struct CodecContext {
  const wire::ProtocolConfigT& options;
  std::span<const Field> inputs;
  std::span<const Field> outputs;
  // Each URL's path and query.
  std::span<const std::string> targets;
  std::shared_ptr<Adaptations> learned = std::make_shared<Adaptations>();
  std::function<TimePoint()> now = [] { return std::chrono::steady_clock::now(); };

  // Whether every URL has a route of this form, so that its neighbours can be found.
  [[nodiscard]] bool paths_match(std::string_view middle, std::string_view end) const {
    return std::ranges::all_of(targets, [&](std::string_view target) {
      const std::string_view path = target.substr(0, target.find('?'));
      return path.find(middle) != std::string::npos && path.ends_with(end);
    });
  }
};

// What a reply says of its request, where it says so.
struct Usage {
  std::optional<std::uint32_t> input_tokens;
  std::optional<std::uint32_t> output_tokens;
  std::string finish_reason;
  // Parts of the input, and of the output.
  std::uint32_t cached_input_tokens = 0;
  std::uint32_t cache_write_tokens = 0;
  std::uint32_t reasoning_tokens = 0;
  // It was served at a tier that costs less.
  bool is_discounted = false;
  // The probability of the answer's label, among those that are allowed.
  std::optional<double> confidence;
};

// One wire protocol, for one stream. Only that stream's task thread calls it. It reports what ends the stream by
// throwing StreamError, from its constructor too.
class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  Codec(Codec&&) = delete;
  Codec& operator=(Codec&&) = delete;
  virtual ~Codec() = default;

  // A target to GET before any row is read. Asked again after each accept_metadata(), until there is none. The server
  // sees each request once for a model, however many streams ask.
  [[nodiscard]] virtual std::optional<RelativeTarget> metadata_target() const { return std::nullopt; }

  // The reply may have any status that is not worth a retry, such as the 404 of a server without metadata.
  virtual void accept_metadata(const Reply& /*reply*/) {}

  // The most rows that one request may hold.
  [[nodiscard]] virtual std::size_t max_rows() const { return std::numeric_limits<std::size_t>::max(); }

  // How many of the first of these rows one request can hold. At least 1.
  virtual std::size_t rows_that_fit(const Table& /*table*/, Range rows) { return rows.size(); }

  // A text column in which all the rows of a request must be equal. The engine brings a batch's equal ones together.
  [[nodiscard]] virtual std::optional<std::size_t> grouping_column() const { return std::nullopt; }

  // Whether encode() would make a cheaper request if its table held the next row too.
  [[nodiscard]] virtual bool wants_next_row() const { return false; }

  // Whether an empty text or list in this column is as good as none: its row is skipped like a null, or else is bad.
  [[nodiscard]] virtual bool needs_content(std::size_t /*column*/) const { return false; }

  // Whether there is no request to make for a null in this column. Its row then gets a null, whatever onNull says.
  [[nodiscard]] virtual bool needs_value(std::size_t /*column*/) const { return false; }

  // The same for a row whose features are all null.
  [[nodiscard]] virtual bool needs_any_value() const { return false; }

  // Marks the rows that cannot be sent. encode() never sees them.
  virtual void screen(const Table& table, RowFaults& faults) = 0;

  // Sets the method of a request that is otherwise blank, and fills it in. Its buffers may have room already.
  virtual void encode(const Table& table, Range rows, Request& request) = 0;

  // True if the reply only says where the answer is, as a redirect does, and the sink now has that request. It comes
  // before retryWhen has its say, which the reply meets if it `is_pending`. What it throws is all the rows' error.
  virtual bool leads_on(const Reply& /*reply*/, bool /*is_pending*/, RowSink& /*sink*/) { return false; }

  // Settles each of the rows that were `sent`, from a reply that counts as a success, or asks for another request.
  virtual Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) = 0;

  // Comes before decode(), for a request that has a step in using the server's cache of prompts.
  virtual void on_answered(const PromptCacheUse& /*use*/) {}

  // What was billed for a reply at which decode() threw.
  [[nodiscard]] virtual Usage usage_of_unread(const Reply& /*reply*/) const { return {}; }

  // These two are asked once, before the first request.
  [[nodiscard]] virtual StatusRules status_rules() const { return {}; }
  [[nodiscard]] virtual DataTest data_test() const { return {}; }

  // Looks at a rejection before any row is suspected. True if the request was at fault rather than its rows, and
  // encoding them again will now give another one: a lower max_rows(), say, or a plainer format.
  virtual bool adapt(const Request& /*sent*/, std::size_t /*rows*/, const Reply& /*rejection*/) { return false; }

  // The protocol and what is known of the model, in lines for a person.
  [[nodiscard]] virtual std::string describe() const = 0;
};

using CodecFactory = std::unique_ptr<Codec>(const CodecContext& context);

}  // namespace sluice
