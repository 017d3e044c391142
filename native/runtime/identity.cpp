#include "identity.hpp"

#include <set>

namespace sluice {
namespace {

template <typename Object>
std::string packed(const Object& object) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(Object::TableType::Pack(builder, &object));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace

std::string service_key(const wire::StreamConfigT& config) {
  wire::ServiceConfigT service = *config.service;
  for (const auto& url : service.urls) {
    url->authority.clear();
    url->target.clear();
    url->display.clear();
    url->aws_scope.clear();
    url->fallback = false;
  }
  std::string key = packed(service);
  // A column of URLs has no host but those that it may name.
  if (service.urls.front()->host.empty()) {
    const std::vector<std::string>& allowed = config.protocol->allow_hosts;
    for (const std::string& host : std::set<std::string>(allowed.begin(), allowed.end())) {
      key += host + ',';
    }
  }
  return key;
}

// Where one URL serves several models, the request's body or one of its headers names the one that it wants.
// A scorer with a budget has a queue of its own, so that it holds up no other.
std::string model_key(const wire::StreamConfigT& config) {
  wire::ProtocolConfigT choice;
  choice.name = config.protocol->name;
  choice.model = config.protocol->model;
  choice.params = config.protocol->params;
  return packed(choice) + packed(*config.service) + config.budget +
         (config.credentials ? config.credentials->identity : "");
}

std::string profile_key(const wire::StreamConfigT& config) {
  std::string key = packed(*config.protocol) + (config.gzip_requests ? "gzip" : "");
  for (const auto* fields : {&config.inputs, &config.outputs}) {
    for (const auto& field : *fields) {
      key += packed(*field);
    }
    key += '|';
  }
  return key;
}

}  // namespace sluice
