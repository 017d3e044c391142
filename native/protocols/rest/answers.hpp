#pragma once

#include <memory>
#include <optional>

#include "lookups.hpp"
#include "pages.hpp"

namespace sluice {

// Reads a REST API's answers: one row's or a bulk lookup's, in one reply or in pages.
class Answers {
 public:
  // It copies the options. `values` and `links` must outlive it.
  Answers(const CodecContext& context, const TextRows& values, const Links& links, std::optional<std::size_t> id_column,
          bool lists_in_url);

  // That of one row's whole reply.
  [[nodiscard]] const Codec& reader() const { return *reader_; }
  // Only with an id column.
  [[nodiscard]] const Lookups& lookups() const { return *lookups_; }  // NOLINT(bugprone-unchecked-optional-access)

  void begin(Request& request) const;
  void read(const Reply& reply, const Table& table, Range sent, RowSink& sink);

 private:
  [[nodiscard]] CodecContext with(const wire::ProtocolConfigT& options) const;
  void read_lookup(Lookups& lookups, const Reply& reply, const Table& table, Range sent, RowSink& sink);

  wire::ProtocolConfigT options_;
  CodecContext context_;
  // For all the pages' lists as one, which is no longer at replyPath.
  wire::ProtocolConfigT joined_options_;
  // For the signs that the list at replyPath has more pages, whatever is wanted of its items.
  wire::ProtocolConfigT sign_options_;
  Field any_list_{.type = Type::List, .children = {{.type = Type::Text}}};
  MorePages signs_;
  std::unique_ptr<Codec> reader_;
  std::unique_ptr<Codec> joined_reader_;
  std::optional<Pages> pages_;
  std::optional<Lookups> lookups_;
};

}  // namespace sluice
