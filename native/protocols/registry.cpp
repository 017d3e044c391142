#include "registry.hpp"

#include <array>

#include "failure.hpp"

// One line for each protocol: its name, and the factory that its file defines.
#define SLUICE_PROTOCOLS(ADD)                            \
  ADD("raw", make_raw_codec)                             \
  ADD("kserve-v2", make_kserve_v2_codec)                 \
  ADD("tensorflow", make_tensorflow_codec)               \
  ADD("mlflow", make_mlflow_codec)                       \
  ADD("openai-embeddings", make_openai_embeddings_codec) \
  ADD("json", make_json_codec)                           \
  ADD("csv", make_csv_codec)                             \
  ADD("rest", make_rest_codec)                           \
  ADD("openai-chat", make_openai_chat_codec)             \
  ADD("openai-responses", make_openai_responses_codec)   \
  ADD("anthropic", make_anthropic_codec)                 \
  ADD("bedrock-converse", make_bedrock_converse_codec)   \
  ADD("rerank", make_rerank_codec)                       \
  ADD("decisions", make_decisions_codec)

#define SLUICE_DECLARE(name, factory) CodecFactory factory;
#define SLUICE_LIST(name, factory) Protocol{name, factory},

namespace sluice {

SLUICE_PROTOCOLS(SLUICE_DECLARE)

std::span<const Protocol> protocols() {
  static constexpr std::array kAll{SLUICE_PROTOCOLS(SLUICE_LIST)};
  return kAll;
}

std::unique_ptr<Codec> make_codec(const CodecContext& context) {
  for (const Protocol& protocol : protocols()) {
    if (protocol.name == context.options.name) {
      return protocol.make(context);
    }
  }
  throw StreamError(FailureKind::kConfiguration, "there is no protocol '" + context.options.name + "'.");
}

}  // namespace sluice
