#pragma once

#include <memory>
#include <vector>

#include "field.hpp"
#include "memory.hpp"
#include "model.hpp"
#include "service.hpp"

namespace sluice {

// What a stream is opened with. It does not change, and outlives the stream's other parts.
struct StreamSetup {
  wire::StreamConfigT config;
  Memory& memory;
  std::shared_ptr<Service> service;
  std::shared_ptr<Model> model;
  std::shared_ptr<RequestProfile> profile;
  std::shared_ptr<StreamContext> context;
  std::vector<Field> inputs = read_fields(config.inputs);
  std::vector<Field> outputs = read_fields(config.outputs);

  [[nodiscard]] const Credentials* credentials() const { return context->settings().credentials.get(); }
};

}  // namespace sluice
