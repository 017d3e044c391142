#include <array>
#include <string_view>
#include <utility>

#include "codec.hpp"
#include "failure.hpp"

namespace sluice {

using CodecFactory = std::unique_ptr<Codec>(const CodecContext&);

CodecFactory make_raw_codec, make_kserve_v2_codec, make_tensorflow_codec, make_mlflow_codec,
    make_openai_embeddings_codec, make_json_codec, make_csv_codec;

std::unique_ptr<Codec> make_codec(const CodecContext& context) {
  static constexpr auto kProtocols = std::to_array<std::pair<std::string_view, CodecFactory*>>({
      {"raw", make_raw_codec},
      {"kserve-v2", make_kserve_v2_codec},
      {"tensorflow", make_tensorflow_codec},
      {"mlflow", make_mlflow_codec},
      {"openai-embeddings", make_openai_embeddings_codec},
      {"json", make_json_codec},
      {"csv", make_csv_codec},
  });
  for (const auto& [name, make] : kProtocols) {
    if (name == context.options.name) {
      return make(context);
    }
  }
  throw StreamError(FailureKind::kConfiguration, "there is no protocol '" + context.options.name + "'.");
}

}  // namespace sluice
