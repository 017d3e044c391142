#pragma once

#include "links.hpp"
#include "reply_place.hpp"

namespace sluice {

// The replies that only say where the answer is: a redirect, and a job that is to be polled.
class Detours {
 public:
  // Both must outlive it.
  Detours(const wire::ProtocolConfigT& options, const Links& links)
      : options_(options), links_(links), job_(options.poll.empty() ? "header:Location" : options.poll) {}

  // These make redirects answers.
  static void add_rules(StatusRules& rules);

  // See Codec::leads_on.
  bool lead_on(const Reply& reply, bool is_pending, RowSink& sink) const;

 private:
  void redirect(const Reply& reply, RowSink& sink) const;
  // Empty if the reply names none.
  [[nodiscard]] std::string job_in(const Reply& reply) const;

  const wire::ProtocolConfigT& options_;
  const Links& links_;
  ReplyPlace job_;
};

}  // namespace sluice
