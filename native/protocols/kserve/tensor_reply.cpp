#include "tensor_reply.hpp"

#include <utility>

#include "encodings.hpp"
#include "failure.hpp"
#include "format.hpp"
#include "json_reply.hpp"
#include "json_values.hpp"
#include "number_text.hpp"
#include "reply_checks.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

struct Tensor {
  TensorSpec spec;
  const json::Value* data = nullptr;
  std::optional<std::string_view> bytes;
};

[[noreturn]] void refuse(const Tensor& tensor, std::string_view problem) {
  const std::string_view name = tensor.spec.name;
  throw StreamError(FailureKind::kReply, formatted("the reply's output {} {}.", listed({&name, 1}), problem));
}

std::vector<Tensor> list_tensors(const json::Value& outputs, std::string_view binary) {
  std::vector<Tensor> tensors;
  for (const json::Value& output : outputs) {
    Tensor& tensor = tensors.emplace_back(read_tensor_spec(output), &output["data"]);
    if (const json::Value& size = output["parameters"]["binary_data_size"]; !size.is_null()) {
      const std::size_t bytes = parse_as<std::size_t>(size.text()).value_or(std::string_view::npos);
      if (bytes > binary.size()) {
        refuse(tensor, "has less binary data than it declares");
      }
      tensor.bytes = binary.substr(0, bytes);
      binary.remove_prefix(bytes);
    }
  }
  if (!binary.empty()) {
    throw StreamError(FailureKind::kReply, "the reply has more binary data than its outputs declare.");
  }
  return tensors;
}

// Appends one array of these dimensions, calling `append(i)` for each value from `next` on.
template <typename Append>
void append_array(ColumnBuilder& out, std::span<const std::int64_t> dimensions, std::size_t& next,
                  const Append& append) {
  for (std::int64_t i = 0; i < dimensions.front(); ++i) {
    dimensions.size() == 1 ? append(next++) : append_array(out.children().front(), dimensions.subspan(1), next, append);
  }
  out.end_list();
}

// Appends the rows of a tensor that holds `count` values, calling `append(i)` for each chosen one.
template <typename Append>
void append_rows(const Tensor& tensor, std::size_t count, std::size_t rows, const wire::ProtocolConfigT& options,
                 RowSink& sink, ColumnBuilder& out, const Append& append) {
  const std::vector<std::int64_t>& shape = tensor.spec.shape;
  double declared = 1;
  double arrays = 1;
  for (const std::int64_t length : shape) {
    arrays = std::max(arrays, declared);
    declared *= static_cast<double>(length);
  }
  if (declared != static_cast<double>(count) || std::ranges::count(shape, -1) != 0) {
    refuse(tensor, formatted("holds {} values, which is not what its shape says", count));
  }
  // A model that does not batch gives no dimension for its one row.
  if (const std::size_t first = shape.empty() ? 1 : shape.front(); first != rows && (rows != 1 || count == 0)) {
    refuse_count(first, rows);
  }
  const std::size_t width = count / rows;
  if (const std::size_t rank = out.field().rank(); rank > 1) {
    const bool has_batch_dimension = shape.size() == rank + 1 && std::cmp_equal(shape.front(), rows);
    if (!has_batch_dimension && (shape.size() != rank || rows != 1)) {
      refuse(tensor, formatted("has {} dimensions, the batch's among them, but outputType has {} arrays within each "
                               "other. Take one array, or one for each dimension of a row",
                               shape.size(), rank));
    }
    // Without values, the shape alone would decide how many empty arrays there are.
    ColumnBuilder::check_size(count == 0 ? static_cast<std::size_t>(std::min(arrays, 1e12)) * 64 : 0);
    sink.fill(out, rows, [&](std::size_t row) {
      std::size_t next = row * width;
      append_array(out, std::span(shape).last(rank), next, append);
    });
    return;
  }
  const Range chosen = chosen_values(width, out.field(), options);
  sink.fill(out, rows,
            [&](std::size_t row) { append_row(out, chosen, [&](std::size_t i) { append((row * width) + i); }); });
}

