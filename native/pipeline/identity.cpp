#include "identity.hpp"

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
    url->fallback = false;
  }
  return packed(service);
}

std::string model_key(const wire::StreamConfigT& config) { return config.protocol->name + packed(*config.service); }

std::string experience_key(const wire::StreamConfigT& config) {
  std::string key = packed(*config.protocol);
  for (const auto* fields : {&config.inputs, &config.outputs}) {
    for (const auto& field : *fields) {
      key += packed(*field);
    }
    key += '|';
  }
  return config.credentials ? key + config.credentials->identity : key;
}

}  // namespace sluice
