// Gives any bytes to a codec as a reply or as metadata. It must throw StreamError, or give exactly the rows asked for.
// The first four bytes choose the protocol, the output's type, the number of rows and the options.
// The same bytes go to each set of text kernels, which must agree.

#include <array>
#include <cstdlib>

#include "harness.hpp"
#include "kernel_checks.hpp"
#include "registry.hpp"

namespace sluice::testing {
namespace {

constexpr std::array kTypes{Type::Float64, Type::Float32, Type::Int64, Type::Int8, Type::Bool, Type::Text};

// Metadata decides how rows are converted and packed, so they are sent too.
void send_rows(Harness& harness, const std::string& model, bool is_triton) {
  harness.scalars("a", Type::Int64, {"1", "null", "300"});
  if (is_triton) {
    harness.lists("b", Type::Float64, {{"1", "2"}, {"0.5"}, {"3", "4"}});
  }
  harness.metadata({model, is_triton ? R"({"name":"triton"})" : model, model});
  const RowFaults faults = harness.screen();
  for (std::size_t row = 0; row < 3; ++row) {
    if (!faults.contains(row)) {
      harness.codec().adapt(harness.encode(Range{row, row + 1}), 1, {.status = 400, .body = model});
    }
  }
}

void fuzz(std::span<const std::uint8_t, 4> choices, const std::string& bytes) {
  const auto chose = [&](unsigned bit) { return ((choices[3] >> bit) & 1U) != 0; };
  const auto protocol = std::string(protocols()[choices[0] % protocols().size()].name);
  Harness harness(protocol, protocol == "kserve-v2" ? "/v2/models/m/infer" : "/v1/models/m:predict");
  harness.output(kTypes.at(choices[1] % kTypes.size()), chose(0), chose(1) ? "p" : "");
  if (chose(1)) {
    harness.output(Type::Text, false, "c");
  }
  harness.options.output_index = chose(2) ? 1 : -1;
  harness.options.single_row = protocol == "json" && chose(3);
  harness.options.match_on = choices[2] < 128 ? "" : choices[2] < 192 ? "index" : "x";
  if (chose(4)) {
    harness.options.reply_path = {"r", "0"};
    harness.options.reply_type = "int64";
  }
  if (chose(7)) {
    send_rows(harness, bytes, chose(6));
  } else {
    // A zero byte stands where a reply's JSON ends and its binary tensors begin.
    const std::size_t end = protocol == "kserve-v2" ? bytes.find('\0') : std::string::npos;
    const bool is_binary = end != std::string::npos;
    const std::string headers = is_binary ? "inference-header-content-length:" + std::to_string(end) + "\n" : "";
    harness.decode(is_binary ? std::string(bytes).erase(end, 1) : bytes,
                   harness.options.single_row ? 1 : 1 + (choices[2] % 3),
                   headers + (chose(5) ? "content-type:application/json\n" : ""));
  }
  if (harness.codec().describe().empty()) {
    std::abort();
  }
}

}  // namespace
}  // namespace sluice::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size >= 4) {
    if (!sluice::testing::kernels_agree({reinterpret_cast<const char*>(data + 4), size - 4})) {
      std::abort();
    }
    try {
      sluice::testing::fuzz(std::span<const std::uint8_t, 4>(data, 4), std::string(data + 4, data + size));
    } catch (const sluice::StreamError&) {
      // Options or metadata that do not fit the columns.
    }
  }
  return 0;
}
