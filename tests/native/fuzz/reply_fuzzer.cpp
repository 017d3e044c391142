// Gives any bytes to a codec as a reply or as metadata. It must throw StreamError, or give exactly the rows asked for.
// The first four bytes choose the protocol, the output's type, the number of rows and the options.
// From 128 on, the first byte chooses whole HTTP replies instead, for exchanges.cpp.
// The same bytes go to each set of text kernels, which must agree.

#include <array>
#include <cstdlib>

#include "fuzzing.hpp"
#include "harness.hpp"
#include "kernel_checks.hpp"
#include "registry.hpp"

namespace sluice::testing {
namespace {

constexpr std::array kTypes{Type::Float64, Type::Float32, Type::Int64, Type::Int8, Type::Bool, Type::Text};

// For the protocols that read any shape. kserve-v2 reads those without members, which come first.
Field nested_output(std::size_t choice, bool has_members) {
  const Field money{.name = "d", .type = Type::Decimal, .precision = 20, .scale = 2};
  const std::array all{
      list_of(list_of(typed(Type::Float32))),
      list_of(list_of(list_of(typed(Type::Binary)))),
      typed(Type::Timestamp),
      money,
      typed(Type::Json),
      map_of(typed(Type::Int32), list_of(typed(Type::Date))),
      map_of(typed(Type::Bool), map_of(typed(Type::Text), typed(Type::WallClock))),
      list_of(struct_of({money, typed(Type::Binary, "b"), struct_of({list_of(typed(Type::Bool), "l")}, "s")}))};
  return all.at(choice % (has_members ? all.size() : 4));
}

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

void fuzz(Choices choices, const std::string& bytes) {
  const auto chose = [&](unsigned bit) { return ((choices[3] >> bit) & 1U) != 0; };
  const auto protocol = std::string(protocols()[choices[0] % protocols().size()].name);
  Harness harness(protocol, protocol == "kserve-v2" ? "/v2/models/m/infer" : "/v1/models/m:predict");
  const bool is_flat = choices[1] < 128 || protocol == "raw" || protocol == "csv" || protocol == "openai-embeddings";
  const Field item =
      is_flat ? typed(kTypes.at(choices[1] % kTypes.size())) : nested_output(choices[1], protocol != "kserve-v2");
  Field output = is_flat && chose(0) ? list_of(item) : item;
  output.name = chose(1) ? "p" : "";
  harness.output(output);
  if (chose(1)) {
    harness.output(Type::Text, false, "c");
  }
  harness.options.output_index = chose(2) ? 1 : -1;
  harness.options.single_row = protocol == "rest" || (protocol == "json" && chose(3));
  if (harness.options.single_row && chose(6) && !chose(1) && output.children.empty() && !output.is_nested()) {
    harness.options.reply_format = wire::ReplyFormat::Text;
  }
  harness.options.match_on = choices[2] < 128 ? "" : choices[2] < 192 ? "index" : "x";
  if (chose(4)) {
    harness.options.reply_path = chose(5) ? Texts{"r", "*", "s", "*", "t"} : Texts{"r", "0"};
    harness.options.reply_type = "int64";
  }
  if (chose(3)) {
    harness.options.labels = {"a", "B"};
  }
  harness.options.confidence = choices[2] % 8 == 6;
  if (chose(7)) {
    send_rows(harness, bytes, chose(6));
  } else {
    // A zero byte stands where a reply's JSON ends and its binary tensors begin.
    const std::size_t end = protocol == "kserve-v2" ? bytes.find('\0') : std::string::npos;
    const bool is_binary = end != std::string::npos;
    const std::string headers = is_binary ? "inference-header-content-length:" + std::to_string(end) + "\n" : "";
    harness.decode(is_binary ? std::string(bytes).erase(end, 1) : bytes,
                   harness.codec().max_rows() == 1 ? 1 : 1 + (choices[2] % 3),
                   headers + (chose(5) ? "content-type:application/json\n" : "") +
                       (choices[2] % 8 == 7 ? "content-type:text/plain;charset=latin1\nlink:<a>;rel=next\n" : ""));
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
      const sluice::testing::Choices choices(data, 4);
      const std::string bytes(data + 4, data + size);
      choices[0] < 128 ? sluice::testing::fuzz(choices, bytes) : sluice::testing::fuzz_exchanges(choices, bytes);
    } catch (const sluice::StreamError&) {
      // Options or metadata that do not fit the columns.
    }
  }
  return 0;
}
