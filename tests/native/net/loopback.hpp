#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace sluice {

// A new self-signed certificate for "localhost".
struct Identity {
  Identity() {
    X509_NAME* name = X509_get_subject_name(certificate.get());
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("localhost"), -1, -1,
                               0);
    X509_set_issuer_name(certificate.get(), name);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), EVP_sha256());
  }

  [[nodiscard]] std::string pem() const {
    const std::shared_ptr<BIO> text(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_X509(text.get(), certificate.get());
    char* start = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(text.get(), &start));
    return {start, size};
  }

  std::shared_ptr<EVP_PKEY> key{EVP_EC_gen("P-256"), EVP_PKEY_free};
  std::shared_ptr<X509> certificate{X509_new(), X509_free};
};

// The server's end of one connection. Every call blocks.
class Peer {
 public:
  explicit Peer(int socket) : socket_(socket) {}
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { close(socket_); }

  // Gives the name that the client asked for, or nothing if the handshake failed.
  std::string secure(const Identity& identity) {
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX_use_certificate(context.get(), identity.certificate.get());
    SSL_CTX_use_PrivateKey(context.get(), identity.key.get());
    ssl_.reset(SSL_new(context.get()), SSL_free);
    SSL_set_fd(ssl_.get(), socket_);
    const char* name =
        SSL_accept(ssl_.get()) == 1 ? SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name) : nullptr;
    return name != nullptr ? name : "";
  }

  // Fewer bytes if the client closes first.
  std::string read(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t done = 0; done < size;) {
      const long step = ssl_ ? SSL_read(ssl_.get(), &bytes[done], static_cast<int>(size - done))
                             : recv(socket_, &bytes[done], size - done, 0);
      if (step <= 0) {
        return bytes.substr(0, done);
      }
      done += static_cast<std::size_t>(step);
    }
    return bytes;
  }

  std::string read_head() {
    std::string head;
    for (std::string next; !head.ends_with("\r\n\r\n") && !(next = read(1)).empty();) {
      head += next;
    }
    return head;
  }

  void write(std::string_view bytes) {
    (void)(ssl_ ? SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()))
                : send(socket_, bytes.data(), bytes.size(), 0));
  }

  void reply(unsigned status, const std::string& body) {
    write("HTTP/1.1 " + std::to_string(status) + " -\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
          body);
  }

  // An option of the other end's socket, which is in this process too.
  [[nodiscard]] int client_option(int level, int name) const {
    sockaddr_in client{};
    socklen_t size = sizeof client;
    getpeername(socket_, reinterpret_cast<sockaddr*>(&client), &size);
    int value = -1;
    for (int file = 0; file < 1024 && value < 0; ++file) {
      sockaddr_in own{};
      size = sizeof own;
      if (getsockname(file, reinterpret_cast<sockaddr*>(&own), &size) == 0 && own.sin_port == client.sin_port) {
        size = sizeof value;
        getsockopt(file, level, name, &value, &size);
      }
    }
    return value;
  }

  void stop_writing() const { shutdown(socket_, SHUT_WR); }

  // What was written goes out first.
  void reset() {
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const linger at_once{1, 0};
    setsockopt(socket_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(std::exchange(socket_, -1));
  }

  void await_close() {
    for (std::array<char, 4096> ignored{}; recv(socket_, ignored.data(), ignored.size(), 0) > 0;) {
    }
  }

 private:
  int socket_;
  std::shared_ptr<SSL> ssl_;
};

// Runs one script for each connection, in turn.
class LoopbackServer {
 public:
  using Script = std::function<void(Peer&)>;

  explicit LoopbackServer(std::vector<Script> scripts) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    (void)bind(listener_, reinterpret_cast<sockaddr*>(&address), size);
    listen(listener_, 8);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
    thread_ = std::thread([this, all = std::move(scripts)] {
      for (const Script& script : all) {
        Peer peer(accept(listener_, nullptr, nullptr));
        script(peer);
      }
    });
  }

  ~LoopbackServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  std::uint16_t port = 0;

 private:
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::thread thread_;
};

}  // namespace sluice
