#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace sluice {

// The names are public: docs/failures.md lists them.
enum class FailureKind : std::uint8_t {
  kConfiguration,
  kInvalid,
  kRejected,
  kStatus,
  kConnection,
  kTimeout,
  kReply,
  kUnknown,
  kErrorRatio,
  kBudget,
  kClosed,
  kInternal,
};

constexpr std::string_view name_of(FailureKind kind) {
  switch (kind) {
    case FailureKind::kConfiguration:
      return "configuration";
    case FailureKind::kInvalid:
      return "invalid";
    case FailureKind::kRejected:
      return "rejected";
    case FailureKind::kStatus:
      return "status";
    case FailureKind::kConnection:
      return "connection";
    case FailureKind::kTimeout:
      return "timeout";
    case FailureKind::kReply:
      return "reply";
    case FailureKind::kUnknown:
      return "unknown";
    case FailureKind::kErrorRatio:
      return "error-ratio";
    case FailureKind::kBudget:
      return "budget";
    case FailureKind::kClosed:
      return "closed";
    case FailureKind::kInternal:
      break;
  }
  return "internal";
}

struct Failure {
  FailureKind kind = FailureKind::kInternal;
  std::string message;
  unsigned status = 0;
  // It went to a row for want of evidence, and may have been the service's.
  bool may_pass = false;
};

// Ends the stream on whose task thread it is thrown. The I/O thread passes failures as values instead.
class StreamError : public std::runtime_error {
 public:
  // `server_text` is whatever the message would quote from a reply. The stream shortens it, clears it of secrets and
  // appends it, unless the user has switched that off.
  StreamError(FailureKind kind, const std::string& message, std::string server_text = {})
      : std::runtime_error(message), kind_(kind), server_text_(std::move(server_text)) {}

  [[nodiscard]] FailureKind kind() const { return kind_; }
  [[nodiscard]] const std::string& server_text() const { return server_text_; }

 private:
  FailureKind kind_;
  std::string server_text_;
};

}  // namespace sluice
