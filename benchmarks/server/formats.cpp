#include "formats.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <format>
#include <iterator>
#include <vector>

namespace load {
namespace {

// A score is the sum of a row's float32 bit patterns and of its strings' bytes, folded to the 24 bits that a float
// holds exactly. Rows.scala and pyspark_client.py do the same.
std::uint32_t folded(std::uint32_t sum) { return (sum ^ (sum >> 24U)) & 0xFFFFFFU; }

void score_floats(std::string_view values, std::size_t width, Scored& out) {
  out.rows = values.size() % (4 * width) == 0 ? values.size() / (4 * width) : 0;
  out.body.resize(4 * out.rows);
  for (std::size_t row = 0; row < out.rows; ++row) {
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < width; ++i) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, values.data() + (4 * ((row * width) + i)), sizeof bits);
      sum += bits;
    }
    const auto score = static_cast<float>(folded(sum));
    std::memcpy(out.body.data() + (4 * row), &score, sizeof score);
  }
}

void score_tensor(std::string_view body, std::size_t width, Scored& out) {
  constexpr std::string_view kEndOfJson = "}}]}";
  score_floats(body.substr(body.find(kEndOfJson) + kEndOfJson.size()), width, out);
  const std::string json = std::format(
      R"({{"outputs":[{{"name":"score","datatype":"FP32","shape":[{}],"parameters":{{"binary_data_size":{}}}}}]}})",
      out.rows, out.body.size());
  out.headers = std::format("Inference-Header-Content-Length: {}\r\n", json.size());
  out.body.insert(0, json);
}

// `rows` starts at the bracket of a list of lists.
template <typename Append>
void score_lists(std::string_view rows, Scored& out, const Append& append) {
  out.headers = "Content-Type: application/json\r\n";
  out.body += '[';
  const char* const end = rows.data() + rows.size();
  std::uint32_t sum = 0;
  for (const char* at = rows.data() + 1; at < end; ++at) {
    if (*at == '"') {
      for (++at; at < end && *at != '"'; ++at) {
        sum += static_cast<unsigned char>(*at);
      }
    } else if (*at == '-' || (*at >= '0' && *at <= '9')) {
      double value = 0;
      at = std::max(at, std::from_chars(at, end, value).ptr - 1);
      sum += std::bit_cast<std::uint32_t>(static_cast<float>(value));
    } else if (*at == ']' && at[-1] != ']') {
      out.body += out.rows++ == 0 ? "" : ",";
      append(folded(sum));
      sum = 0;
    }
  }
  out.body += ']';
}

std::vector<std::string> write_embeddings() {
  constexpr std::uint32_t kWidth = 1536;
  std::vector<std::string> texts(61, "[");
  for (std::uint32_t n = 0; n < texts.size() * kWidth; ++n) {
    const float value = static_cast<float>(static_cast<std::int32_t>(n * 2654435761U)) / 3e10F;
    std::format_to(std::back_inserter(texts[n / kWidth]), "{}{}", value, (n + 1) % kWidth == 0 ? ']' : ',');
  }
  return texts;
}

// The number behind each "row ".
std::vector<std::uint32_t> rows_named(std::string_view body) {
  constexpr std::string_view kMark = "\"row ";
  std::vector<std::uint32_t> rows;
  for (std::size_t at = body.find(kMark); at != std::string_view::npos; at = body.find(kMark, at + 1)) {
    std::from_chars(body.data() + at + kMark.size(), body.end(), rows.emplace_back());
  }
  return rows;
}

// Each begins with its own place.
std::vector<std::string> encode_embeddings() {
  std::vector<std::string> texts;
  for (std::vector<float> values(1536, 0.0123F); texts.size() < 61;) {
    values.front() = static_cast<float>(texts.size());
    const auto bytes = static_cast<int>(values.size() * sizeof(float));
    std::string& text = texts.emplace_back(bytes / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<unsigned char*>(values.data()),
                    bytes);
  }
  return texts;
}

void answer_as_openai(std::string_view request, std::string_view body, Scored& out) {
  static const std::vector<std::string> kEmbeddings = encode_embeddings();
  const std::vector<std::uint32_t> rows = rows_named(body);
  const bool is_chat = request.starts_with("POST /v1/chat");
  const auto to = std::back_inserter(out.body);
  out.headers = "Content-Type: application/json\r\n";
  out.body = is_chat ? R"({"id":"c","object":"chat.completion","model":"m","choices":[)"
                     : R"({"object":"list","model":"m","data":[)";
  for (; out.rows < rows.size(); ++out.rows) {
    const std::uint32_t row = rows[out.rows];
    std::format_to(to, R"({}{{"index":{},)", out.rows == 0 ? "" : ",", out.rows);
    if (is_chat) {
      std::format_to(to, R"("message":{{"role":"assistant","content":"{}"}},"finish_reason":"stop"}})", row);
    } else {
      out.body.append(R"("object":"embedding","embedding":")")
          .append(kEmbeddings[row % kEmbeddings.size()])
          .append("\"}");
    }
  }
  out.body += R"(],"usage":{"prompt_tokens":100,"completion_tokens":1,"total_tokens":101}})";
}

}  // namespace

bool score(std::string_view request, std::string_view body, std::size_t width, Scored& out) {
  out.rows = 0;
  out.headers.clear();
  out.body.clear();
  const auto append_score = [&](std::uint32_t score) { std::format_to(std::back_inserter(out.body), "{}.0", score); };
  if (request.starts_with("PUT /score")) {
    score_floats(body, width, out);
  } else if (request.starts_with("POST /v2/")) {
    score_tensor(body, width, out);
  } else if (request.starts_with("POST /json")) {
    score_lists(body, out, append_score);
  } else if (request.starts_with("POST /embeddings")) {
    static const std::vector<std::string> kEmbeddings = write_embeddings();
    score_lists(body, out, [&](std::uint32_t score) { out.body += kEmbeddings[score % kEmbeddings.size()]; });
  } else if (constexpr std::string_view kUsers = "GET /users/"; request.starts_with(kUsers)) {
    std::uint32_t id = 0;
    out.rows = std::from_chars(request.data() + kUsers.size(), request.end(), id).ec == std::errc() ? 1 : 0;
    std::format_to(std::back_inserter(out.body), R"({{"id":{0},"name":"user {0}","score":{1}.0}})", id,
                   folded(id * 2654435761U));
  } else if (request.starts_with("POST /v1/")) {
    answer_as_openai(request, body, out);
  } else if (request.starts_with("POST /echo")) {
    out.rows = 1;
    out.body = body;
  } else if (request.starts_with("POST /invocations")) {
    out.body = R"({"predictions":)";
    score_lists(body.substr(body.find("[[")), out, append_score);
    out.body += '}';
  } else {
    return false;
  }
  return true;
}

}  // namespace load
