#pragma once

// Asio is slow to compile, so only network.cpp includes this and the headers built on it.

#include <atomic>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <cstddef>

#include "clock.hpp"
#include "handler_memory.hpp"

namespace sluice {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Tcp = asio::ip::tcp;

// The concrete executor spares every operation the type-erased one's indirection.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<Tcp, Executor>;
using Resolver = asio::ip::basic_resolver<Tcp, Executor>;
using Timer = asio::basic_waitable_timer<TimePoint::clock, asio::wait_traits<TimePoint::clock>, Executor>;

struct ConnectionGauges {
  std::atomic<std::size_t> open = 0;
  std::atomic<std::size_t> busy = 0;
};

}  // namespace sluice
