#include "credentials.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace sluice {
namespace {

constexpr std::size_t kShortestFragment = 12;

bool names_an_engine_header(const std::string& headers) {
  const std::string lines = '\n' + headers;
  return std::ranges::any_of(std::initializer_list<const char*>{"\nuser-agent:", "\naccept:", "\ncontent-type:"},
                             [&](const char* name) { return lines.find(name) != std::string::npos; });
}

template <typename T>
void move_all(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

// Secrets may overlap, so all are marked before any is replaced.
void replace_marked(std::string& text, const std::vector<bool>& marked) {
  std::string cleared;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!marked[at]) {
      cleared += text[at];
    } else if (at == 0 || !marked[at - 1]) {
      cleared += "***";
    }
  }
  text = std::move(cleared);
}

}  // namespace

Credentials::Credentials(wire::CredentialsT first)
    : is_renewable_(first.renewable),
      may_override_(names_an_engine_header(first.headers)),
      identity_(first.identity),
      current_(std::move(first)) {}

Credentials::Version Credentials::append_to(std::string& head) const {
  const std::scoped_lock lock(mutex_);
  head.append(current_.headers);
  return version_;
}

Credentials::Version Credentials::version() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

void Credentials::report_refusal(Version refused, std::function<void()> on_checked) {
  std::unique_lock lock(mutex_);
  if (refused == version_) {
    unheard_.push_back(std::move(on_checked));
    refused_.notify_one();
  } else {
    lock.unlock();
    on_checked();
  }
}

bool Credentials::await_refusal(Duration longest) {
  std::unique_lock lock(mutex_);
  refused_.wait_for(lock, longest, [&] { return !unheard_.empty() || is_closed_; });
  if (is_closed_) {
    throw std::invalid_argument("the stream is closed");
  }
  move_all(unheard_, heard_);
  return !heard_.empty();
}

void Credentials::renew(wire::CredentialsT next) {
  std::vector<std::function<void()>> checked;
  {
    const std::scoped_lock lock(mutex_);
    move_all(heard_, checked);
    if (next.headers != current_.headers) {
      ++version_;
      move_all(unheard_, checked);
    }
    current_ = std::move(next);
  }
  for (const auto& on_checked : checked) {
    on_checked();
  }
}

void Credentials::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  refused_.notify_all();
}

std::string Credentials::problem() const {
  const std::scoped_lock lock(mutex_);
  return current_.problem;
}

void Credentials::hide_secrets(std::string& text) const {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> secrets = current_.secrets;
  lock.unlock();
  std::vector<bool> marked(text.size());
  for (const std::string& secret : secrets) {
    for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1)) {
      std::fill_n(marked.begin() + static_cast<std::ptrdiff_t>(at), secret.size(), true);
    }
  }
  replace_marked(text, marked);
}

void Credentials::hide_fragments(std::string& text) const {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> secrets = current_.secrets;
  lock.unlock();
  std::vector<bool> marked(text.size());
  for (std::size_t at = 0; at + kShortestFragment <= text.size(); ++at) {
    const std::string_view piece = std::string_view(text).substr(at, kShortestFragment);
    if (std::ranges::any_of(secrets, [&](const auto& secret) { return secret.find(piece) != std::string::npos; })) {
      std::fill_n(marked.begin() + static_cast<std::ptrdiff_t>(at), kShortestFragment, true);
    }
  }
  replace_marked(text, marked);
}

}  // namespace sluice
