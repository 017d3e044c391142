#include "aws_errors.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "format.hpp"
#include "json_document.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

constexpr std::size_t kLongestBody = std::size_t{32} * 1024;
constexpr std::size_t kLongestName = 64;
constexpr unsigned kModelError = 424;

struct Meaning {
  // Its start, since most names come with "Exception" and without.
  std::string_view name;
  unsigned status;
  // It holds only for a body that contains this.
  std::string_view marker;
};

constexpr std::array kMeanings{
    Meaning{"Throttl", 429},
    Meaning{"RequestThrottled", 429},
    Meaning{"TooManyRequests", 429},
    Meaning{"RequestLimitExceeded", 429},
    Meaning{"ProvisionedThroughputExceeded", 429},
    Meaning{"ServiceQuotaExceeded", 429},
    Meaning{"ModelNotReady", 503},
    Meaning{"AccessDenied", 403},
    Meaning{"ExpiredToken", 403},
    Meaning{"IncompleteSignature", 403},
    Meaning{"InvalidSignature", 403},
    Meaning{"RequestExpired", 403},
    Meaning{"UnrecognizedClient", 403},
    // SageMaker, while it scales up from no instance.
    Meaning{"ValidationError", 503, "has no capacity"},
    Meaning{"ValidationError", 404, " not found"},
    Meaning{"ValidationException", 404, "model identifier is invalid"},
    Meaning{"ValidationException", 404, "with on-demand throughput"},
};

// It may have a namespace before it, and a URL after it.
std::string_view error_name(const Reply& reply) {
  std::string_view name = reply.header("x-amzn-errortype");
  name = name.substr(0, name.find(':'));
  name.remove_prefix(name.find('#') + 1);
  const bool is_word =
      std::ranges::all_of(name, [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); });
  return is_word && name.size() <= kLongestName ? name : "";
}

// False unless the body gives the container's status.
bool unwrap_model_error(Reply& reply) {
  const json::Document document(reply.body.size() <= kLongestBody ? reply.body : std::string_view());
  const json::Value& root = document.root();
  const json::Value* stated = root.find("OriginalStatusCode");
  const auto status = parse_as<unsigned>((stated != nullptr ? *stated : root["originalStatusCode"]).text());
  if (!status) {
    return false;
  }
  // 0 is a timeout. A container that wants credentials does not mean those of the request, which AWS has accepted.
  if (*status == 0) {
    reply.status = 504;
  } else if (*status >= 400 && *status < 600 && *status != 401 && *status != 403 && *status != 407) {
    reply.status = *status;
  }
  if (const std::string_view said = root["OriginalMessage"].text(); !said.empty()) {
    const std::string_view log = root["LogStreamArn"].text();
    reply.body = log.empty() ? std::string(said) : formatted("{} (The container's log: {})", said, log);
  }
  return true;
}

}  // namespace

std::string translate_aws_error(Reply& reply) {
  const std::string_view name = error_name(reply);
  std::string came_as = formatted("{}{}{}", reply.status, name.empty() ? "" : " ", name);
  if (reply.status == kModelError && unwrap_model_error(reply)) {
    return came_as;
  }
  const auto* const meaning = std::ranges::find_if(kMeanings, [&](const Meaning& each) {
    return name.starts_with(each.name) && reply.body.find(each.marker) != std::string::npos;
  });
  reply.status = meaning != kMeanings.end() ? meaning->status : reply.status;
  return name.empty() ? std::string() : std::move(came_as);
}

}  // namespace sluice
