#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "tls.hpp"

namespace sluice {
namespace {

constexpr std::size_t kInputBytes = std::size_t{64} * 1024;
constexpr std::size_t kOutputBytes = std::size_t{136} * 1024;
// For a record's header, padding and tag, and for what OpenSSL says of its own accord.
constexpr std::size_t kSpareBytes = 2048;
constexpr char kAlertRecord = 21;
constexpr char kHandshakeRecord = 22;

struct Queue {
  explicit Queue(std::size_t size) : capacity(size), bytes(std::make_unique_for_overwrite<char[]>(size)) {}

  std::size_t start = 0;
  std::size_t end = 0;
  std::size_t capacity;
  std::unique_ptr<char[]> bytes;

  [[nodiscard]] std::size_t size() const { return end - start; }
  [[nodiscard]] std::size_t room() const { return capacity - end; }

  void consume(std::size_t count) {
    start += count;
    if (start == end) {
      start = end = 0;
    }
  }
};

// What OpenSSL takes for its socket.
struct Buffers {
  Queue input{kInputBytes};
  Queue output{kOutputBytes};
};

int read_input(BIO* bio, char* to, std::size_t most, std::size_t* count) {
  auto& input = static_cast<Buffers*>(BIO_get_data(bio))->input;
  BIO_clear_retry_flags(bio);
  *count = std::min(most, input.size());
  if (*count == 0) {
    BIO_set_retry_read(bio);
    return 0;
  }
  std::memcpy(to, input.bytes.get() + input.start, *count);
  input.consume(*count);
  return 1;
}

int write_output(BIO* bio, const char* from, std::size_t size, std::size_t* count) {
  auto& output = static_cast<Buffers*>(BIO_get_data(bio))->output;
  *count = size <= output.room() ? size : 0;
  std::memcpy(output.bytes.get() + output.end, from, *count);
  output.end += *count;
  return *count == size ? 1 : 0;
}

const BIO_METHOD* buffers_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers");
    if (made == nullptr) {
      throw std::bad_alloc();
    }
    BIO_meth_set_read_ex(made, read_input);
    BIO_meth_set_write_ex(made, write_output);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

std::string fault_of_certificate(long verdict, const std::string& host) {
  switch (verdict) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "has expired. Renew it, or check this machine's clock";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "is not valid yet. Check this machine's clock";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "is for another host than " + host + ". Put a name that it lists in the URL";
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return "comes from an unknown authority. Name the authority's certificate with caFile, and check that the server "
             "sends its whole chain";
    default:
      return std::string("failed verification: ") + X509_verify_cert_error_string(verdict);
  }
}

TlsSession::Problem problem_of(unsigned long error) {
  const char* text = ERR_reason_error_string(error);
  const std::string reason = std::string(" (") + (text != nullptr ? text : "no reason given") + ")";
  switch (ERR_GET_REASON(error)) {
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
      return {"requires a client certificate. Set certFile and keyFile", true};
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV1_ALERT_ACCESS_DENIED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return {"did not accept the client certificate" + reason + ". Check certFile and keyFile", true};
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
      return {"refused the TLS handshake. It may require a client certificate (certFile), or share no cipher", true};
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_R_UNSUPPORTED_PROTOCOL:
      return {"speaks neither TLS 1.2 nor TLS 1.3. Enable one of them on the server", true};
    case SSL_R_TLSV1_UNRECOGNIZED_NAME:
      return {"has no certificate for the URL's host. Check the name", true};
    default:
      return {"had a TLS error" + reason, false};
  }
}

}  // namespace

struct TlsSession::Parts {
  Buffers buffers;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl{nullptr, SSL_free};
  std::string host;
  bool has_input = false;
  bool is_tls = true;
  Problem problem;

