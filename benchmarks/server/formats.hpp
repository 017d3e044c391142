#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace load {

struct Scored {
  // 0 if the request is not whole rows.
  std::size_t rows = 0;
  std::string headers;
  std::string body;
};

// Answers in the format that the start of `request` names, or gives false if that is no call to a model:
//
//   PUT /score            raw
//   POST /v2/...          one binary tensor of the Open Inference Protocol
//   POST /json            a list of rows, for a list of scores
//   POST /embeddings      a list of rows, for a list of 1,536 numbers each
//   GET /users/ID         an object with a score
//   POST /v1/...          OpenAI's chat or embeddings in base64, for texts that begin with "row N"
//   POST /echo            any body, for the same
//   POST /invocations     MLflow's dataframe_split, of numbers and strings without escapes
bool score(std::string_view request, std::string_view body, std::size_t width, Scored& out);

}  // namespace load
