#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>
#include <vector>

#include "failure.hpp"
#include "tls.hpp"

namespace sluice {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

// AES-128-GCM comes first as the quickest.
constexpr const char* kTls13Suites = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
constexpr const char* kTls12Suites = "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20:HIGH:!aNULL:!PSK:!SRP";
constexpr std::array<unsigned char, 9> kProtocols{8, 'h', 't', 't', 'p', '/', '1', '.', '1'};

[[noreturn]] void refuse(const std::string& problem) {
  ERR_clear_error();
  throw StreamError(FailureKind::kConfiguration, problem);
}

std::string last_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason != nullptr ? reason : "no reason given";
}

Bio reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Given a password, even an empty one, OpenSSL never asks the terminal.
void* password_of(const std::string& text) { return const_cast<char*>(text.c_str()); }

std::vector<Certificate> read_certificates(const std::string& pem) {
  const Bio reader = reader_of(pem);
  const std::string no_password;
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, password_of(no_password))) {
    certificates.emplace_back(next, X509_free);
  }
  ERR_clear_error();
  return certificates;
}

void trust(SSL_CTX* context, const std::string& pem) {
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  for (const Certificate& certificate : read_certificates(pem)) {
    X509_STORE_add_cert(store, certificate.get());
  }
  // As in the JVM, whatever is in the store is an anchor, be it a root or not.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
}

void identify(SSL_CTX* context, const wire::TlsT& config) {
  const std::vector<Certificate> chain = read_certificates(config.certificate);
  if (chain.empty()) {
    refuse("certFile holds no PEM certificate. Convert a keystore with: openssl pkcs12 -in FILE -out client.pem");
  }
  for (const Certificate& link : chain) {
    const long result = link == chain.front() ? SSL_CTX_use_certificate(context, link.get())
                                              : SSL_CTX_add1_chain_cert(context, link.get());
    if (result != 1) {
      refuse("The certificate in certFile cannot be used: " + last_reason() + ".");
    }
  }
  const Bio reader = reader_of(config.private_key);
  const Key key(PEM_read_bio_PrivateKey(reader.get(), nullptr, nullptr, password_of(config.key_password)),
                EVP_PKEY_free);
  if (!key) {
    refuse(config.private_key.find("ENCRYPTED") != std::string::npos
               ? "The client's key is encrypted, and keyPassword is missing or wrong."
               : "No PEM private key was found for certFile. Name the file that holds it with keyFile.");
  }
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    refuse("The key in keyFile does not belong to the first certificate in certFile.");
  }
}

}  // namespace

TlsContext::TlsContext(const wire::TlsT& config) {
  // The default configuration lies at a path of the build machine, and an exit handler would race the I/O thread.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  context_.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = context_.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, kTls13Suites) != 1 || SSL_CTX_set_cipher_list(context, kTls12Suites) != 1 ||
      SSL_CTX_set_alpn_protos(context, kProtocols.data(), kProtocols.size()) != 0) {
    refuse("TLS could not be set up: " + last_reason() + ".");
  }
  // A record is then read in one step, and not its header first.
  SSL_CTX_set_read_ahead(context, 1);
  // Connections last long, and each new one checks the certificate afresh.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  trust(context, config.trusted);
  if (!config.certificate.empty()) {
    identify(context, config);
  }
  // This thread may go on to drive connections, which would take a leftover error for their own.
  ERR_clear_error();
}

}  // namespace sluice
