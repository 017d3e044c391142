// The socket's part of the floor: one thread that sends the same `raw` request again and again, and counts the replies'
// bytes. Usage: bare_client PORT CONNECTIONS BATCH_SIZE REQUESTS. It prints its CPU seconds.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <format>
#include <iostream>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace {

template <typename T>
T checked(T result) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return result;
}

struct Connection {
  int socket = -1;
  std::size_t awaited = 0;
};

int connect_to(std::uint16_t port) {
  const int socket = checked(::socket(AF_INET, SOCK_STREAM, 0));
  const int on = 1;
  checked(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  const sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(connect(socket, reinterpret_cast<const sockaddr*>(&peer), sizeof peer));
  return socket;
}

void run(std::uint16_t port, std::size_t concurrency, std::size_t batch_size, std::size_t requests) {
  const std::string body(400 * batch_size, 'x');
  const std::string request = std::format(
      "PUT /score HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nContent-Type: application/octet-stream\r\nContent-Length: "
      "{}\r\n\r\n{}",
      port, body.size(), body);
  std::string reply = std::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", 4 * batch_size);
  reply.resize(reply.size() + (4 * batch_size));

  std::size_t sent = 0;
  const auto send_next = [&](Connection& connection) {
    if (sent < requests) {
      ++sent;
      checked(send(connection.socket, request.data(), request.size(), 0));
      connection.awaited = reply.size();
    }
  };
  const int poll = checked(epoll_create1(0));
  std::vector<Connection> connections(concurrency);
  for (Connection& connection : connections) {
    connection.socket = connect_to(port);
    epoll_event event{.events = EPOLLIN, .data = {.ptr = &connection}};
    checked(epoll_ctl(poll, EPOLL_CTL_ADD, connection.socket, &event));
    send_next(connection);
  }
  std::array<epoll_event, 64> events{};
  for (std::size_t answered = 0; answered < requests;) {
    for (const epoll_event& event :
         std::span(events).first(checked(epoll_wait(poll, events.data(), events.size(), -1)))) {
      Connection& connection = *static_cast<Connection*>(event.data.ptr);
      const auto bytes = checked(recv(connection.socket, reply.data(), connection.awaited, 0));
      if (bytes == 0) {
        throw std::runtime_error("The server closed a connection.");
      }
      connection.awaited -= bytes;
      if (connection.awaited == 0) {
        ++answered;
        send_next(connection);
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto number = [&](std::size_t i) { return std::stoul(arguments.at(i)); };
  run(static_cast<std::uint16_t>(number(0)), number(1), number(2), number(3));
  std::cout << static_cast<double>(std::clock()) / CLOCKS_PER_SEC << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
