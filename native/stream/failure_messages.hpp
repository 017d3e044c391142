#pragma once

#include <string>
#include <string_view>

#include "call.hpp"
#include "credentials.hpp"
#include "wire.hpp"

namespace sluice {

// Words a stream's failures. All of a server's text that a user sees passes through here.
class FailureMessages {
 public:
  // Both must outlive it.
  explicit FailureMessages(const wire::StreamConfigT& config, const Credentials* credentials = nullptr,
                           FormatAdvice host = {})
      : config_(config), credentials_(credentials), host_(host) {}

  // Why a call has ended its stream: the last cause, the attempts, and the option that set the limit.
  [[nodiscard]] Failure of_failed(const Call& call) const;

  // The error of each of its rows.
  [[nodiscard]] Failure of_blamed(const Call& call) const;

  // `call` stands for the refusals of a model that has scored nothing.
  [[nodiscard]] Failure all_rejected(const Call& call) const;

  // `reply` is the one that was being read, if any.
  [[nodiscard]] Failure of_error(const StreamError& error, const Call* reply) const;

  // What to check when a model refuses every row. It completes a sentence that begins with "Check".
  [[nodiscard]] std::string advice_on_format() const;

  [[nodiscard]] std::string without_secrets(std::string text) const;
  // A reply as it came, but without secrets or its middle if it is long. One that is no text is described.
  [[nodiscard]] std::string excerpt(std::string_view body) const;

 private:
  [[nodiscard]] std::string advice(const Cause& cause) const;
  [[nodiscard]] std::string name_of_host(const std::string& origin) const;
  [[nodiscard]] std::string what_happened(const Cause& cause) const;
  [[nodiscard]] std::string shortened(std::string text) const;
  // Empty, or a sentence that quotes the text.
  [[nodiscard]] std::string quote(std::string text) const;

  const wire::StreamConfigT& config_;
  const Credentials* credentials_;
  FormatAdvice host_;
};

}  // namespace sluice
