#include "json_request.hpp"

#include "failure.hpp"
#include "json_document.hpp"
#include "text_writer.hpp"

namespace sluice {

namespace {

[[noreturn]] void refuse_taken(const std::string& path) {
  throw StreamError(FailureKind::kConfiguration,
                    "params holds '" + path + "', which the request has already. Remove it.");
}

json::Document read_params(const std::string& text) {
  json::Document params(text.empty() ? std::string_view("{}") : text);
  if (!params.root().is_object()) {
    throw StreamError(FailureKind::kConfiguration, R"(params must be a JSON object, such as {"threshold": 0.5}.)");
  }
  return params;
}

void write_member(const json::Value& key, TextWriter& out) {
  out.put(json_quoted(key.text()) + ':');
  json::write(key.member(), out);
  out.put(',');
}

void write_merged(const json::Value& given, const json::Value& own, const std::string& path, TextWriter& out) {
  for (const json::Value& key : given) {
    const json::Value* same = own.find(key.text());
    if (same == nullptr) {
      write_member(key, out);
      continue;
    }
    const std::string own_path = path + std::string(key.text());
    if (!same->is_object() || !key.member().is_object()) {
      refuse_taken(own_path);
    }
    out.put(json_quoted(key.text()) + ":{");
    write_merged(key.member(), *same, own_path + '.', out);
    out.close('}');
    out.put(',');
  }
  for (const json::Value& key : own) {
    if (given.find(key.text()) == nullptr) {
      write_member(key, out);
    }
  }
}

}  // namespace

std::string params_members(const wire::ProtocolConfigT& options, std::initializer_list<std::string_view> taken,
                           std::string_view own) {
  const json::Document params = read_params(options.params);
  for (const std::string_view key : taken) {
    if (params.root().find(key) != nullptr) {
      refuse_taken(std::string(key));
    }
  }
  const std::string own_object = object_of(own);
  TextWriter out;
  write_merged(params.root(), json::Document(own_object).root(), "", out);
  return out.take();
}

std::string object_of(std::string_view members) {
  TextWriter out;
  out.put('{');
  out.put(members);
  out.close('}');
  return out.take();
}

Envelope envelope_of(const wire::ProtocolConfigT& options) {
  const json::Document params = read_params(options.params);
  const json::Value* level = &params.root();
  std::string path;
  TextWriter out;
  for (const std::string& step : options.envelope) {
    out.put('{');
    for (const json::Value& key : *level) {
      if (key.text() != step) {
        write_member(key, out);
      }
    }
    out.put(json_quoted(step) + ':');
    path += (path.empty() ? "" : ".") + step;
    if (level->find(step) != nullptr && !(*level)[step].is_object()) {
      refuse_taken(path);
    }
    level = &(*level)[step];
  }
  Envelope envelope{.opening = out.take()};
  if (level->size() > 0) {
    json::write(*level, out);
    envelope.inner_params = out.take();
  }
  return envelope;
}

std::string json_missing(const wire::ProtocolConfigT& options, std::string_view usual) {
  const std::string& given = options.missing_value;
  if (given.empty()) {
    return std::string(usual);
  }
  const json::Document parsed(given);
  return parsed.error().empty() && parsed.root().is_scalar() ? given : json_quoted(given);
}

}  // namespace sluice