void append_bytes(const Tensor& tensor, std::string_view text, ColumnBuilder& out) {
  if (tensor.spec.content_type != "base64") {
    out.field().item_type() == Type::Binary ? out.items().push_text(text) : append_text(out, text);
    return;
  }
  std::vector<std::byte> bytes;
  if (!decode_base64(text, bytes)) {
    refuse(tensor, "is not the base64 that it declares");
  }
  append_utf8(out, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::vector<std::string_view> split_texts(const Tensor& tensor) {
  std::vector<std::string_view> texts;
  for (std::string_view rest = *tensor.bytes; !rest.empty();) {
    std::uint32_t length = 0;
    const std::size_t prefix = rest.copy(reinterpret_cast<char*>(&length), sizeof length);
    if (prefix != sizeof length || length > rest.size() - prefix) {
      refuse(tensor, "ends within a text");
    }
    texts.push_back(rest.substr(prefix, length));
    rest.remove_prefix(prefix + length);
  }
  return texts;
}

void append_binary(const Tensor& tensor, std::size_t rows, const wire::ProtocolConfigT& options, RowSink& sink,
                   ColumnBuilder& out) {
  if (!tensor.spec.type) {
    refuse(tensor, "has an unknown datatype");
  }
  if (tensor.spec.type == Datatype::kBytes) {
    const std::vector<std::string_view> texts = split_texts(tensor);
    append_rows(tensor, texts.size(), rows, options, sink, out,
                [&](std::size_t i) { append_bytes(tensor, texts[i], out); });
    return;
  }
  const auto values = std::as_bytes(std::span(*tensor.bytes));
  const bool is_boolean = tensor.spec.type == Datatype::kBool;
  visit_datatype(*tensor.spec.type, [&]<typename T>(T) {
    if (values.size() % sizeof(T) != 0) {
      refuse(tensor, "ends within a number");
    }
    append_rows(tensor, values.size() / sizeof(T), rows, options, sink, out, [&](std::size_t i) {
      const auto value = widened(load<T>(values, i));
      is_boolean ? append_boolean(out, value != 0) : append_number(out, value);
    });
  });
}

void append_json(const Tensor& tensor, std::size_t rows, const wire::ProtocolConfigT& options, RowSink& sink,
                 ColumnBuilder& out) {
  if (tensor.data->is_null()) {
    refuse(tensor, "has no data");
  }
  std::vector<const json::Value*> values;
  flatten(*tensor.data, values);
  // An FP32 written as 0.1 is the float nearest to that, as it would be in binary.
  const bool widens = tensor.spec.type == Datatype::kFp32 && out.field().item_type() == Type::Float64;
  append_rows(tensor, values.size(), rows, options, sink, out, [&](std::size_t i) {
    const json::Value& value = *values[i];
    const auto single = widens && value.kind() == json::Kind::kNumber ? parse_as<float>(value.text()) : std::nullopt;
    if (single) {
      out.items().push(double{*single});
    } else if (value.kind() == json::Kind::kText) {
      append_bytes(tensor, value.text(), out);
    } else {
      append_value(out, value);
    }
  });
}

}  // namespace

std::vector<TensorSpec> read_tensor_reply(const Reply& reply, std::size_t rows, const CodecContext& context,
                                          RowSink& sink) {
  require_answer(reply);
  const wire::ProtocolConfigT& options = context.options;
  constexpr std::size_t kMostTensors = 10000;
  const std::string_view body = reply.body;
  const std::string_view declared = reply.header(kJsonLengthHeader);
  const std::size_t json_bytes =
      declared.empty() ? body.size() : parse_as<std::size_t>(declared).value_or(std::string_view::npos);
  if (json_bytes > body.size()) {
    throw StreamError(FailureKind::kReply, formatted("the reply's {} does not fit its body.", kJsonLengthHeader));
  }
  JsonReply parsed(body.substr(0, json_bytes));
  const json::Value& root = parsed.opened(parsed.root());
  require_no_failure(root, context);
  const json::Value& listing = root["outputs"];
  if (!listing.is_array() || listing.size() > kMostTensors) {
    throw StreamError(FailureKind::kReply, "the reply has no list of tensors as 'outputs'. Check the URL and protocol.",
                      std::string(body.substr(0, json_bytes)));
  }
  const std::vector<Tensor> tensors = list_tensors(listing, body.substr(json_bytes));
  std::vector<std::string_view> names;
  std::vector<TensorSpec> specs;
  for (const Tensor& tensor : tensors) {
    names.emplace_back(tensor.spec.name);
    specs.push_back(tensor.spec);
  }
  for (ColumnBuilder& out : sink.columns()) {
    const Tensor& tensor = tensors[choose_output(wanted_name(out.field(), options), names)];
    tensor.bytes ? append_binary(tensor, rows, options, sink, out) : append_json(tensor, rows, options, sink, out);
  }
  return specs;
}

}  // namespace sluice
