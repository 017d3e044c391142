#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "clock.hpp"
#include "wire.hpp"

namespace sluice {

// A stream's own headers. The I/O thread sends them and reports refusals; a JVM thread, which may block on a file or a
// token server, renews them.
class Credentials {
 public:
  // Grows whenever the headers change.
  using Version = std::uint64_t;

  explicit Credentials(wire::CredentialsT first);

  [[nodiscard]] bool is_renewable() const { return is_renewable_; }
  // Whether a header may have the name of one that the engine writes. Renewals change no names.
  [[nodiscard]] bool may_override() const { return may_override_; }
  // The same for all streams whose headers come from the same places.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  Version append_to(std::string& head) const;
  [[nodiscard]] Version version() const;

  // Calls `on_checked`, on any thread, once the headers are newer than `refused` or their source has been read again.
  void report_refusal(Version refused, std::function<void()> on_checked);

  // True if the current headers were refused, and renew() must follow.
  bool await_refusal(Duration longest);
  void renew(wire::CredentialsT next);
  // Ends the waits of await_refusal().
  void close();

  // Why the last renewal failed, or empty.
  [[nodiscard]] std::string problem() const;

  void hide_secrets(std::string& text) const;
  // Hides long pieces of a secret too, as a server leaves that cuts or escapes it. Only for short texts.
  void hide_fragments(std::string& text) const;

 private:
  const bool is_renewable_;
  const bool may_override_;
  const std::string identity_;

  mutable std::mutex mutex_;
  std::condition_variable refused_;
  wire::CredentialsT current_;
  Version version_ = 0;
  bool is_closed_ = false;
  // Refusals that the JVM has yet to hear of, and those that it is looking into.
  std::vector<std::function<void()>> unheard_;
  std::vector<std::function<void()>> heard_;
};

}  // namespace sluice