  // Leaves this thread's error queue empty, as OpenSSL needs it before the next step of any session.
  State state_after(int result) {
    const int error = SSL_get_error(ssl.get(), result);
    if (error == SSL_ERROR_WANT_READ) {
      return State::kNeedsInput;
    }
    if (error == SSL_ERROR_ZERO_RETURN) {
      return State::kClosed;
    }
    if (const long verdict = SSL_get_verify_result(ssl.get()); verdict != X509_V_OK) {
      problem = {"has a certificate that " + fault_of_certificate(verdict, host), true};
    } else if (!is_tls) {
      problem = {"does not speak TLS on that port. If it serves plain HTTP, write http:// in the URL", true};
    } else if (problem.message.empty()) {
      problem = problem_of(ERR_peek_error());
    }
    ERR_clear_error();
    return State::kFailed;
  }
};

TlsSession::TlsSession(const TlsContext& context, const std::string& host) : parts_(std::make_unique<Parts>()) {
  // Neither certificates nor SNI have the dot that ends an absolute name.
  parts_->host = host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
  parts_->ssl.reset(SSL_new(context.context_.get()));
  SSL* ssl = parts_->ssl.get();
  BIO* bio = ssl != nullptr ? BIO_new(buffers_method()) : nullptr;
  if (bio == nullptr) {
    throw std::bad_alloc();
  }
  BIO_set_data(bio, &parts_->buffers);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl, bio, bio);
  SSL_set_connect_state(ssl);
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  X509_VERIFY_PARAM* checks = SSL_get0_param(ssl);
  const char* name = parts_->host.c_str();
  // An empty name would switch the check off.
  const bool is_checked = !parts_->host.empty() &&
                          (X509_VERIFY_PARAM_set1_ip_asc(checks, name) == 1 ||
                           (X509_VERIFY_PARAM_set1_host(checks, name, 0) == 1 && SSL_set_tlsext_host_name(ssl, name)));
  if (!is_checked) {
    parts_->problem = {"has a host name that no certificate can be for", true};
  }
  ERR_clear_error();
}

TlsSession::~TlsSession() = default;

std::span<char> TlsSession::space() {
  const Queue& input = parts_->buffers.input;
  return {input.bytes.get() + input.end, input.room()};
}

void TlsSession::received(std::size_t bytes) {
  auto& input = parts_->buffers.input;
  if (bytes > 0 && !std::exchange(parts_->has_input, true)) {
    parts_->is_tls = input.bytes[0] == kHandshakeRecord || input.bytes[0] == kAlertRecord;
  }
  input.end += bytes;
}

std::span<const char> TlsSession::output() const {
  const auto& output = parts_->buffers.output;
  return {output.bytes.get() + output.start, output.size()};
}

void TlsSession::sent(std::size_t bytes) { parts_->buffers.output.consume(bytes); }

TlsSession::State TlsSession::handshake() {
  if (!parts_->problem.message.empty()) {
    return State::kFailed;
  }
  const int result = SSL_do_handshake(parts_->ssl.get());
  return result == 1 ? State::kReady : parts_->state_after(result);
}

std::size_t TlsSession::encrypt(std::span<const char> plain) {
  std::size_t taken = 0;
  while (taken < plain.size() && parts_->buffers.output.room() >= kRecordBytes + kSpareBytes) {
    std::size_t bytes = 0;
    if (SSL_write_ex(parts_->ssl.get(), &plain[taken], std::min(plain.size() - taken, kRecordBytes), &bytes) != 1) {
      // A renegotiation goes on, or a failure is reported, with the next read.
      parts_->state_after(0);
      break;
    }
    taken += bytes;
  }
  return taken;
}

TlsSession::State TlsSession::decrypt(std::span<char> plain, std::size_t& bytes) {
  SSL* ssl = parts_->ssl.get();
  if (parts_->buffers.input.size() == 0 && SSL_has_pending(ssl) == 0) {
    return State::kNeedsInput;
  }
  return SSL_read_ex(ssl, plain.data(), plain.size(), &bytes) == 1 ? State::kReady : parts_->state_after(0);
}

void TlsSession::send_close_notify() {
  if (parts_->problem.message.empty() && SSL_is_init_finished(parts_->ssl.get()) == 1) {
    SSL_shutdown(parts_->ssl.get());
    ERR_clear_error();
  }
}

const TlsSession::Problem& TlsSession::problem() const { return parts_->problem; }

}  // namespace sluice
