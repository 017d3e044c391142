// A model server for benchmarks: one thread, loopback only, and no more HTTP than the clients here speak.
// It prints its port. `GET /stats` gives its totals, and `POST /settings?...` changes it while it runs.

#include <algorithm>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <charconv>
#include <iostream>
#include <ranges>
#include <span>

#include "formats.hpp"
#include "model.hpp"

namespace load {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
using Task = asio::awaitable<void, Executor>;

std::size_t content_length(std::string_view head) {
  constexpr std::string_view kName = "\ncontent-length: ";
  const auto name = std::ranges::search(head, kName, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c | 0x20 : c; });
  std::size_t length = 0;
  std::from_chars(name.end(), head.end(), length);
  return length;
}

void start_reply(std::string& reply, std::string_view status, std::size_t length, std::string_view headers = {}) {
  reply.assign("HTTP/1.1 ").append(status).append("\r\nContent-Length: ").append(std::to_string(length));
  reply.append("\r\n").append(headers).append("\r\n");
}

void text_reply(std::string& reply, std::string_view status, std::string_view text) {
  start_reply(reply, status, text.size());
  reply.append(text);
}

void control(Model& model, std::string_view head, std::string& reply) {
  constexpr std::string_view kSettings = "POST /settings?";
  try {
    if (head.starts_with("GET /v2")) {
      text_reply(reply, "404 Not Found", "No metadata.");
      return;
    }
    if (head.starts_with(kSettings)) {
      head.remove_prefix(kSettings.size());
      Settings changed = model.settings;
      for (const auto assignment : std::views::split(head.substr(0, head.find(' ')), '&')) {
        changed.set({assignment.begin(), assignment.end()});
      }
      model.settings = changed;
    }
    text_reply(reply, "200 OK", model.stats());
  } catch (const std::invalid_argument& error) {
    text_reply(reply, "400 Bad Request", error.what());
  }
}

// Gives an empty reply for the faults that say nothing.
void answer(Outcome outcome, const Scored& scored, std::size_t padding, std::string& reply) {
  reply.clear();
  if (outcome == Outcome::kScores || outcome == Outcome::kTruncate) {
    start_reply(reply, "200 OK", scored.body.size() + padding, scored.headers);
    reply.append(scored.body);
    reply.resize(reply.size() - (outcome == Outcome::kTruncate ? 1 : 0));
  } else if (outcome == Outcome::kBadRequest) {
    text_reply(reply, "400 Bad Request", "The body is not whole rows.");
  } else if (outcome == Outcome::kTooMany) {
    text_reply(reply, "429 Too Many Requests", "Too many requests in flight.");
  } else if (outcome == Outcome::kUnavailable) {
    text_reply(reply, "503 Service Unavailable", "An injected fault.");
  }
}

// Ends by throwing when the client goes. Clients never pipeline, so a read holds no part of the next request.
template <typename Stream>
Task converse(Stream stream, Model* model) {
  if constexpr (!std::is_same_v<Stream, Socket>) {
    co_await stream.async_handshake(asio::ssl::stream_base::server);
  }
  Timer timer(stream.get_executor());
  std::string buffer(std::size_t{1} << 16U, '\0');
  std::string reply;
  Scored scored;
  for (Outcome outcome = Outcome::kScores; outcome != Outcome::kHangUp && outcome != Outcome::kTruncate;) {
    std::size_t filled = 0;
    std::size_t head_size = std::string_view::npos;
    while (head_size == std::string_view::npos) {
      if (filled == buffer.size()) {
        co_return;
      }
      filled += co_await stream.async_read_some(asio::buffer(buffer) + filled);
      head_size = std::string_view(buffer.data(), filled).find("\r\n\r\n");
    }
    head_size += 4;
    const std::size_t size = head_size + content_length({buffer.data(), head_size});
    buffer.resize(std::max(buffer.size(), size));
    while (filled < size) {
      filled += co_await stream.async_read_some(asio::buffer(buffer) + filled);
    }
    const std::string_view body(buffer.data() + head_size, size - head_size);
    std::size_t padding = 0;
    if (score(buffer, body, model->settings.width, scored)) {
      outcome = model->admit(scored.rows);
      padding = outcome == Outcome::kScores ? model->settings.padding : 0;
      answer(outcome, scored, padding, reply);
      if (outcome == Outcome::kScores) {
        if (model->takes_time()) {
          timer.expires_at(model->ready_at(scored.rows, Clock::now()));
          co_await timer.async_wait();
        }
        model->finish();
      }
    } else {
      control(*model, {buffer.data(), head_size}, reply);
    }
    co_await asio::async_write(stream, asio::buffer(reply));
    // In small pieces, so that many large replies are under way together.
    static const std::string kBlanks(std::size_t{1} << 16U, ' ');
    while (padding > 0) {
      padding -= co_await asio::async_write(stream, asio::buffer(kBlanks, padding));
    }
  }
}

Task accept(Acceptor acceptor, asio::ssl::context* tls, Model* model) {
  for (;;) {
    Socket socket = co_await acceptor.async_accept();
    socket.set_option(tcp::no_delay(true));
    co_spawn(acceptor.get_executor(),
             tls == nullptr ? converse(std::move(socket), model)
                            : converse(asio::ssl::stream<Socket>(std::move(socket), *tls), model),
             asio::detached);
  }
}

void run(std::span<char*> arguments) {
  Model model;
  for (const char* assignment : arguments) {
    model.settings.set(assignment);
  }
  asio::ssl::context tls(asio::ssl::context::tls_server);
  const bool secure = !model.settings.certificate.empty();
  if (secure) {
    tls.use_certificate_chain_file(model.settings.certificate);
    tls.use_private_key_file(model.settings.key, asio::ssl::context::pem);
  }
  asio::io_context io(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  Acceptor acceptor(io.get_executor(), tcp::endpoint(asio::ip::address_v4::loopback(), model.settings.port));
  std::cout << acceptor.local_endpoint().port() << '\n' << std::flush;
  co_spawn(io.get_executor(), accept(std::move(acceptor), secure ? &tls : nullptr, &model),
           [](const std::exception_ptr& error) { std::rethrow_exception(error); });
  io.run();
}

}  // namespace
}  // namespace load

int main(int argc, char** argv) try {
  load::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
